package dev.muster.agent.session;

import dev.muster.agent.tasks.LogArchive;
import dev.muster.api.v1.LogLine;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Merges the output of a task's hooks, which only the archive has, into its containers' output by
 * time. Each line is handed out once.
 */
final class HookLogMerger {
  private final LogArchive archive;
  private final String taskId;
  private final Set<LogArchive.Entry> loaded = new HashSet<>();
  private final Deque<LogLine> pending = new ArrayDeque<>();
  private Instant position;
  private Future<Void> loading = Future.succeededFuture();

  /** Leaves out the lines up to the given time. */
  HookLogMerger(LogArchive archive, String taskId, Instant after) {
    this.archive = archive;
    this.taskId = taskId;
    position = after;
  }

  boolean hasOutput() {
    return !entries().isEmpty();
  }

  /** Reads what the archive has gained. */
  Future<Void> load() {
    List<LogArchive.Entry> entries = entries();
    loaded.retainAll(entries);
    for (LogArchive.Entry entry : entries) {
      if (loaded.add(entry))
        loading = loading.compose(earlier -> archive.read(entry, 0, lines -> add(entry, lines)));
    }
    return loading;
  }

  /** A container's lines, with the loaded lines that come before the last of them. */
  List<LogLine> merge(List<LogLine> lines) {
    if (pending.isEmpty()) return lines;
    List<LogLine> merged = new ArrayList<>();
    for (LogLine line : lines) {
      while (!pending.isEmpty() && time(pending.peek()).isBefore(time(line)))
        merged.add(pending.remove());
      merged.add(line);
    }
    return merged;
  }

  /** The loaded lines that have not been merged. */
  List<LogLine> takeRest() {
    List<LogLine> rest = List.copyOf(pending);
    pending.clear();
    return rest;
  }

  private List<LogArchive.Entry> entries() {
    return archive.entriesOf(taskId).stream().filter(LogArchive.Entry::isHook).toList();
  }

  private Future<Void> add(LogArchive.Entry entry, List<LogLine> lines) {
    for (LogLine line : lines) {
      if (!time(line).isAfter(position)) continue;
      position = time(line);
      pending.add(line.toBuilder().setAttempt(entry.attempt()).build());
    }
    return Future.succeededFuture();
  }

  private static Instant time(LogLine line) {
    return ProtoTimes.instant(line.getTime());
  }
}
