package dev.muster.cli.query;

import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Task;
import dev.muster.api.v1.TaskState;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.TaskStates;
import java.time.Instant;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "ps",
    description = "List tasks, as their engines last reported them.",
    footer = {"  muster ps shop", "  muster ps --all shop_web"})
final class PsCommand extends BaseTargetCommand {
  @Option(
      names = {"-a", "--all"},
      description = "Also list tasks that were stopped and replaced.")
  private boolean all;

  @Override
  protected void execute() {
    var request = ListTasksRequest.newBuilder().setTarget(target).setAll(all).build();
    var response =
        gateway().call(ApiRoute.LIST_TASKS, request, ListTasksResponse.getDefaultInstance());
    print(response, this::table);
  }

  private String table(ListTasksResponse response) {
    Instant now = environment.now();
    return new TextTable<>(response.getTasksList())
        .column("TASK", Task::getName)
        .column("NODE", Task::getNode)
        .column("REVISION", Task::getRevision)
        .column("STATE", task -> state(task, now))
        .column("FOR", it -> it.hasStateTime() ? HumanFormat.since(it.getStateTime(), now) : "")
        .column("ATTEMPTS", Task::getAttempts)
        .column("PORTS", task -> HumanFormat.ports(task.getPortsList()))
        .column("REASON", Task::getReason)
        .toString();
  }

  private static String state(Task task, Instant now) {
    String word = TaskStates.displayName(task.getState());
    if (task.getState() == TaskState.TASK_STATE_STOPPING && task.hasKillTime()) {
      return word + " (" + HumanFormat.until(task.getKillTime(), now) + " left)";
    }
    if (task.getState() == TaskState.TASK_STATE_PULLING && task.getPull().getTotalBytes() > 0) {
      return word + " (" + HumanFormat.pull(task.getPull()) + ")";
    }
    if (task.getState() == TaskState.TASK_STATE_WAITING && task.getProblem().hasNextAttemptTime()) {
      String left = HumanFormat.until(task.getProblem().getNextAttemptTime(), now);
      return word + " (next attempt in " + left + ")";
    }
    return word;
  }
}
