package dev.muster.console.pages;

import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.Task;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.Cell;
import dev.muster.console.view.PageUrl;
import java.util.List;

/**
 * The logs of a stack or a service, or of one of its tasks.
 *
 * @param task the task to which they are narrowed; empty for all
 * @param tasks those that can be picked, with the ones that have ended
 */
public record LogsPage(Heading heading, String target, String task, String search, List<Task> tasks)
    implements Page {
  public static final String TASK = "task";
  private static final int MAX_CHOICES = 200;

  static LogsPage read(PageContext context, ClusterReader cluster, String target) {
    var found = cluster.inspect(target);
    var tasks =
        cluster.tasks(
            ListTasksRequest.newBuilder().setTarget(target).setAll(true).setLimit(MAX_CHOICES));
    PageUrl url = context.url();
    return new LogsPage(
        heading(found.get(), "Logs"),
        target,
        url.get(TASK),
        url.get(PageUrl.SEARCH),
        tasks.get().getTasksList());
  }

  /** The heading of a page below a stack, a service or a task. */
  static Heading heading(InspectResponse found, String title) {
    if (found.hasStack()) {
      Cell stack = Cell.link(found.getStack().getName(), PageUrl::stack);
      return new Heading(
          "stacks", Heading.trailTo("stacks").and(stack), title, Cell.of(), Cell.of());
    }
    String service = found.hasTask() ? found.getTask().getService() : found.getService().getName();
    Cell trail = Heading.trailTo(found.getService()).and(Cell.link(service, PageUrl::service));
    return new Heading("services", trail, title, Cell.code(found.getTask().getName()), Cell.of());
  }

  /** The query that asks for these lines. */
  public String query() {
    return PageUrl.of()
        .with("target", task.isEmpty() ? target : task)
        .with("q", search)
        .toString()
        .substring("/?".length());
  }

  public boolean listsTask() {
    return task.isEmpty() || tasks.stream().anyMatch(one -> one.getName().equals(task));
  }
}
