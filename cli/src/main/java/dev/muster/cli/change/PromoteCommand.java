package dev.muster.cli.change;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.PromoteRequest;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "promote",
    description = "Let a waiting canary's rollout go on to the other replicas.",
    footer = {"  muster promote shop_web", "  muster promote shop"})
final class PromoteCommand extends BaseChangeCommand {
  @Parameters(
      paramLabel = "NAME",
      converter = NonBlank.class,
      description = "A service's whole name, or a stack's name for all its canaries.")
  private String name = "";

  @Override
  protected ChangeResponse change() {
    return submit(ApiRoute.PROMOTE, PromoteRequest.newBuilder().setTarget(name).build());
  }
}
