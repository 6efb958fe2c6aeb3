package dev.muster.cli.change;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "deploy",
    description = {
      "Deploy a stack, and wait until it runs and is healthy.",
      "The stack is accepted whole or not at all. Services that have not changed are left alone."
    },
    footer = {
      "  muster deploy -f compose.yaml shop",
      "  muster deploy -f compose.yaml -f production.yaml --prune shop",
      "  muster deploy -f compose.yaml --wait-for-image --timeout 30m shop"
    })
final class DeployCommand extends BaseChangeCommand {
  @Mixin private final DeployOptions options = new DeployOptions();

  @Override
  protected ChangeResponse change() {
    return submit(ApiRoute.DEPLOY, options.request(environment, this::warn));
  }
}
