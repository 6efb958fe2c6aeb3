package dev.muster.agent.session;

import com.google.common.collect.EvictingQueue;
import com.google.common.collect.Lists;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.ContainerEngine.LogQuery;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.tasks.LogArchive;
import dev.muster.agent.tasks.NodeWorkloadManager;
import dev.muster.agent.tasks.TaskRunner;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.LogChunk;
import dev.muster.protocol.v1.LogsRequest;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.streams.WriteStream;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Streams one task's log: finished attempts from the archive, then the current container from the
 * engine, then any later attempts. Each pass resumes from the time of the last line sent, so no
 * line is sent twice.
 */
final class TaskLogReader {
  /** Retries a stream that broke while its container kept running, which causes no event. */
  private static final Duration RETRY_WAIT = Duration.ofSeconds(1);

  private static final OptionalInt NO_LINES = OptionalInt.of(0);
  // A tail up to this long is held in memory, so that the hooks' lines count towards it.
  private static final int MAX_HELD_LINES = 1_000;
  private static final int LINES_PER_PART = 32;

  private final Vertx vertx;
  private final ContainerEngine engine;
  private final LogArchive archive;
  // Empty for a task that has ended and is no longer assigned.
  private final Optional<TaskRunner> task;
  private final LogsRequest request;
  private final WriteStream<LogChunk> out;
  private final Promise<Void> ended = Promise.promise();
  private final Set<LogArchive.Entry> sent = new HashSet<>();
  private final HookLogMerger hooks;
  private @Nullable Queue<LogLine> heldTail;
  private boolean following;
  private boolean firstPass = true;
  private Instant position;
  private OptionalInt tail;
  private String lastNotice = "";
  private ContainerEngine.@Nullable EngineStream engineStream;
  private boolean reading;
  private boolean changed;
  private long timer = -1;

  private TaskLogReader(
      Vertx vertx,
      NodeWorkloadManager workload,
      Optional<TaskRunner> task,
      LogsRequest request,
      WriteStream<LogChunk> out) {
    this.vertx = vertx;
    this.engine = workload.engine();
    this.archive = workload.logs();
    this.task = task;
    this.request = request;
    this.out = out;
    this.position = ProtoTimes.instant(request.getSince()).minusNanos(1);
    // A uint32 too large for an int reads as negative, and is treated as "all lines".
    this.tail =
        request.hasTail() && request.getTail() >= 0
            ? OptionalInt.of(request.getTail())
            : OptionalInt.empty();
    // A tail of zero sends no line to resume from, so the next pass would send the whole log.
    if (tail.equals(NO_LINES)) position = ProtoTimes.later(position, Instant.now());
    hooks = new HookLogMerger(archive, request.getTaskId(), position);
  }

  /** Serves one log request. */
  static void serve(
      Vertx vertx,
      NodeWorkloadManager workload,
      GatewayRequestedStreams calls,
      LogsRequest request) {
    Optional<TaskRunner> task = workload.task(request.getTaskId());
    boolean nothingKept =
        task.flatMap(TaskRunner::startedContainer).isEmpty()
            && workload.logs().entriesOf(request.getTaskId()).isEmpty();
    calls.open(
        request.getId(),
        AgentGatewayGrpcClient.SendLogs,
        (out, finished) -> {
          out.write(chunk(request).setNothingKept(nothingKept).build())
              .map(begun -> new TaskLogReader(vertx, workload, task, request, out))
              .compose(reader -> reader.readUntil(finished.future()))
              .compose(read -> out.end())
              .onFailure(finished::tryFail);
          return out.response().compose(response -> response.end());
        });
  }

  private Future<Void> readUntil(Future<Void> cancelled) {
    cancelled.onComplete(done -> cancel());
    Runnable unwatch = task.map(assigned -> assigned.watch(this::readPass)).orElse(() -> {});
    readPass();
    return ended.future().andThen(done -> unwatch.run());
  }

  private void cancel() {
    ended.tryComplete();
    vertx.cancelTimer(timer);
    if (engineStream != null) engineStream.cancel().run();
  }

  private void readPass() {
    changed = reading;
    // A pass that follows a container lasts as long as the container does.
    if (following) sendNewHookLines();
    if (reading || ended.future().isComplete()) return;
    reading = true;
    vertx.cancelTimer(timer);
    boolean last = !request.getFollow() || task.map(TaskRunner::isFinished).orElse(true);
    // The hooks' lines find their places only in a pass that ends.
    boolean merging = firstPass && hooks.hasOutput();
    firstPass = false;
    changed = merging;
    if (merging && tail.orElse(Integer.MAX_VALUE) <= MAX_HELD_LINES)
      heldTail = EvictingQueue.create(tail.getAsInt());
    hooks
        .load()
        .compose(loaded -> merging ? Future.succeededFuture() : sendHookLines())
        .compose(
            ready -> {
              following = !last && !merging;
              if (following && changed) sendNewHookLines();
              return task.flatMap(TaskRunner::startedContainer)
                  .map(container -> readContainer(container, following))
                  .orElseGet(() -> sendArchived(unsent(), tail));
            })
        .andThen(read -> following = false)
        .compose(read -> hooks.load())
        .compose(loaded -> sendHookLines())
        .compose(all -> sendHeldTail())
        .onFailure(ended::tryFail)
        .onSuccess(
            done -> {
              tail = OptionalInt.empty();
              reading = false;
              if (last) ended.tryComplete();
              else timer = vertx.setTimer(changed ? 1 : RETRY_WAIT.toMillis(), id -> readPass());
            });
  }

  private void sendNewHookLines() {
    hooks.load().compose(loaded -> sendHookLines()).onFailure(ended::tryFail);
  }

  private Future<Void> sendHookLines() {
    return writeInParts(hooks.takeRest());
  }

  private Future<Void> sendHeldTail() {
    List<LogLine> lines = heldTail == null ? List.of() : List.copyOf(heldTail);
    heldTail = null;
    return writeInParts(lines);
  }

  /** Keeps each message far below the gateway's limit, however long the lines are. */
  private Future<Void> writeInParts(List<LogLine> lines) {
    if (heldTail != null) heldTail.addAll(lines);
    if (heldTail != null || ended.future().isComplete()) return Future.succeededFuture();
    return Future.all(Lists.partition(lines, LINES_PER_PART).stream().map(this::write).toList())
        .mapEmpty();
  }

  private Future<Void> readContainer(ObservedContainer container, boolean follow) {
    List<LogArchive.Entry> earlier =
        unsent().stream().filter(entry -> !entry.containerId().equals(container.id())).toList();
    return (earlier.isEmpty() ? Future.succeededFuture(tail) : tailBefore(container))
        .compose(left -> sendArchived(earlier, left))
        .compose(
            done -> {
              Instant from = position;
              // The container may be removed before the stream begins, or while it is read.
              return stream(container, follow)
                  .map(streamed -> position.equals(from) && !tail.equals(NO_LINES))
                  .compose(missed -> sendArchived(unsent(), missed ? tail : OptionalInt.empty()));
            });
  }

  /** The tail applies to the whole task. Returns how much of it is left for earlier attempts. */
  private Future<OptionalInt> tailBefore(ObservedContainer container) {
    if (tail.orElse(0) == 0) return Future.succeededFuture(tail);
    var left = new AtomicInteger(tail.getAsInt());
    engineStream =
        engine.logs(
            container.id(),
            new LogQuery(false, tail, position),
            lines -> {
              left.addAndGet(-lines.size());
              return Future.succeededFuture();
            });
    return engineStream
        .ended()
        .otherwiseEmpty()
        .map(done -> OptionalInt.of(Math.max(0, left.get())));
  }

  private Future<Void> stream(ObservedContainer container, boolean follow) {
    if (ended.future().isComplete()) return Future.succeededFuture();
    var query = new LogQuery(follow, tail, position);
    engineStream = engine.logs(container.id(), query, lines -> send(lines, container.attempt()));
    return engineStream.ended().recover(this::sendErrorNotice);
  }

  private Future<Void> sendErrorNotice(Throwable failure) {
    String text = "cannot read its output: " + EngineException.toEngineError(failure).message();
    if (text.equals(lastNotice)) return Future.succeededFuture();
    lastNotice = text;
    LogLine.Builder notice = LogLine.newBuilder().setSource(LogSource.LOG_SOURCE_NOTICE);
    return write(
        List.of(notice.setTime(ProtoTimes.timestamp(Instant.now())).setText(text).build()));
  }

  private List<LogArchive.Entry> unsent() {
    List<LogArchive.Entry> archived = archive.entriesOf(request.getTaskId());
    sent.retainAll(archived);
    return archived.stream().filter(entry -> !entry.isHook() && !sent.contains(entry)).toList();
  }

  private Future<Void> sendArchived(List<LogArchive.Entry> entries, OptionalInt lastLines) {
    sent.addAll(entries);
    int total = entries.stream().mapToInt(LogArchive.Entry::lines).sum();
    int toSkip = total - lastLines.orElse(total);
    Future<Void> done = Future.succeededFuture();
    for (LogArchive.Entry entry : entries) {
      int skipped = Math.max(0, toSkip);
      toSkip -= entry.lines();
      if (skipped < entry.lines()) done = done.compose(before -> sendArchived(entry, skipped));
    }
    return done;
  }

  private Future<Void> sendArchived(LogArchive.Entry entry, int skipped) {
    if (ended.future().isComplete()) return Future.succeededFuture();
    Instant after = position;
    Predicate<LogLine> isNew = line -> time(line).isAfter(after);
    return archive.read(
        entry, skipped, lines -> send(lines.stream().filter(isNew).toList(), entry.attempt()));
  }

  private Future<Void> send(List<LogLine> lines, int attempt) {
    if (lines.isEmpty() || ended.future().isComplete()) return Future.succeededFuture();
    for (LogLine line : lines) position = ProtoTimes.later(position, time(line));
    List<LogLine> own =
        lines.stream().map(line -> line.toBuilder().setAttempt(attempt).build()).toList();
    List<LogLine> all = hooks.merge(own);
    return (heldTail == null && all.size() == own.size() ? write(own) : writeInParts(all))
        .onFailure(ended::tryFail);
  }

  /** A write completes only when flow control lets it through, which provides back-pressure. */
  private Future<Void> write(List<LogLine> lines) {
    return out.write(chunk(request).addAllLines(lines).build());
  }

  private static LogChunk.Builder chunk(LogsRequest request) {
    return LogChunk.newBuilder().setRequestId(request.getId());
  }

  private static Instant time(LogLine line) {
    return ProtoTimes.instant(line.getTime());
  }
}
