package dev.muster.model.command;

import static dev.muster.model.change.EventBuilders.taskEvent;

import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.FileCopy;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.access.ScopeGuard;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.TaskView;
import dev.muster.rules.AgentProtocol;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Validates the request for an exec or a copy, and selects the task to serve it. */
public final class ExecTaskSelector {
  private static final int MAX_PATH_LENGTH = 4096;

  private ExecTaskSelector() {}

  /**
   * Validates the stream's first request. Errors quote no argument and no variable's value, since
   * those may be secrets.
   */
  public static ExecStart validate(ExecRequest first) {
    ExecStart start = validateCommand(first);
    if (start.getHangUp() && !start.getTty()) throw ApiException.invalid("hangUp needs tty");
    if (start.getCommandCount() == 0) throw ApiException.invalid("the command is empty");
    if (start.getReadOnly()) throw ApiException.invalid("only a new task can be made read-only");
    return start;
  }

  /** Like {@link #validate}, for a new task, which without a command runs its service's. */
  public static ExecStart validateForRun(ExecRequest first) {
    ExecStart start = validateCommand(first);
    if (start.getHangUp())
      throw ApiException.invalid("only Exec takes hangUp; a new task always ends with its call");
    return start;
  }

  private static ExecStart validateCommand(ExecRequest first) {
    ExecStart start = first.getStart();
    if (!first.hasStart()) throw ApiException.invalid("the first request must be a start");
    if (start.getTarget().isEmpty()) throw ApiException.invalid("the target is empty");
    if (start.hasCopy()) throw ApiException.invalid("only CopyFiles takes a copy");
    if (start.getCommandCount() > 0 && start.getCommand(0).isEmpty())
      throw ApiException.invalid("the command is empty");
    if (start.hasSize() && !start.getTty()) throw ApiException.invalid("a size needs tty");
    if (!start.getWorkingDir().isEmpty() && !start.getWorkingDir().startsWith("/"))
      throw ApiException.invalid(
          "the working directory '" + start.getWorkingDir() + "' is not an absolute path");
    if (start.getEnvironmentMap().keySet().stream()
        .anyMatch(name -> name.isEmpty() || name.contains("=")))
      throw ApiException.invalid("a variable's name is empty or holds '='");
    return start;
  }

  /** Like {@link #validate}, for a copy. The result takes input if the copy goes to the task. */
  public static ExecStart validateCopy(ExecRequest first) {
    ExecStart start = first.getStart();
    FileCopy copy = start.getCopy();
    if (!start.hasCopy())
      throw ApiException.invalid("the first request must be a start with a copy");
    if (start.getTarget().isEmpty()) throw ApiException.invalid("the target is empty");
    if (start.toBuilder().clearTarget().clearCopy().build().getSerializedSize() > 0)
      throw ApiException.invalid("a start with a copy takes nothing else but the target");
    if (copy.getPath().isEmpty() || copy.getPath().contains("\0"))
      throw ApiException.invalid("the path is empty, or holds a NUL character");
    if (copy.getPath().length() > MAX_PATH_LENGTH)
      throw ApiException.invalid("the path is longer than " + MAX_PATH_LENGTH + " characters");
    if (copy.getToTask() && copy.getFollowLink())
      throw ApiException.invalid("followLink is only for a copy from a task");
    return start.toBuilder().setStdin(copy.getToTask()).build();
  }

  /**
   * Selects the task, and records the event that must be committed before the command runs.
   *
   * @param reachable tells whether the node with a given id can be reached
   */
  public static TaskView selectAndRecord(
      Proposal proposal, CallerScope caller, ExecStart start, Predicate<String> reachable) {
    ClusterView view = proposal.view();
    TaskView task = select(caller, start.getTarget(), reachable);
    ScopeGuard.checkExec(caller, task);
    if (start.getHangUp()
        && view.hasNode(task.nodeId(), node -> node.lacks(AgentProtocol.Feature.TERMINAL_HANG_UP)))
      throw ApiException.refused(
          "the agent of %s must be upgraded to end a shell with its terminal; `muster exec` works"
              .formatted(view.nodeName(task.nodeId())));
    if (!start.hasCopy()) {
      proposal.record(taskEvent(view, task.record(), "exec", "asked to run a command"));
      return task;
    }
    if (view.hasNode(task.nodeId(), node -> node.lacks(AgentProtocol.Feature.FILE_COPIES)))
      throw ApiException.refused(
          "the agent of " + view.nodeName(task.nodeId()) + " must be upgraded to copy files");
    FileCopy copy = start.getCopy();
    String message = "asked to copy " + (copy.getToTask() ? "to " : "from ") + copy.getPath();
    proposal.record(taskEvent(view, task.record(), "copy", message));
    return task;
  }

  private static TaskView select(
      CallerScope caller, String targetName, Predicate<String> reachable) {
    ClusterView view = caller.view();
    QueryTarget target = QueryTarget.of(caller, targetName);
    if (target.scope() == QueryTarget.Scope.STACK)
      throw ApiException.invalid(
          "'%s' is a stack; name a task, or a service such as %s"
              .formatted(targetName, target.services().get(0).name()));
    List<TaskView> tasks =
        target.tasksOf(view, target.services().get(0)).stream()
            .filter(task -> !(task.isOneOff() || task.isPreStart()) || target.task().isPresent())
            .toList();
    Optional<TaskView> running =
        tasks.stream()
            .filter(task -> task.running() && reachable.test(task.nodeId()))
            .min(Comparator.comparing(TaskView::leaving));
    if (running.isPresent()) return running.get();
    for (TaskView task : tasks) {
      if (task.occupiesNode() && !reachable.test(task.nodeId()))
        throw ApiException.refused(
            "cannot reach %s: its node %s is silent"
                .formatted(task.name(), view.nodeName(task.nodeId())));
    }
    // Allow a named task that has not passed its health check yet, since it most needs debugging.
    TaskView named = target.task().orElse(null);
    if (named != null && !named.finished() && !named.status().getContainerId().isEmpty())
      return named;
    String error =
        named == null ? targetName + " has no running task" : named.name() + " is not running";
    throw ApiException.refused(error + "; see `muster ps " + targetName + "`");
  }
}
