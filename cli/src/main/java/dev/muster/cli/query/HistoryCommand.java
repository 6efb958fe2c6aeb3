package dev.muster.cli.query;

import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_DONE;
import static dev.muster.cli.format.TerminalEscaper.escapeSingleLine;

import dev.muster.api.v1.ListDeploysRequest;
import dev.muster.api.v1.ListDeploysResponse;
import dev.muster.api.v1.StackDeploy;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import java.util.Iterator;
import java.util.StringJoiner;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "history",
    description = "List a stack's deploys: who changed what and when, with the outcome.",
    footer = {"  muster history shop", "  muster history shop --json"})
final class HistoryCommand extends BaseClientCommand {
  @Parameters(paramLabel = "STACK", converter = NonBlank.class, description = "The stack's name.")
  private String stack = "";

  @Override
  protected void execute() {
    var request = ListDeploysRequest.newBuilder().setStack(stack).build();
    print(
        gateway().call(ApiRoute.LIST_DEPLOYS, request, ListDeploysResponse.getDefaultInstance()),
        HistoryCommand::format);
  }

  /** A table, with each deploy's changes and what went wrong indented below its row. */
  private static String format(ListDeploysResponse response) {
    Iterator<String> rows =
        new TextTable<>(response.getDeploysList())
            .column("DEPLOY", StackDeploy::getNumber)
            .column("TIME", deploy -> HumanFormat.time(deploy.getTime()))
            .column("BY", StackDeploy::getActor)
            .column("ACTION", StackDeploy::getAction)
            .column("OUTCOME", deploy -> HumanFormat.of(deploy.getOutcome()))
            .toString()
            .lines()
            .iterator();
    var text = new StringJoiner("\n").add(rows.next());
    for (StackDeploy deploy : response.getDeploysList()) {
      text.add(rows.next());
      Stream.concat(deploy.getChangesList().stream(), deploy.getMessage().lines())
          .forEach(line -> text.add("  " + escapeSingleLine(line)));
      if (deploy.getOutcome() == DEPLOY_OUTCOME_DONE && !deploy.getObstacle().isEmpty())
        text.add("  no rollback can return here: " + escapeSingleLine(deploy.getObstacle()));
    }
    return text.toString();
  }
}
