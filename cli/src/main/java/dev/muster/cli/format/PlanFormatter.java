package dev.muster.cli.format;

import static dev.muster.cli.format.TerminalEscaper.escapeSingleLine;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.muster.api.v1.Plan;
import dev.muster.api.v1.PlannedTask;
import dev.muster.api.v1.ServiceChange;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.TaskAction;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;

/** Formats the output of {@code muster plan}: what a deploy would do to each service. */
public final class PlanFormatter {
  private PlanFormatter() {}

  public static String of(Plan plan) {
    var text = new StringJoiner("\n");
    Map<String, List<PlannedTask>> tasks =
        plan.getTasksList().stream().collect(groupingBy(PlannedTask::getService));
    Map<String, List<ServiceProblem>> problems =
        plan.getProblemsList().stream().collect(groupingBy(ServiceProblem::getService));
    for (ServiceChange change : plan.getChangesList()) {
      List<String> lines = new ArrayList<>(change.getDetailsList());
      tasks.getOrDefault(change.getService(), List.of()).stream()
          .collect(groupingBy(PlannedTask::getAction, TreeMap::new, toList()))
          .forEach((action, group) -> lines.add(tasks(action, group)));
      problems
          .getOrDefault(change.getService(), List.of())
          .forEach(problem -> lines.add(problem(problem)));
      plan.getSchedulesList().stream()
          .filter(schedule -> schedule.getService().equals(change.getService()))
          .flatMap(ScheduleFormatter::planned)
          .forEach(lines::add);
      text.add(escapeSingleLine(change.getService() + ": " + heading(change)));
      lines.forEach(line -> text.add("  " + escapeSingleLine(line)));
    }
    ChangeFormatter.openPorts(plan.getOpenPortsList()).ifPresent(text::add);
    return text.toString();
  }

  private static String heading(ServiceChange change) {
    return switch (change.getKind()) {
      case CHANGE_KIND_UNCHANGED -> "unchanged";
      case CHANGE_KIND_CREATED -> "would be created";
      case CHANGE_KIND_STOPPED -> "would be stopped";
      case CHANGE_KIND_STARTED -> "would be started";
      case CHANGE_KIND_REMOVED -> "would be pruned";
      case CHANGE_KIND_UPDATED, CHANGE_KIND_UNSPECIFIED, UNRECOGNIZED ->
          change.getRestarts()
              ? "would be updated, replacing its tasks"
              : "would be updated, restarting nothing";
    };
  }

  /** As in "create 3 tasks: 2 on web1, 1 on web2". */
  private static String tasks(TaskAction action, List<PlannedTask> group) {
    var perNode = new StringJoiner(", ");
    group.stream()
        .collect(groupingBy(PlannedTask::getNode, TreeMap::new, counting()))
        .forEach(
            (node, count) ->
                perNode.add(count + (node.isEmpty() ? " with no node" : " on " + node)));
    String noun = group.size() == 1 ? "task" : "tasks";
    return "%s %s %s: %s".formatted(HumanFormat.of(action), group.size(), noun, perNode);
  }

  private static String problem(ServiceProblem found) {
    boolean aboutImage = found.getRevision() == 0;
    String image = aboutImage ? found.getImage() + ": " : "";
    return image + found.getSummary() + ": " + found.getProblem().getMessage();
  }
}
