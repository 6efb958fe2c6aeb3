package dev.muster.agent.tasks;

import static dev.muster.agent.engine.EngineException.toEngineError;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static io.vertx.core.Future.failedFuture;

import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.lifecycle.ContainerHooks;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ExitDetails;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.lifecycle.TaskStateMachine;
import dev.muster.api.v1.LogLine;
import dev.muster.protocol.v1.RestrictedPort;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.store.v1.NodeFacts;
import io.vertx.core.Future;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Performs each {@code ContainerAction} as calls to the engine. */
final class ContainerActionRunner {
  private static final int MAX_LINE_LENGTH = 1_000;

  private final TaskRunnerContext shared;
  private final ContainerEngine engine;

  ContainerActionRunner(TaskRunnerContext shared) {
    this.shared = shared;
    this.engine = shared.engine();
  }

  /** Inspects by container id if known, which still works if someone renames the container. */
  Future<Optional<ObservedContainer>> inspect(ContainerCreateSpec plan, TaskCheckpoint checkpoint) {
    String knownId = checkpoint.getStatus().getContainerId();
    return engine.inspect(
        knownId.isEmpty() ? plan.name() : knownId,
        TaskStateMachine.needsSockets(checkpoint, plan.task().getDesired(), plan.template()));
  }

  Future<Void> create(ContainerCreateSpec plan, String image, int attempt) {
    ContainerCreateSpec labelled = TaskSecretAndConfigFiles.withSelinuxMounts(plan, facts());
    Future<?> ready =
        Future.all(
            shared.networks().ensure(plan),
            new BindSourceChecker(engine).require(plan.template()),
            writeFiles(plan));
    return confirmRefusal(
            ready.compose(done -> retryOnDiskFull(() -> engine.create(labelled, image, attempt))))
        .onSuccess(
            made -> {
              if (attempt > 1) shared.onRestart().accept(plan.template());
              // Refresh the inventory, since the next deploy is checked against the new volumes.
              if (plan.template().getTask().getMountsList().stream()
                  .anyMatch(mount -> mount.getType() == MOUNT_TYPE_VOLUME)) shared.monitor().poll();
            });
  }

  Future<Void> start(ContainerCreateSpec plan, ObservedContainer container) {
    // Write the files again: a reboot since the create erases secrets, and the engine might create
    // folders in their place.
    Future<?> written = writeFiles(plan);
    String taskId = plan.task().getId();
    List<RestrictedPort> restricted = plan.template().getRestrictedPortsList();
    return confirmRefusal(
            written
                .compose(done -> shared.dataPlane().restrictHostPorts(taskId, restricted))
                .compose(done -> engine.start(plan, container)))
        .onFailure(
            failure -> {
              if (toEngineError(failure).kind() == EngineError.Kind.REFUSED)
                shared.dataPlane().setHoldsHostPorts(taskId, false);
            });
  }

  Future<String> prepareHook(
      ContainerCreateSpec plan, ObservedContainer container, TaskCheckpoint checkpoint) {
    return confirmRefusal(
        engine.prepareHook(
            plan,
            container.id(),
            ContainerHooks.kind(checkpoint),
            checkpoint.getHook().getIndex()));
  }

  Future<Void> signal(ContainerCreateSpec plan, ObservedContainer container) {
    return confirmRefusal(engine.signal(container.id(), plan.template().getTask().getStopSignal()));
  }

  Future<Void> remove(ContainerCreateSpec plan, ObservedContainer container) {
    return archiveLog(plan.task().getId(), container)
        .compose(kept -> confirmRefusal(engine.remove(container.id())));
  }

  /** Empty if the output cannot be read, as with some log drivers. */
  Future<List<LogLine>> lastLines(ObservedContainer container) {
    return LogTailReader.readLast(engine, container.id(), ExitDetails.LINES)
        .map(lines -> lines.stream().map(ContainerActionRunner::truncate).toList());
  }

  Future<ExitDetails> examine(ObservedContainer container) {
    return lastLines(container)
        .compose(
            lines ->
                shared.monitor().engineStartTime().map(start -> new ExitDetails(lines, start)));
  }

  private Future<?> writeFiles(ContainerCreateSpec plan) {
    return shared.files().write(shared.context(), plan, facts());
  }

  private NodeFacts facts() {
    return shared.monitor().info().orElse(NodeFacts.getDefaultInstance());
  }

  /** Archives the container's log. A running container is killed first, so the log is complete. */
  private Future<Void> archiveLog(String taskId, ObservedContainer container) {
    if (container.state() == ObservedContainer.State.CREATED || shared.logs().contains(container))
      return Future.succeededFuture();
    Future<Void> ended =
        container.isRunning() ? engine.signal(container.id(), "SIGKILL") : Future.succeededFuture();
    return ended
        // Ignore a failed kill: the removal is forced, and reports any error.
        .otherwiseEmpty()
        .compose(killed -> LogTailReader.readForArchive(engine, container.id()))
        .compose(lines -> shared.logs().save(taskId, container, lines));
  }

  /** Retries a call that ran out of disk space, for as long as unused images can be removed. */
  private Future<Void> retryOnDiskFull(Supplier<Future<Void>> call) {
    return call.get()
        .recover(
            failure -> {
              if (!EngineError.isDiskFull(toEngineError(failure).message()))
                return failedFuture(failure);
              Future<Boolean> freeing = shared.images().freeDiskSpace();
              return freeing.compose(
                  freed -> freed ? retryOnDiskFull(call) : failedFuture(failure));
            });
  }

  /**
   * An engine that is shutting down refuses all kinds of calls, so a refusal counts only if the
   * engine still answers afterwards.
   */
  private <T> Future<T> confirmRefusal(Future<T> call) {
    return call.recover(
        failure ->
            toEngineError(failure).kind() == EngineError.Kind.REFUSED
                ? engine.info().compose(up -> failedFuture(failure))
                : failedFuture(failure));
  }

  private static LogLine truncate(LogLine line) {
    String text = line.getText();
    if (text.codePointCount(0, text.length()) <= MAX_LINE_LENGTH) return line;
    return line.toBuilder()
        .setText(text.substring(0, text.offsetByCodePoints(0, MAX_LINE_LENGTH)) + "…")
        .build();
  }
}
