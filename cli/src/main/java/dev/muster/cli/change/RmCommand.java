package dev.muster.cli.change;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RemoveServiceRequest;
import dev.muster.api.v1.RemoveStackRequest;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "rm",
    description = {
      "Remove a stack, or one service.",
      "Waits until its containers are gone and its names and ports are free. Volumes are kept."
    },
    footer = {"  muster rm shop", "  muster rm --service shop_worker"})
final class RmCommand extends BaseChangeCommand {
  @Parameters(paramLabel = "NAME", converter = NonBlank.class, description = "The stack's name.")
  private String name = "";

  @Option(names = "--service", description = "NAME is a service's whole name.")
  private boolean service;

  @Override
  protected ChangeResponse change() {
    return service
        ? submit(
            ApiRoute.REMOVE_SERVICE, RemoveServiceRequest.newBuilder().setService(name).build())
        : submit(ApiRoute.REMOVE_STACK, RemoveStackRequest.newBuilder().setStack(name).build());
  }
}
