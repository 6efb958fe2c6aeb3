package dev.muster.agent.tasks;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.api.v1.LogLine;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the logs of finished attempts, one file each, after their containers are removed. The
 * oldest are deleted when a limit is reached. Call all but {@link #open} on the agent's event loop.
 */
public final class LogArchive {
  private static final Logger LOG = LoggerFactory.getLogger(LogArchive.class);
  private static final Pattern FILE_NAME =
      Pattern.compile("([^.]+)\\.(\\d{1,9})\\.([^.]+)\\.(\\d{1,9})\\.log");
  private static final int BATCH_BYTES = 32 << 10;
  // The least disk space that a file takes. Counting it also bounds the number of files.
  private static final long BLOCK_BYTES = 4 << 10;
  // In place of a container's id, which has only hexadecimal digits.
  private static final String HOOK = "hook-";

  record Limits(int attemptsPerTask, long bytesPerTask, long bytesPerNode) {
    static final Limits DEFAULT = new Limits(50, 8L << 20, 256L << 20);
  }

  /** The log of one attempt, or of one hook that ran in its container. */
  public record Entry(String taskId, int attempt, String containerId, int lines, long bytes) {
    public boolean isHook() {
      return containerId.startsWith(HOOK);
    }

    private String fileName() {
      return taskId + "." + attempt + "." + containerId + "." + lines + ".log";
    }

    private long diskBytes() {
      return Math.max(BLOCK_BYTES, bytes);
    }
  }

  private record Batch(List<LogLine> lines, long end) {}

  private final Context context;
  private final Path folder;
  private final Limits limits;
  private final List<Entry> oldestFirst = new ArrayList<>();
  private Predicate<String> isRetained = taskId -> true;
  private Future<?> deleting = Future.succeededFuture();

  private LogArchive(Context context, Path folder, Limits limits) {
    this.context = context;
    this.folder = folder;
    this.limits = limits;
  }

  /** Opens the archive with the logs that earlier runs of the agent saved. Blocks. */
  public static LogArchive open(Context context, Path agentFolder) throws IOException {
    return open(context, agentFolder.resolve("logs"), Limits.DEFAULT);
  }

  static LogArchive open(Context context, Path folder, Limits limits) throws IOException {
    var archive = new LogArchive(context, folder, limits);
    if (!Files.isDirectory(folder)) return archive;
    Map<Entry, FileTime> times = new HashMap<>();
    try (var files = Files.newDirectoryStream(folder)) {
      for (Path file : files) {
        Matcher name = FILE_NAME.matcher(file.getFileName().toString());
        if (name.matches()) times.put(entry(name, file), Files.getLastModifiedTime(file));
        else if (file.toString().endsWith(".tmp")) Files.delete(file);
      }
    }
    archive.oldestFirst.addAll(times.keySet());
    archive.oldestFirst.sort(
        Comparator.<Entry, FileTime>comparing(times::get).thenComparing(Entry::attempt));
    return archive;
  }

  /** The task's logs, oldest first. */
  public List<Entry> entriesOf(String taskId) {
    return oldestFirst.stream().filter(entry -> entry.taskId().equals(taskId)).toList();
  }

  /**
   * Streams a log at the sink's pace. The stream ends early if the log is deleted meanwhile, or was
   * truncated by a power failure.
   */
  public Future<Void> read(Entry entry, int skipped, Function<List<LogLine>, Future<Void>> sink) {
    return read(entry, 0, skipped, sink);
  }

  boolean contains(ObservedContainer container) {
    return oldestFirst.stream().anyMatch(entry -> entry.containerId().equals(container.id()));
  }

  /** Saves a log. Never fails, since a full disk must not keep a container from being replaced. */
  Future<Void> save(String taskId, ObservedContainer container, List<LogLine> lines) {
    return save(taskId, container.attempt(), container.id(), lines);
  }

  /** Saves a hook's output so far, in place of what was saved under the same name. */
  Future<Void> saveHook(String taskId, int attempt, String name, List<LogLine> lines) {
    return save(taskId, attempt, HOOK + name, lines);
  }

  private Future<Void> save(String taskId, int attempt, String source, List<LogLine> lines) {
    if (lines.isEmpty()) return Future.succeededFuture();
    return context
        .executeBlocking(() -> write(taskId, attempt, source, lines), false)
        .onSuccess(
            entry -> {
              // One with as many lines has been overwritten, and must not be deleted.
              oldestFirst.removeIf(old -> old.fileName().equals(entry.fileName()));
              drop(
                  entriesOf(taskId).stream()
                      .filter(old -> old.containerId().equals(source))
                      .toList());
              oldestFirst.add(entry);
              trim(taskId);
            })
        .onFailure(cause -> LOG.warn("The log of task {} is lost: {}", taskId, cause.toString()))
        .<Void>mapEmpty()
        .otherwiseEmpty();
  }

  /** Deletes the logs of all other tasks, including logs that are still being written. */
  void retain(Set<String> taskIds) {
    isRetained = taskIds::contains;
    drop(oldestFirst.stream().filter(entry -> !isRetained.test(entry.taskId())).toList());
  }

  /** Completes once all deletions so far have finished. */
  Future<?> whenDeleted() {
    return deleting;
  }

  private void trim(String taskId) {
    List<Entry> taskEntries = entriesOf(taskId);
    int most = isRetained.test(taskId) ? limits.attemptsPerTask() : 0;
    drop(overLimit(taskEntries, most, limits.bytesPerTask()));
    drop(overLimit(oldestFirst, Integer.MAX_VALUE, limits.bytesPerNode()));
  }

  private static List<Entry> overLimit(List<Entry> entries, int maxEntries, long maxBytes) {
    long bytes = entries.stream().mapToLong(Entry::diskBytes).sum();
    int count = 0;
    while (entries.size() - count > maxEntries || bytes > maxBytes)
      bytes -= entries.get(count++).diskBytes();
    return List.copyOf(entries.subList(0, count));
  }

  private void drop(List<Entry> entries) {
    if (entries.isEmpty()) return;
    oldestFirst.removeAll(Set.copyOf(entries));
    deleting =
        context
            .executeBlocking(
                () -> {
                  for (Entry entry : entries)
                    Files.deleteIfExists(folder.resolve(entry.fileName()));
                  return entries;
                })
            .onFailure(failure -> LOG.warn("An old log cannot be deleted: {}", failure.toString()))
            .otherwiseEmpty();
  }

  /**
   * The file is not synced: the engine's own log is not either, and a task's restart waits here.
   */
  private Entry write(String taskId, int attempt, String source, List<LogLine> lines)
      throws IOException {
    Path tempFile = Files.createTempFile(Files.createDirectories(folder), ".", ".tmp");
    try {
      try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(tempFile))) {
        for (LogLine line : lines) line.writeDelimitedTo(out);
      }
      long bytes = Files.size(tempFile);
      var entry = new Entry(taskId, attempt, source, lines.size(), bytes);
      Files.move(tempFile, folder.resolve(entry.fileName()), StandardCopyOption.ATOMIC_MOVE);
      return entry;
    } finally {
      Files.deleteIfExists(tempFile);
    }
  }

  private Future<Void> read(
      Entry entry, long offset, int skipped, Function<List<LogLine>, Future<Void>> sink) {
    return context
        .executeBlocking(() -> batch(entry, offset, skipped), false)
        .compose(
            batch ->
                batch.lines().isEmpty()
                    ? Future.succeededFuture()
                    : sink.apply(batch.lines()).compose(sent -> read(entry, batch.end(), 0, sink)));
  }

  private Batch batch(Entry entry, long offset, int skipped) throws IOException {
    List<LogLine> lines = new ArrayList<>();
    try (InputStream in =
        new BufferedInputStream(Files.newInputStream(folder.resolve(entry.fileName())))) {
      in.skipNBytes(offset);
      for (int count = 0, bytes = 0; bytes < BATCH_BYTES; count++) {
        LogLine line = LogLine.parseDelimitedFrom(in);
        if (line == null) break;
        if (count < skipped) continue;
        lines.add(line);
        bytes += line.getSerializedSize();
      }
      return new Batch(lines, entry.bytes() - in.available());
    } catch (NoSuchFileException | InvalidProtocolBufferException endsEarly) {
      return new Batch(lines, entry.bytes());
    }
  }

  private static Entry entry(Matcher name, Path file) throws IOException {
    int attempt = Integer.parseInt(name.group(2));
    int lines = Integer.parseInt(name.group(4));
    return new Entry(name.group(1), attempt, name.group(3), lines, Files.size(file));
  }
}
