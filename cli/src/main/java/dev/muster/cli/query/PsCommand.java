package dev.muster.cli.query;

import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Task;
import dev.muster.api.v1.TaskState;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.TaskStates;
import java.time.Instant;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "ps",
    description = "List tasks, as their engines last reported them.",
    footer = {"  muster ps shop", "  muster ps --all shop_web"})
final class PsCommand extends ClientCommand {
  @Parameters(
      arity = "0..1",
      paramLabel = "TARGET",
      converter = ArgumentConverters.Name.class,
      description = "A stack, service or task (default: the whole cluster).")
  private String target = "";

  @Option(
      names = {"-a", "--all"},
      description = "Also list tasks that were stopped and replaced.")
  private boolean all;

  PsCommand(CommandEnvironment environment) {
    super(environment);
  }

  @Override
  protected void run(GatewayClient gateway) {
    var request = ListTasksRequest.newBuilder().setTarget(target).setAll(all).build();
    print(
        gateway.call(ApiRoute.LIST_TASKS, request, ListTasksResponse.getDefaultInstance()),
        this::table);
  }

  private String table(ListTasksResponse response) {
    Instant now = environment.clock().instant();
    var table =
        new TextTable("TASK", "NODE", "REVISION", "STATE", "FOR", "ATTEMPTS", "PORTS", "REASON");
    for (Task task : response.getTasksList()) {
      table.add(
          task.getName(),
          task.getNode(),
          Long.toString(task.getRevision()),
          state(task, now),
          task.hasStateTime() ? HumanFormat.since(task.getStateTime(), now) : "",
          Integer.toString(task.getAttempts()),
          HumanFormat.ports(task.getPortsList()),
          task.getReason());
    }
    return table.toString();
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
      return word
          + " (next attempt in "
          + HumanFormat.until(task.getProblem().getNextAttemptTime(), now)
          + ")";
    }
    return word;
  }
}
