package dev.muster.agent.tasks;

import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.ExecSession;
import dev.muster.agent.lifecycle.ContainerHooks;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.store.v1.TaskStatus;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Runs the hook's command that a task's checkpoint names, beside the task's loop, so that the task
 * still reacts to its container and to its assignment meanwhile.
 */
final class HookRunner {
  private static final Duration SAVE_INTERVAL = Duration.ofSeconds(1);

  private final TaskRunnerContext shared;
  private final Consumer<UnaryOperator<TaskCheckpoint>> onEnd;
  private final Runnable onOutput;
  private @Nullable Execution current;

  /**
   * Creates a runner that runs nothing yet.
   *
   * @param onEnd gets what the command's end changes in the checkpoint
   * @param onOutput is called when the archive has more of the command's output
   */
  HookRunner(
      TaskRunnerContext shared, Consumer<UnaryOperator<TaskCheckpoint>> onEnd, Runnable onOutput) {
    this.shared = shared;
    this.onEnd = onEnd;
    this.onOutput = onOutput;
  }

  /** Follows the checkpoint's command, and lets go of any other. */
  void follow(TaskCheckpoint checkpoint) {
    String execId = checkpoint.getHook().getExecId();
    if (current != null && current.execId.equals(execId)) return;
    close();
    if (execId.isEmpty()) return;
    var execution = new Execution(execId, newOutput(checkpoint));
    current = execution;
    execution.connect();
  }

  void logFailure(TaskCheckpoint checkpoint) {
    // A command that the engine refused to prepare has no output yet.
    HookOutput output = current == null ? newOutput(checkpoint) : current.output;
    output.addNotice(checkpoint.getHook().getFailure().getMessage());
    var unused = output.save();
  }

  List<String> lastLines() {
    return current == null ? List.of() : current.output.lastLines();
  }

  /** Leaves the command running, since an engine cannot end one. */
  void close() {
    if (current != null) current.close();
    current = null;
  }

  private HookOutput newOutput(TaskCheckpoint checkpoint) {
    TaskStatus status = checkpoint.getStatus();
    String part = UUID.randomUUID().toString();
    return new HookOutput(
        ContainerHooks.stepName(checkpoint),
        lines ->
            shared
                .logs()
                .saveHook(status.getTaskId(), status.getAttempts(), part, lines)
                .onSuccess(saved -> onOutput.run()));
  }

  private final class Execution {
    private final String execId;
    private final HookOutput output;
    private final long timer;
    private @Nullable ExecSession session;
    private boolean disconnected;
    private boolean closed;

    Execution(String execId, HookOutput output) {
      this.execId = execId;
      this.output = output;
      timer = shared.context().owner().setPeriodic(SAVE_INTERVAL.toMillis(), fired -> tick());
    }

    private void tick() {
      var unused = output.save();
      if (disconnected) connect();
    }

    /** The command's id must be on the disk first, or a restarted agent would start a second. */
    void connect() {
      disconnected = false;
      shared.journal().whenWritten().onComplete(written -> open());
    }

    private void open() {
      if (closed) return;
      if (session != null) session.close();
      session =
          shared
              .engine()
              .runHook(
                  execId,
                  response -> {
                    output.add(response);
                    return Future.succeededFuture();
                  });
      session
          .exitCode()
          .onSuccess(code -> end(task -> ContainerHooks.onExit(task, code, output.lastLines())))
          .onFailure(cause -> onError(EngineException.toEngineError(cause)));
    }

    private void onError(EngineError error) {
      if (error.kind() == EngineError.Kind.NO_ANSWER) disconnected = true;
      else end(task -> ContainerHooks.onFailure(task, error.message(), output.lastLines()));
    }

    private void end(UnaryOperator<TaskCheckpoint> result) {
      output.endLines();
      output
          .save()
          .onComplete(
              saved -> {
                if (!closed)
                  onEnd.accept(
                      task ->
                          task.getHook().getExecId().equals(execId) ? result.apply(task) : task);
              });
    }

    void close() {
      closed = true;
      shared.context().owner().cancelTimer(timer);
      if (session != null) session.close();
      output.endLines();
      var unused = output.save();
    }
  }
}
