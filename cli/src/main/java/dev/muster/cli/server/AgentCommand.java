package dev.muster.cli.server;

import dev.muster.agent.session.NodeRoleUpdate;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.GatewayListFile;
import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "agent",
    description = {
      "Run this host's agent alone, for the gateway of $MUSTER_HOME.",
      "It uses the engine at $DOCKER_HOST. Containers outlive it."
    },
    footer = {"  muster agent --name web1"})
final class AgentCommand extends ServerCommand {
  private static final Logger LOG = LoggerFactory.getLogger(AgentCommand.class);

  @Mixin private final AgentOptions agent = new AgentOptions();

  @Mixin private final AdvertiseOption advertise = new AdvertiseOption();

  AgentCommand(CommandEnvironment environment) {
    super(environment, 7383);
  }

  @Override
  void acquireLocks(ServerHome home) throws IOException {
    home.lock("agent");
  }

  @Override
  String start(ServerProcess server, ServerHome home) throws IOException, InterruptedException {
    AgentOptions.Started started =
        agent.start(
            server,
            home,
            environment,
            advertise,
            update ->
                server
                    .vertx()
                    .executeBlocking(() -> handleRoleUpdate(home, update))
                    .onFailure(
                        cause ->
                            LOG.warn(
                                "The list of gateways cannot be saved: {}", cause.toString())));
    started.awaitConnection();
    return "agent of node " + started.name();
  }

  private static NodeRoleUpdate handleRoleUpdate(ServerHome home, NodeRoleUpdate update)
      throws IOException {
    GatewayListFile.update(home.folder(), update.nodeRole().getGatewaysList());
    if (update.nodeRole().getManager() == home.isWorker())
      LOG.warn(
          "This node is to be a {}. Stop its services, and run `muster up` once to change its role",
          update);
    return update;
  }
}
