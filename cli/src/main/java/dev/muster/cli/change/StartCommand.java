package dev.muster.cli.change;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.StartRequest;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "start",
    description = "Start a stopped stack or service, after what it depends on.",
    footer = {"  muster start shop", "  muster start shop_web"})
final class StartCommand extends BaseChangeCommand {
  @Parameters(
      paramLabel = "NAME",
      converter = NonBlank.class,
      description = "A service's whole name, or a stack's name.")
  private String name = "";

  @Override
  protected ChangeResponse change() {
    return submit(ApiRoute.START, StartRequest.newBuilder().setTarget(name).build());
  }
}
