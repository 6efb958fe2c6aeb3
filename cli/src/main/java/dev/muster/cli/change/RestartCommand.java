package dev.muster.cli.change;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RestartServiceRequest;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "restart",
    description = {
      "Replace a service's tasks, as its update policy says.",
      "It also begins again where Muster had given up."
    },
    footer = {"  muster restart shop_web", "  muster restart --detach shop_web"})
final class RestartCommand extends BaseChangeCommand {
  @Parameters(
      paramLabel = "SERVICE",
      converter = NonBlank.class,
      description = "The service's whole name.")
  private String service = "";

  @Override
  protected ChangeResponse change() {
    var request = RestartServiceRequest.newBuilder().setService(service).build();
    return submit(ApiRoute.RESTART_SERVICE, request);
  }
}
