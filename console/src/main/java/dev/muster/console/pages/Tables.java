package dev.muster.console.pages;

import dev.muster.api.v1.Event;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.StackSummary;
import dev.muster.api.v1.Task;
import dev.muster.console.view.Address;
import dev.muster.console.view.Cell;
import dev.muster.console.view.Status;
import dev.muster.console.view.Table;
import dev.muster.console.view.Tone;
import dev.muster.console.view.Words;
import dev.muster.rest.ApiRoute;
import java.util.List;

/** The tables that several pages share. */
final class Tables {
  private static final int MAX_INLINE_LENGTH = 48;
  private static final int MAX_MARKS = 8;

  private Tables() {}

  static Table stacks(List<StackSummary> stacks) {
    return Table.of(stacks, StackSummary::getName)
        .column("Stack", stack -> Cell.link(stack.getName(), Address::stack))
        .column("Health", stack -> Cell.of(Status.of(stack.getHealth())).note(stack.getReason()))
        .column("Services", Tables::serviceMarks)
        .column("Replicas", stack -> Cell.text(stack.getRunning() + "/" + stack.getWanted()))
        .build();
  }

  static Table services(Visit visit, List<Service> services) {
    return Table.of(services, Service::getName)
        .column("Service", service -> Cell.link(service.getName(), Address::service))
        .column(
            "Health", service -> Cell.of(Status.of(service.getHealth())).note(service.getReason()))
        .column("Replicas", service -> Cell.text(Words.replicas(service)))
        .column("Image", service -> images(service))
        .column("Ports", service -> Cell.chips(Words.ports(service.getPortsList())))
        .column("", service -> visit.logsButton(Address.logs(service.getName())))
        .build();
  }

  static Table tasks(Visit visit, List<Task> tasks) {
    return Table.of(tasks, Task::getId)
        .column(
            "Task",
            task ->
                Cell.of(
                    new Cell.Link(
                        Words.task(task.getName()), Address.service(task.getService()), "")))
        .column("State", task -> Cell.of(Status.of(task)).note(task.getReason()))
        .column("Since", task -> Cell.time(task.getStateTime()))
        .column("Node", task -> Cell.link(task.getNode(), Address::node))
        .column("Revision", task -> Cell.text(task.getRevision()))
        .column("Attempts", task -> Cell.text(task.getAttempts()))
        .column("", task -> taskButtons(visit, task))
        .build();
  }

  static Table events(List<Event> events) {
    return Table.of(events, Event::getId)
        .column("When", event -> Cell.time(event.getTime()))
        .column("Subject", Tables::subject)
        .column("What", Tables::what)
        .column("Node", event -> Cell.link(event.getNode(), Address::node))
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
            new Cell.Marks(stack.getServicesList().stream().limit(shown).map(Status::of).toList()));
    int more = stack.getServicesCount() - shown;
    return more == 0 ? marks : marks.and(Cell.text("+" + more));
  }

  private static Cell taskButtons(Visit visit, Task task) {
    Cell logs =
        visit.logsButton(Address.logs(task.getService()).with(LogsPage.TASK, task.getName()));
    return ShellPage.hasContainer(task)
        ? visit.button("Shell", ApiRoute.EXEC, Address.shell(task.getName())).and(logs)
        : logs;
  }

  private static Cell what(Event event) {
    Cell action =
        event.getAction().equals("problem")
            ? Cell.of(new Status(Tone.WARN, "problem"))
            : Cell.text(Words.capitalized(Words.of(event.getKind())) + " " + event.getAction());
    Cell what = action.and(Cell.code(event.getPort()));
    String message = event.getMessage();
    return message.isEmpty() || message.length() > MAX_INLINE_LENGTH
        ? what.note(message)
        : what.and(Cell.of(new Cell.Text(message, "muted")));
  }

  private static Cell subject(Event event) {
    if (event.getService().isEmpty()) return Cell.link(event.getStack(), Address::stack);
    // A task's name ends in its id, which the slot makes needless here.
    String name =
        event.getTask().isEmpty()
            ? event.getService()
            : event.getTask().replaceAll("\\.[^.]*$", "");
    return Cell.of(new Cell.Link(name, Address.service(event.getService()), ""));
  }
}
