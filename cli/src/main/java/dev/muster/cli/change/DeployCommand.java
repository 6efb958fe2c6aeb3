package dev.muster.cli.change;

import static dev.muster.cli.CommandException.failure;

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
      "  muster deploy -f compose.yaml --build shop",
      "  muster deploy -f compose.yaml -f production.yaml --prune shop",
      "  muster deploy -f compose.yaml --wait-for-image --timeout 30m shop"
    })
final class DeployCommand extends BaseChangeCommand {
  /** One to learn what to build, one what to send, one to deploy, and one for a node that fails. */
  private static final int MAX_ROUNDS = 4;

  @Mixin private final DeployOptions options = new DeployOptions();

  @Override
  protected ChangeResponse change() {
    DeployOptions.Prepared deploy = options.prepare(environment, this::warn);
    deploy.images().buildPreferred();
    for (int round = 1; ; round++) {
      ChangeResponse response = deploy.send(request -> submit(ApiRoute.DEPLOY, request));
      if (response.getWantedImagesCount() == 0) return response;
      if (round == MAX_ROUNDS)
        throw failure(
            "nothing was deployed, because the nodes keep losing the image of "
                + String.join(", ", response.getWantedImagesList()));
      deploy.images().provide(response.getWantedImagesList());
    }
  }
}
