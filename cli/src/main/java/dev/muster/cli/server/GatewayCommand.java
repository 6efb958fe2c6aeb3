package dev.muster.cli.server;

import dev.muster.cli.CommandEnvironment;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "gateway",
    description = {
      "Run the gateway alone, with the ledger and Hazelcast.",
      "Founds a cluster in $MUSTER_HOME if there is none."
    },
    footer = {"  muster gateway --advertise 192.0.2.10"})
final class GatewayCommand extends ServerCommand {
  @Mixin private final GatewayOptions gateway = new GatewayOptions();

  @Mixin private final AdvertiseOption advertise = new AdvertiseOption();

  GatewayCommand(CommandEnvironment environment) {
    super(environment, 7380);
  }

  @Override
  void acquireLocks(ServerHome home) throws IOException {
    home.lock("gateway");
  }

  @Override
  String start(ServerProcess server, ServerHome home) throws IOException {
    return "gateway, API at "
        + gateway.start(server, home, environment, advertise.givenOrSaved(home)).url();
  }
}
