package dev.muster.cli.server;

import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "up",
    description = {
      "Found a cluster in $MUSTER_HOME, or resume that home's role.",
      "Runs a manager's four services, or a worker's agent, in the foreground. Containers outlive it."
    },
    footer = {"  muster up", "  DOCKER_HOST=unix:///run/docker.sock muster up --name web1"})
class UpCommand extends BaseServerCommand {
  @Mixin final NodeRoleSupervisor.Options options = new NodeRoleSupervisor.Options();

  UpCommand() {
    super(7380);
  }

  @Override
  void acquireLocks(ServerHome home) throws IOException {
    // A mistake in the option must show before a cluster is founded or joined.
    var unused = options.agent.credentialHelpers.helpers(environment);
    home.lockForWriting("gateway");
    home.lockForWriting("agent");
  }

  @Override
  String start(ServerProcess server, ServerHome home) throws IOException, InterruptedException {
    String ready = new NodeRoleSupervisor(server, home, environment, options).start();
    environment.homes().switchToLocal(environment::printErr);
    return ready;
  }
}
