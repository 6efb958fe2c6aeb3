package dev.muster.console.pages;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;

import dev.muster.api.v1.Task;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterReader;
import dev.muster.rest.ApiRoute;

/** A terminal in a task. Opening the page runs nothing: the user connects with a button. */
public record ShellPage(Heading heading, String target) implements Page {
  static ShellPage read(PageContext context, ClusterReader cluster, String target) {
    if (!context.may(ApiRoute.EXEC))
      throw new CallException(
          CallException.Kind.DENIED, "a read-only credential may not open a shell");
    return new ShellPage(LogsPage.heading(cluster.inspect(target).get(), "Shell"), target);
  }

  static boolean hasContainer(Task task) {
    return !task.getContainerId().isEmpty()
        && (task.getState() == TASK_STATE_RUNNING || task.getState() == TASK_STATE_STARTING);
  }
}
