package dev.muster.console.actions;

import static dev.muster.api.v1.Cause.CAUSE_RUN_FAILED;
import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;
import static dev.muster.api.v1.RunState.RUN_STATE_SUCCEEDED;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.Message;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.ListProblemsRequest;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.ListRunsRequest;
import dev.muster.api.v1.ListRunsResponse;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.Schedule;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.StartRunRequest;
import dev.muster.api.v1.StartRunResponse;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.console.view.PageUrl;
import dev.muster.rest.ApiRoute;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.function.UnaryOperator;

/** Makes changes and follows each to its outcome, whether or not a page still shows it. */
public final class ActionRunner {
  private static final int MAX_KEPT = 50;
  private static final Duration RUN_POLL_INTERVAL = Duration.ofMillis(500);
  private static final String CHANGE_STORED =
      "The change was accepted, and failed as it was carried out. This is how far it came.";
  private static final String NODE_CHANGED =
      "The node has been changed, and stays so. Not all of its tasks could follow.";

  private final ClusterClient client;
  private final Executor threads;
  private final Runnable onChange;
  private final Map<String, ActionProgress> kept = new LinkedHashMap<>();

  public ActionRunner(ClusterClient client, Executor threads, Runnable onChange) {
    this.client = client;
    this.threads = threads;
    this.onChange = onChange;
  }

  public ActionProgress start(ActionRequest request) {
    ApiRoute route = request.action().route();
    Message message = request.message();
    return start(
        request.title(),
        Optional.empty(),
        route == ApiRoute.UPDATE_NODE || route == ApiRoute.START_MAINTENANCE
            ? NODE_CHANGED
            : CHANGE_STORED,
        submitted ->
            switch (request.action()) {
              case START_RUN -> run(submitted, (StartRunRequest) message);
              case PAUSE_SCHEDULE, RESUME_SCHEDULE -> {
                client.call(route, message, Schedule.getDefaultInstance());
                yield submitted.with(outcome(OUTCOME_DONE, ""));
              }
              default -> change(submitted, route, message);
            });
  }

  ActionProgress deploy(DeployRequest request) {
    return start(
        "Deploy " + request.getStack(),
        Optional.of(PageUrl.stack(request.getStack())),
        CHANGE_STORED,
        submitted -> change(submitted, ApiRoute.DEPLOY, request));
  }

  public synchronized Optional<ActionProgress> find(String id) {
    return Optional.ofNullable(kept.get(id));
  }

  public synchronized List<ActionProgress> latestFirst() {
    return Lists.reverse(List.copyOf(kept.values()));
  }

  private ActionProgress start(
      String title,
      Optional<PageUrl> subject,
      String ifFailed,
      UnaryOperator<ActionProgress> work) {
    var submitted =
        new ActionProgress(
            UUID.randomUUID().toString(),
            title,
            subject,
            ifFailed,
            ChangeResponse.getDefaultInstance(),
            Progress.getDefaultInstance());
    store(submitted);
    threads.execute(
        () -> {
          ActionProgress result =
              submitted.with(outcome(OUTCOME_UNKNOWN, "the console has failed"));
          try {
            result = work.apply(submitted);
          } catch (CallException failure) {
            boolean unknown = failure.kind() == CallException.Kind.UNKNOWN;
            result =
                find(submitted.id())
                    .orElse(submitted)
                    .with(
                        outcome(unknown ? OUTCOME_UNKNOWN : OUTCOME_FAILED, failure.getMessage()));
          } finally {
            store(result);
          }
        });
    return submitted;
  }

  private ActionProgress change(ActionProgress submitted, ApiRoute route, Message request) {
    ChangeResponse change = client.call(route, request, ChangeResponse.getDefaultInstance());
    ActionProgress stored = submitted.with(change);
    if (!change.hasWait()) return stored.with(outcome(OUTCOME_DONE, ""));
    store(stored);
    return stored.with(client.await(change.getWait(), progress -> store(stored.with(progress))));
  }

  private ActionProgress run(ActionProgress submitted, StartRunRequest request) {
    long number =
        client.call(ApiRoute.START_RUN, request, StartRunResponse.getDefaultInstance()).getNumber();
    while (true) {
      List<Run> tasks = tasksOfRun(request.getService(), number);
      String reasons = tasks.stream().map(Run::getReason).distinct().collect(joining("\n"));
      if (tasks.stream().allMatch(Run::hasEndTime)) {
        boolean good = tasks.stream().allMatch(task -> task.getState() == RUN_STATE_SUCCEEDED);
        if (good) return submitted.with(outcome(OUTCOME_DONE, reasons));
        return submitted.with(
            outcome(OUTCOME_FAILED, reasons).toBuilder()
                .addAllProblems(failureOfRun(request.getService()))
                .build());
      }
      store(submitted.with(outcome(OUTCOME_UNSPECIFIED, reasons)));
      Uninterruptibles.sleepUninterruptibly(RUN_POLL_INTERVAL);
    }
  }

  /** The run has been started, so losing sight of it is no failure of the run. */
  private List<Run> tasksOfRun(String service, long number) {
    var request = ListRunsRequest.newBuilder().setTarget(service).build();
    String lost = "the run is no longer in the history";
    try {
      var all = client.call(ApiRoute.LIST_RUNS, request, ListRunsResponse.getDefaultInstance());
      List<Run> tasks =
          all.getRunsList().stream().filter(run -> run.getNumber() == number).toList();
      if (!tasks.isEmpty()) return tasks;
    } catch (CallException failure) {
      lost = failure.getMessage();
    }
    throw new CallException(CallException.Kind.UNKNOWN, lost);
  }

  /** The problem holds the run's last output. The outcome is known even if that cannot be read. */
  private List<ServiceProblem> failureOfRun(String service) {
    var request = ListProblemsRequest.newBuilder().setTarget(service).build();
    try {
      return client
          .call(ApiRoute.LIST_PROBLEMS, request, ListProblemsResponse.getDefaultInstance())
          .getProblemsList()
          .stream()
          .filter(found -> found.getProblem().getCause() == CAUSE_RUN_FAILED)
          .toList();
    } catch (CallException unread) {
      return List.of();
    }
  }

  private void store(ActionProgress submitted) {
    synchronized (this) {
      if (submitted.equals(kept.put(submitted.id(), submitted))) return;
      if (kept.size() > MAX_KEPT) kept.remove(kept.keySet().iterator().next());
    }
    onChange.run();
  }

  private static Progress outcome(Outcome outcome, String message) {
    return Progress.newBuilder().setOutcome(outcome).setMessage(message).build();
  }
}
