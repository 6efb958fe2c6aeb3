package dev.muster.console.pages;

import static dev.muster.api.v1.EventKind.EVENT_KIND_REAPER;

import dev.muster.api.v1.Event;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.StackSummary;
import dev.muster.api.v1.Task;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;
import dev.muster.console.view.StatusBadge;
import dev.muster.console.view.Table;
import dev.muster.console.view.Tone;
import dev.muster.rest.ApiRoute;
import java.util.List;

/** The tables that several pages share. */
final class SharedTables {
  private static final int MAX_INLINE_LENGTH = 48;
  private static final int MAX_MARKS = 8;

  private SharedTables() {}

  static Table stacks(List<StackSummary> stacks) {
    return Table.of(stacks, StackSummary::getName)
        .column("Stack", stack -> Cell.link(stack.getName(), PageUrl::stack))
        .column(
            "Health", stack -> Cell.of(StatusBadge.of(stack.getHealth())).note(stack.getReason()))
        .column("Services", SharedTables::serviceMarks)
        .column("Replicas", stack -> Cell.text(stack.getRunning() + "/" + stack.getWanted()))
        .build();
  }

  static Table services(PageContext context, List<Service> services) {
    return Table.of(services, Service::getName)
        .column("Service", service -> Cell.link(service.getName(), PageUrl::service))
        .column(
            "Health",
            service -> Cell.of(StatusBadge.of(service.getHealth())).note(service.getReason()))
        .column("Replicas", service -> Cell.text(DisplayText.replicas(service)))
        .column("Image", service -> images(service))
        .column("Ports", service -> Cell.chips(DisplayText.ports(service.getPortsList())))
        .column("", service -> context.logsButton(PageUrl.logs(service.getName())))
        .build();
  }

  static Table tasks(PageContext context, List<Task> tasks) {
    return Table.of(tasks, Task::getId)
        .column(
            "Task",
            task ->
                Cell.of(
                    new Cell.Link(
                        DisplayText.task(task.getName()), PageUrl.service(task.getService()), "")))
        .column("State", task -> Cell.of(StatusBadge.of(task)).note(task.getReason()))
        .column("Since", task -> Cell.time(task.getStateTime()))
        .column("Node", task -> Cell.link(task.getNode(), PageUrl::node))
        .column("Revision", task -> Cell.text(task.getRevision()))
        .column("Attempts", task -> Cell.text(task.getAttempts()))
        .column("", task -> taskButtons(context, task))
        .build();
  }

  static Table events(List<Event> events) {
    return Table.of(events, Event::getId)
        .column("When", event -> Cell.time(event.getTime()))
        .column("Subject", SharedTables::subject)
        .column("What", SharedTables::what)
        .column("Node", event -> Cell.link(event.getNode(), PageUrl::node))
        .column("Who", event -> Cell.chips(event.getActor().lines().toList()))
        .build();
  }

  static Cell images(Service service) {
    return service.getRunningImagesList().stream()
        .map(Cell::code)
        .reduce(Cell::and)
        .orElse(Cell.code(service.getSpec().getTemplate().getImage()));
  }

  private static Cell serviceMarks(StackSummary stack) {
    int shown = Math.min(stack.getServicesCount(), MAX_MARKS);
    Cell marks =
        Cell.of(
            new Cell.Marks(
                stack.getServicesList().stream().limit(shown).map(StatusBadge::of).toList()));
    int more = stack.getServicesCount() - shown;
    return more == 0 ? marks : marks.and(Cell.text("+" + more));
  }

  private static Cell taskButtons(PageContext context, Task task) {
    Cell logs =
        context.logsButton(PageUrl.logs(task.getService()).with(LogsPage.TASK, task.getName()));
    return ShellPage.hasContainer(task)
        ? context.button("Shell", ApiRoute.EXEC, PageUrl.shell(task.getName())).and(logs)
        : logs;
  }

  private static Cell what(Event event) {
    String words = event.getAction().replace('-', ' ');
    String text =
        event.getKind() == EVENT_KIND_REAPER
            ? "Clean-up: " + words
            : DisplayText.capitalized(DisplayText.of(event.getKind())) + " " + words;
    Cell action =
        switch (event.getAction()) {
          case "problem" -> Cell.of(new StatusBadge(Tone.WARN, "problem"));
          case "failed", "down", "lost", "manager-unreachable" ->
              Cell.of(new StatusBadge(Tone.BAD, text));
          default -> Cell.text(text);
        };
    Cell what = action.and(Cell.code(event.getPort()));
    String message = event.getMessage();
    return message.isEmpty() || message.length() > MAX_INLINE_LENGTH
        ? what.note(message)
        : what.and(Cell.of(new Cell.Text(message, "muted")));
  }

  private static Cell subject(Event event) {
    if (event.getService().isEmpty()) return Cell.link(event.getStack(), PageUrl::stack);
    // A task's name ends in its id, which the slot makes needless here.
    String name =
        event.getTask().isEmpty()
            ? event.getService()
            : event.getTask().replaceAll("\\.[^.]*$", "");
    return Cell.of(new Cell.Link(name, PageUrl.service(event.getService()), ""));
  }
}
