package dev.muster.gateway.stream;

import static dev.muster.api.v1.LogSource.LOG_SOURCE_NOTICE;
import static dev.muster.api.v1.LogSource.LOG_SOURCE_STDOUT;
import static dev.muster.rules.ProtoTimes.instant;
import static dev.muster.rules.ProtoTimes.timestamp;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.gateway.agents.LogRelay;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.query.ApiTaskMapper;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.LogsRequest;
import dev.muster.state.StateReplica;
import dev.muster.store.v1.ProblemReport;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Streams the logs of a stack, service or task, with notices that explain missing output. */
public final class LogStream {
  // How soon a followed task's logs are requested again after its agent disconnects.
  private static final Duration RETRY_INTERVAL = Duration.ofSeconds(1);

  private final CallerScope caller;
  private final ClusterView view;
  private final LogRelay relay;
  private final StreamLogsRequest request;
  private final ResponseStream<LogLine> response;
  private final Promise<Void> ended = Promise.promise();
  private final Map<String, TaskSource> sources = new HashMap<>();
  private final Map<String, Set<String>> notices = new HashMap<>();
  private final Set<String> stacks = new HashSet<>();
  private boolean following;

  /** The state of reading one task's logs. */
  private static final class TaskSource {
    final LogsRequest.Builder resume = LogsRequest.newBuilder();
    Runnable cancel = () -> {};
    Future<Void> reading = Future.failedFuture("not asked for yet");
    String failure = "";
    // The attempt that wrote the last line sent; zero before the first line.
    int attempt;
  }

  private LogStream(
      CallerScope caller,
      LogRelay relay,
      StreamLogsRequest request,
      ResponseStream<LogLine> response) {
    this.caller = caller;
    this.view = caller.view();
    this.relay = relay;
    this.request = request;
    this.response = response;
  }

  public static Future<Void> run(
      Vertx vertx,
      StateReplica replica,
      CallerScope caller,
      LogRelay relay,
      StreamLogsRequest request,
      ResponseStream<LogLine> response) {
    if (request.getTarget().isEmpty())
      throw ApiException.invalid("name a stack, a service or a task");
    QueryTarget target = QueryTarget.of(caller, request.getTarget());
    target.task().ifPresent(caller::requireOutput);
    var stream = new LogStream(caller, relay, request, response);
    stream.read(target, true);
    if (request.getFollow()) stream.follow(vertx, replica);
    else stream.endAfterSources();
    response.closed().onComplete(left -> stream.ended.tryComplete());
    return stream
        .ended
        .future()
        .andThen(
            done -> List.copyOf(stream.sources.values()).forEach(source -> source.cancel.run()));
  }

  private void follow(Vertx vertx, StateReplica replica) {
    following = true;
    long timer = vertx.setPeriodic(RETRY_INTERVAL.toMillis(), fired -> refresh(true));
    Runnable unwatch =
        replica.watch(
            changes -> {
              if (!changes.services().isEmpty()) refresh(false);
            });
    ended
        .future()
        .onComplete(
            done -> {
              vertx.cancelTimer(timer);
              unwatch.run();
            });
  }

  private void refresh(boolean retry) {
    if (!stacks.stream().allMatch(caller::includes)) {
      ended.tryFail(caller.outside(request.getTarget()));
      return;
    }
    sources
        .entrySet()
        .removeIf(one -> one.getValue().reading.isComplete() && view.task(one.getKey()).isEmpty());
    try {
      QueryTarget.find(caller, request.getTarget())
          .ifPresentOrElse(target -> read(target, retry), this::endAfterSources);
    } catch (ApiException ambiguous) {
      ended.tryFail(ambiguous);
    }
  }

  private void endAfterSources() {
    Future.join(sources.values().stream().map(source -> source.reading).toList())
        .onComplete(done -> ended.tryComplete());
  }

  private void read(QueryTarget target, boolean retry) {
    for (ServiceView service : target.services()) {
      stacks.add(service.stack());
      List<TaskView> tasks =
          target.tasksOf(view, service).stream().filter(caller::seesOutput).toList();
      Map<Integer, Future<Void>> endedInSlot = new HashMap<>();
      for (TaskView task : tasks) {
        TaskSource known = sources.get(task.id());
        if (!(known == null ? hasOutput(task) : retry && known.reading.failed())) continue;
        TaskSource source = sources.computeIfAbsent(task.id(), id -> newSource(task));
        // A slot's tasks are read one after the other, so that the slot's lines come in order.
        source.reading =
            endedInSlot
                .getOrDefault(task.slot(), Future.succeededFuture())
                .transform(earlier -> read(task, source));
        if (task.finished() && view.node(task.nodeId()).filter(NodeView::ready).isPresent())
          endedInSlot.put(task.slot(), source.reading);
      }
      explainMissingOutput(service, tasks);
    }
  }

  /** When following, a task counts before it starts, or a short-lived task could be missed. */
  private boolean hasOutput(TaskView task) {
    if (task.finished()) return task.status().getAttempts() > 0;
    if (task.report() == null && view.node(task.nodeId()).filter(NodeView::down).isPresent())
      return true;
    return task.status().getAttempts() > 0
        || task.running()
        || (request.getFollow() && task.report() != null);
  }

  private TaskSource newSource(TaskView task) {
    var source = new TaskSource();
    source.resume.setTaskId(task.id()).setFollow(request.getFollow());
    if (request.hasSince()) source.resume.setSince(request.getSince());
    if (request.hasTail() && !following) source.resume.setTail(request.getTail());
    return source;
  }

  private Future<Void> read(TaskView task, TaskSource source) {
    // With a tail of zero a finished task has nothing to show, so do not wait for its node.
    boolean unwanted = task.finished() && source.resume.hasTail() && source.resume.getTail() == 0;
    if (unwanted || ended.future().isComplete()) return Future.succeededFuture();
    return relay
        .relay(
            task.nodeId(),
            source.resume.clone(),
            line -> forwardLine(task, source, line),
            response,
            cancel -> source.cancel = cancel)
        .onFailure(
            cause -> {
              String node = view.nodeName(task.nodeId());
              String failure = "cannot read its logs on " + node + ": " + cause.getMessage();
              if (!failure.equals(source.failure)) send(task, notice(failure));
              source.failure = failure;
            })
        .andThen(
            kept -> {
              // When following, a failed read is retried, so the logs are not missing yet.
              boolean missing = kept.failed() ? !request.getFollow() : !kept.result();
              if (missing && source.attempt == 0) sendStoredLastLines(task, source.resume.build());
            })
        .mapEmpty();
  }

  private void forwardLine(TaskView task, TaskSource source, LogLine line) {
    source.failure = "";
    source.resume.clearTail().setSince(timestamp(instant(line.getTime()).plusNanos(1)));
    if (source.attempt != 0 && line.getAttempt() > source.attempt)
      send(task, notice("attempt " + line.getAttempt()).setTime(line.getTime()));
    source.attempt = Math.max(source.attempt, line.getAttempt());
    send(task, line.toBuilder());
  }

  /**
   * Sends the last lines from the task's latest problem, as `muster why` shows them. The managers
   * have these even if the task's node has no log.
   */
  private void sendStoredLastLines(TaskView task, LogsRequest wanted) {
    Problem last =
        task.status().getProblemReportsList().stream()
            .map(ProblemReport::getProblem)
            .max(comparing(problem -> instant(problem.getLastTime())))
            .orElse(Problem.getDefaultInstance());
    if (instant(last.getLastTime()).isBefore(instant(wanted.getSince()))) return;
    long skipped =
        wanted.hasTail()
            ? Math.max(0, last.getLastLogsCount() - Integer.toUnsignedLong(wanted.getTail()))
            : 0;
    var line = LogLine.newBuilder().setSource(LOG_SOURCE_STDOUT).setTime(last.getLastTime());
    last.getLastLogsList().stream().skip(skipped).forEach(text -> send(task, line.setText(text)));
  }

  private void explainMissingOutput(ServiceView service, List<TaskView> tasks) {
    var problems = new ServiceProblems(view, service);
    Set<String> reasons = new LinkedHashSet<>();
    for (TaskView task : tasks) {
      // If the container produced output, that output explains the problem.
      Optional<Problem> blocker =
          problems.blocker(task).filter(problem -> problem.getLastLogsCount() == 0);
      if (!task.wanted() || task.running()) continue;
      if (blocker.isPresent()) reasons.add("not running: " + CauseMessages.describe(blocker.get()));
      else if (!following && task.status().getAttempts() == 0)
        reasons.add(
            (task.finished() ? "no output: " : "no output yet: ")
                + ApiTaskMapper.of(view, service, task).getReason());
    }
    if (tasks.isEmpty()) reasons.add("it has no tasks");
    Set<String> alreadySent = notices.getOrDefault(service.name(), Set.of());
    reasons.stream()
        .filter(reason -> !alreadySent.contains(reason))
        .forEach(reason -> response.send(notice(reason).setTask(service.name()).build()));
    notices.put(service.name(), reasons);
  }

  private void send(TaskView task, LogLine.Builder line) {
    response.send(line.setTask(task.name()).setNode(view.nodeName(task.nodeId())).build());
  }

  private static LogLine.Builder notice(String text) {
    return LogLine.newBuilder()
        .setSource(LOG_SOURCE_NOTICE)
        .setTime(timestamp(Instant.now()))
        .setText(text);
  }
}
