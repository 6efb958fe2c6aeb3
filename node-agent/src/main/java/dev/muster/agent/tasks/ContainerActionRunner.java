package dev.muster.agent.tasks;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.ContainerPlan;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ExitDetails;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.lifecycle.TaskStateMachine;
import dev.muster.api.v1.LogLine;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.store.v1.NodeFacts;
import io.vertx.core.Future;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Performs each {@code ContainerAction} as calls to the engine.
 */
final class ContainerActionRunner {
  private static final int KEPT_LINE_LENGTH = 1_000;

  private final TaskRunnerContext node;
  private final ContainerEngine engine;

  ContainerActionRunner(TaskRunnerContext node) {
    this.node = node;
    this.engine = node.engine();
  }

  /**
   * Inspects by container id if known, which still works if someone renames the container.
   */
  Future<Optional<ObservedContainer>> look(ContainerPlan blueprint, TaskCheckpoint memory) {
    String knownId = memory.getStatus().getContainerId();
    return engine.inspect(
        knownId.isEmpty() ? blueprint.name() : knownId,
        TaskStateMachine.watchesSockets(
            memory, blueprint.task().getDesired(), blueprint.template()));
  }

  Future<Void> create(ContainerPlan blueprint, String image, int attempt) {
    NodeFacts facts = node.watch().info().orElse(NodeFacts.getDefaultInstance());
    ContainerPlan labelled = TaskFiles.labelled(blueprint, facts);
    return confirmed(
            Future.all(
                    node.networks().ensure(blueprint),
                    new BindSourceChecker(engine).require(blueprint.template()),
                    node.files().write(node.context(), blueprint, facts))
                .compose(ready -> withRoom(() -> engine.create(labelled, image, attempt))))
        .onSuccess(
            made -> {
              if (attempt > 1) node.restarts().increment();
              // Refresh the inventory, since the next deploy is checked against the new volumes.
              if (blueprint.template().getTask().getMountsList().stream()
                  .anyMatch(mount -> mount.getType() == MOUNT_TYPE_VOLUME)) node.watch().survey();
            });
  }

  Future<Void> start(ContainerPlan blueprint, ObservedContainer container) {
    // Write the files again: a reboot since the create erases secrets, and the engine might create
    // folders in their place.
    NodeFacts facts = node.watch().info().orElse(NodeFacts.getDefaultInstance());
    return confirmed(
        node.files()
            .write(node.context(), blueprint, facts)
            .compose(written -> engine.start(blueprint, container)));
  }

  Future<Void> signal(ContainerPlan blueprint, ObservedContainer container) {
    return confirmed(engine.signal(container.id(), blueprint.template().getTask().getStopSignal()));
  }

  Future<Void> remove(ContainerPlan blueprint, ObservedContainer container) {
    return keepLog(blueprint.task().getId(), container)
        .compose(kept -> confirmed(engine.remove(container.id())));
  }

  /**
   * If the output cannot be read, as with some log drivers, the details have no lines.
   */
  Future<ExitDetails> examine(ObservedContainer container) {
    return LogTail.last(engine, container.id(), ExitDetails.LINES)
        .map(lines -> lines.stream().map(ContainerActionRunner::shortened).toList())
        .compose(lines -> node.watch().engineStart().map(start -> new ExitDetails(lines, start)));
  }

  /**
   * Archives the container's log. A running container is killed first, so the log is complete.
   */
  private Future<Void> keepLog(String taskId, ObservedContainer container) {
    if (container.state() == ObservedContainer.State.CREATED || node.logs().holds(container))
      return Future.succeededFuture();
    Future<Void> ended =
        container.runs() ? engine.signal(container.id(), "SIGKILL") : Future.succeededFuture();
    return ended
        // Ignore a failed kill: the removal is forced, and reports any error.
        .otherwiseEmpty()
        .compose(killed -> LogTail.toKeep(engine, container.id()))
        .compose(lines -> node.logs().keep(taskId, container, lines));
  }

  /**
   * Retries a call that ran out of disk space, for as long as unused images can be removed.
   */
  private Future<Void> withRoom(Supplier<Future<Void>> call) {
    return call.get()
        .recover(
            failure ->
                EngineError.lacksSpace(EngineException.refusal(failure).message())
                    ? node.images()
                        .makeRoom()
                        .compose(made -> made ? withRoom(call) : Future.failedFuture(failure))
                    : Future.failedFuture(failure));
  }

  /**
   * An engine that is shutting down refuses all kinds of calls, so a refusal counts only if the engine still answers afterwards.
   */
  private Future<Void> confirmed(Future<Void> call) {
    return call.recover(
        failure ->
            EngineException.refusal(failure).kind() == EngineError.Kind.REFUSED
                ? engine.info().compose(up -> Future.failedFuture(failure))
                : Future.failedFuture(failure));
  }

  private static LogLine shortened(LogLine line) {
    String text = line.getText();
    if (text.codePointCount(0, text.length()) <= KEPT_LINE_LENGTH) return line;
    return line.toBuilder()
        .setText(text.substring(0, text.offsetByCodePoints(0, KEPT_LINE_LENGTH)) + "…")
        .build();
  }
}
