package dev.muster.cli.query;

import dev.muster.api.v1.InspectRequest;
import dev.muster.api.v1.InspectResponse;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.RestJson;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "inspect",
    description = {
      "Show all that is known of a stack, service or task.",
      "The output is JSON: indented, or on one line with --json."
    },
    footer = {
      "  muster inspect shop_web",
      "  muster inspect shop_web --json | jq .service.revisions"
    })
final class InspectCommand extends BaseClientCommand {
  @Parameters(
      paramLabel = "TARGET",
      converter = NonBlank.class,
      description = "A stack, service or task.")
  private String target = "";

  @Override
  protected void execute() {
    var request = InspectRequest.newBuilder().setTarget(target).build();
    var response = gateway().call(ApiRoute.INSPECT, request, InspectResponse.getDefaultInstance());
    print(response, RestJson::printIndented);
  }
}
