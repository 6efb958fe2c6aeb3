package dev.muster.agent.session;

import static dev.muster.api.v1.Cause.CAUSE_EXITED;

import dev.muster.agent.engine.ContainerEngine.AttachedStreams;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.ExecSession;
import dev.muster.agent.tasks.TaskRunner;
import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import io.vertx.core.Future;
import io.vertx.core.Promise;

/**
 * A task's own process, as an {@link ExecSession}. The task's runner starts the container and
 * removes it, so the exit code comes from the task's status.
 */
final class AttachedSession implements ExecSession {
  private final TaskRunner task;
  private final AttachedStreams streams;
  private final Promise<Void> started = Promise.promise();
  private final Promise<Integer> ended = Promise.promise();
  private final Future<Integer> exitCode;
  private final Runnable unwatch;

  AttachedSession(TaskRunner task, AttachedStreams streams) {
    this.task = task;
    this.streams = streams;
    // The output of a container that never started may never end.
    exitCode = ended.future().compose(code -> streams.outputEnded().map(code));
    streams.outputEnded().onFailure(ended::tryFail);
    unwatch = task.watch(this::follow);
    follow();
  }

  @Override
  public Future<Integer> exitCode() {
    return exitCode;
  }

  /** Waits for the start, before which an engine cannot resize a terminal. */
  @Override
  public Future<Void> sendInput(ExecInput input) {
    return started.future().compose(done -> streams.input().apply(input));
  }

  @Override
  public void close() {
    unwatch.run();
    started.tryComplete();
    streams.close().run();
  }

  private void follow() {
    if (task.startedContainer().isPresent() || task.isFinished()) started.tryComplete();
    if (!task.isFinished()) return;
    TaskStatus status = task.status();
    TaskStates.exitCode(status)
        .ifPresentOrElse(ended::tryComplete, () -> ended.tryFail(whyNoExitCode(status)));
  }

  private static EngineException whyNoExitCode(TaskStatus status) {
    for (ProblemReport report : status.getProblemReportsList()) {
      Problem problem = report.getProblem();
      if (!problem.getGivenUp()) continue;
      return problem.getCause() == CAUSE_EXITED
          ? EngineException.noAnswer(problem.getMessage())
          : EngineException.refused(problem.getMessage());
    }
    return EngineException.noAnswer("its task was stopped");
  }
}
