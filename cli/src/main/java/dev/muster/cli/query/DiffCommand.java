package dev.muster.cli.query;

import static dev.muster.cli.format.TerminalEscaper.escapeSingleLine;

import dev.muster.api.v1.DiffDeploysRequest;
import dev.muster.api.v1.DiffDeploysResponse;
import dev.muster.api.v1.ServiceDiff;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.ArgumentConverters.Ordinal;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.rest.ApiRoute;
import java.util.StringJoiner;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "diff",
    description = "Compare a stack as two of its deploys left it.",
    footer = {"  muster diff shop 6 7", "  muster diff shop 6"})
final class DiffCommand extends BaseClientCommand {
  @Parameters(
      index = "0",
      paramLabel = "STACK",
      converter = NonBlank.class,
      description = "The stack's name.")
  private String stack = "";

  @Parameters(
      index = "1",
      paramLabel = "FROM",
      converter = Ordinal.class,
      description = "A deploy that `muster history` lists.")
  private long from;

  @Parameters(
      index = "2",
      arity = "0..1",
      paramLabel = "TO",
      converter = Ordinal.class,
      description = "Another deploy (default: the stack as it is now).")
  private long to;

  @Override
  protected void execute() {
    var request = DiffDeploysRequest.newBuilder().setStack(stack).setFrom(from).setTo(to).build();
    print(
        gateway().call(ApiRoute.DIFF_DEPLOYS, request, DiffDeploysResponse.getDefaultInstance()),
        DiffCommand::format);
  }

  private static String format(DiffDeploysResponse response) {
    var text = new StringJoiner("\n").setEmptyValue("no service differs");
    for (ServiceDiff service : response.getServicesList()) {
      String kind = !service.hasFrom() ? "added" : service.hasTo() ? "changed" : "removed";
      text.add(escapeSingleLine(service.getService() + ": " + kind));
      service.getDetailsList().forEach(detail -> text.add("  " + escapeSingleLine(detail)));
    }
    return text.toString();
  }
}
