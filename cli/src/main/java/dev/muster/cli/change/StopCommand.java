package dev.muster.cli.change;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.StopRequest;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "stop",
    description = "Stop a stack or a service, and keep its replica counts, ports and data.",
    footer = {"  muster stop shop", "  muster stop shop_web"})
final class StopCommand extends BaseChangeCommand {
  @Parameters(
      paramLabel = "NAME",
      converter = NonBlank.class,
      description = "A service's whole name, or a stack's name.")
  private String name = "";

  @Override
  protected ChangeResponse change() {
    return submit(ApiRoute.STOP, StopRequest.newBuilder().setTarget(name).build());
  }
}
