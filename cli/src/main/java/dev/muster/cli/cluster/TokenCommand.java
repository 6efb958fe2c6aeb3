package dev.muster.cli.cluster;

import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.api.v1.JoinToken;
import dev.muster.cli.client.ArgumentConverters.Timeout;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "token",
    description = {
      "Print a token with which `muster join` adds a host.",
      "Until it expires, whoever has it can add nodes, and so be given tasks and their secrets."
    },
    footer = {
      "  muster token",
      "  muster token --manager --lifetime 10m",
      "  muster token --rotate"
    })
final class TokenCommand extends BaseClientCommand {
  @Option(
      names = "--lifetime",
      paramLabel = "DURATION",
      converter = Timeout.class,
      description = "How long it can be used (default: 24h; for a manager 15m, and at most 1h).")
  private @Nullable Duration lifetime;

  @Option(names = "--rotate", description = "End all earlier tokens. Nodes that have joined stay.")
  private boolean rotate;

  @Option(
      names = "--manager",
      description =
          "It works once. The host that joins with it becomes a manager, and so gets the keys of the whole cluster.")
  private boolean manager;

  @Override
  protected void execute() {
    var request = CreateJoinTokenRequest.newBuilder().setRotate(rotate).setManager(manager);
    if (lifetime != null) request.setLifetime(ProtoTimes.proto(lifetime));
    var response =
        gateway().call(ApiRoute.CREATE_JOIN_TOKEN, request.build(), JoinToken.getDefaultInstance());
    print(response, JoinToken::getToken);
  }
}
