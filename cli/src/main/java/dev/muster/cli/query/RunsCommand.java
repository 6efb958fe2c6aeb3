package dev.muster.cli.query;

import dev.muster.api.v1.ListRunsRequest;
import dev.muster.api.v1.ListRunsResponse;
import dev.muster.api.v1.Run;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ProtoTimes;
import java.time.Instant;
import picocli.CommandLine.Command;

@Command(
    name = "runs",
    description = "List the latest runs and how they ended. `muster logs TASK` has their output.",
    footer = {"  muster runs", "  muster runs shop_backup --json"})
final class RunsCommand extends BaseTargetCommand {
  @Override
  protected void execute() {
    var request = ListRunsRequest.newBuilder().setTarget(target).build();
    print(
        gateway().call(ApiRoute.LIST_RUNS, request, ListRunsResponse.getDefaultInstance()),
        this::table);
  }

  private String table(ListRunsResponse response) {
    return new TextTable<>(response.getRunsList())
        .column("TIME", run -> HumanFormat.time(run.getCreateTime()))
        .column("TASK", run -> run.getTask().isEmpty() ? run.getService() : run.getTask())
        .column("BY", run -> HumanFormat.of(run.getTrigger()))
        .column("NODE", Run::getNode)
        .column("STATE", run -> HumanFormat.of(run.getState()))
        .column("TOOK", this::took)
        .column("REASON", Run::getReason)
        .toString();
  }

  private String took(Run run) {
    if (run.getTask().isEmpty()) return "";
    Instant end = run.hasEndTime() ? ProtoTimes.instant(run.getEndTime()) : environment.now();
    return HumanFormat.since(run.getCreateTime(), end);
  }
}
