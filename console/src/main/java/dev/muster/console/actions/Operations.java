package dev.muster.console.actions;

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
import dev.muster.api.v1.ListRunsRequest;
import dev.muster.api.v1.ListRunsResponse;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.Schedule;
import dev.muster.api.v1.StartRunRequest;
import dev.muster.api.v1.StartRunResponse;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.console.view.Address;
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
public final class Operations {
  private static final int MAX_KEPT = 50;
  private static final Duration RUN_POLL_INTERVAL = Duration.ofMillis(500);

  private final ClusterClient client;
  private final Executor threads;
  private final Runnable onChange;
  private final Map<String, Operation> kept = new LinkedHashMap<>();

  public Operations(ClusterClient client, Executor threads, Runnable onChange) {
    this.client = client;
    this.threads = threads;
    this.onChange = onChange;
  }

  public Operation start(ActionRequest request) {
    ApiRoute route = request.action().route();
    Message message = request.message();
    return start(
        request.title(),
        Optional.empty(),
        operation ->
            switch (request.action()) {
              case START_RUN -> run(operation, (StartRunRequest) message);
              case PAUSE_SCHEDULE, RESUME_SCHEDULE -> {
                client.call(route, message, Schedule.getDefaultInstance());
                yield operation.with(outcome(OUTCOME_DONE, ""));
              }
              default -> change(operation, route, message);
            });
  }

  Operation deploy(DeployRequest request) {
    return start(
        "Deploy " + request.getStack(),
        Optional.of(Address.stack(request.getStack())),
        operation -> change(operation, ApiRoute.DEPLOY, request));
  }

  public synchronized Optional<Operation> find(String id) {
    return Optional.ofNullable(kept.get(id));
  }

  public synchronized List<Operation> latestFirst() {
    return Lists.reverse(List.copyOf(kept.values()));
  }

  private Operation start(String title, Optional<Address> subject, UnaryOperator<Operation> work) {
    var operation =
        new Operation(
            UUID.randomUUID().toString(),
            title,
            subject,
            ChangeResponse.getDefaultInstance(),
            Progress.getDefaultInstance());
    store(operation);
    threads.execute(
        () -> {
          Operation result = operation.with(outcome(OUTCOME_UNKNOWN, "the console has failed"));
          try {
            result = work.apply(operation);
          } catch (CallException failure) {
            boolean unknown = failure.kind() == CallException.Kind.UNKNOWN;
            result =
                find(operation.id())
                    .orElse(operation)
                    .with(
                        outcome(unknown ? OUTCOME_UNKNOWN : OUTCOME_FAILED, failure.getMessage()));
          } finally {
            store(result);
          }
        });
    return operation;
  }

  private Operation change(Operation operation, ApiRoute route, Message request) {
    ChangeResponse change = client.call(route, request, ChangeResponse.getDefaultInstance());
    Operation stored = operation.with(change);
    if (!change.hasWait()) return stored.with(outcome(OUTCOME_DONE, ""));
    store(stored);
    return stored.with(client.await(change.getWait(), progress -> store(stored.with(progress))));
  }

  private Operation run(Operation operation, StartRunRequest request) {
    long number =
        client.call(ApiRoute.START_RUN, request, StartRunResponse.getDefaultInstance()).getNumber();
    while (true) {
      List<Run> tasks = tasksOfRun(request.getService(), number);
      String reasons = tasks.stream().map(Run::getReason).distinct().collect(joining("\n"));
      if (tasks.stream().allMatch(Run::hasEndTime)) {
        boolean good = tasks.stream().allMatch(task -> task.getState() == RUN_STATE_SUCCEEDED);
        return operation.with(outcome(good ? OUTCOME_DONE : OUTCOME_FAILED, reasons));
      }
      store(operation.with(outcome(OUTCOME_UNSPECIFIED, reasons)));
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

  private void store(Operation operation) {
    synchronized (this) {
      if (operation.equals(kept.put(operation.id(), operation))) return;
      if (kept.size() > MAX_KEPT) kept.remove(kept.keySet().iterator().next());
    }
    onChange.run();
  }

  private static Progress outcome(Outcome outcome, String message) {
    return Progress.newBuilder().setOutcome(outcome).setMessage(message).build();
  }
}
