package dev.muster.gateway;

import static io.vertx.core.Future.failedFuture;

import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.gateway.agents.ExecRelay;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.run.Runs;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.state.StateReplica;
import dev.muster.store.v1.TaskRecord;
import dev.muster.streams.OnDemandStreamReader;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.Optional;

/**
 * One client's one-off command: waits until its task has a container, attaches the client to it,
 * and sends the exit code once the task is seen to have ended.
 */
final class OneOffCall implements ResponseStream<ExecResponse> {

  private final StateReplica replica;
  private final ResponseStream<ExecResponse> client;
  private final Promise<Void> created = Promise.promise();
  private final Promise<Void> ended = Promise.promise();
  private TaskView task;
  private String lastReason = "";
  private Optional<ExecResponse> exit = Optional.empty();

  OneOffCall(StateReplica replica, TaskRecord task, ResponseStream<ExecResponse> client) {
    this.replica = replica;
    this.client = client;
    this.task = new TaskView(task, null);
  }

  Future<Void> serve(ExecRelay relay, OnDemandStreamReader<ExecRequest> requests) {
    Runnable unwatch = replica.watch(changes -> follow());
    closed().onComplete(left -> end("its client has gone"));
    follow();
    return created
        .future()
        .compose(done -> relay.attach(task, task.record().getRun().getCommand(), requests, this))
        .compose(done -> ended.future(), cause -> failedFuture(explain(cause)))
        .onSuccess(done -> exit.ifPresent(client::send))
        .andThen(done -> unwatch.run());
  }

  private void follow() {
    ClusterView view = replica.view();
    Optional<TaskView> found = view.task(task.id());
    Optional<ServiceView> service = view.service(task.service());
    if (found.isEmpty() || service.isEmpty()) {
      end("its service was removed");
      return;
    }
    task = found.get();
    if (task.finished()) end(Runs.describeEnd(task));
    else if (view.hasNode(task.nodeId(), NodeView::down)) end("its node is silent");
    else if (!task.wanted()) created.tryFail(notStarted(task.record().getReason()));
    else if (!task.status().getContainerId().isEmpty()) created.tryComplete();
    else tellWhy(new ServiceProblems(view, service.get()));
  }

  /** Passes over the steps that every task takes in a moment. */
  private void tellWhy(ServiceProblems problems) {
    boolean delayed =
        problems.blocker(task).isPresent()
            || !task.record().getReason().isEmpty()
            || task.status().hasPull();
    String reason = problems.reason(task);
    if (!delayed || created.future().isComplete() || reason.equals(lastReason)) return;
    lastReason = reason;
    client.send(ExecResponse.newBuilder().setWaiting(reason).build());
  }

  private void end(String reason) {
    ended.tryComplete();
    created.tryFail(notStarted(reason));
  }

  private ApiException notStarted(String reason) {
    return ApiException.refused("cannot run the command in " + task.name() + ": " + reason);
  }

  /** The relay knows only that the streams broke off, and not that Muster itself was the cause. */
  private Throwable explain(Throwable cause) {
    boolean lostTouch = cause instanceof ApiException error && error.status() == ErrorCode.UNKNOWN;
    if (!lostTouch || task.wanted() || !replica.view().hasNode(task.nodeId(), NodeView::ready))
      return cause;
    return new ApiException(
        ErrorCode.ABORTED, task.name() + " was told to stop: " + task.record().getReason());
  }

  @Override
  public void send(ExecResponse message) {
    if (message.hasExitCode()) exit = Optional.of(message);
    else client.send(message);
  }

  @Override
  public Future<Void> drained() {
    return client.drained();
  }

  @Override
  public Future<Void> closed() {
    return client.closed();
  }
}
