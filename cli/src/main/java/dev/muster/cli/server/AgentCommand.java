package dev.muster.cli.server;

import dev.muster.agent.Agent;
import dev.muster.agent.AgentConfig;
import dev.muster.agent.session.NodeRoleUpdate;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.cli.server.BaseServerCommand.AdvertiseOption;
import dev.muster.cli.server.ServerOptionConverters.IngressPath;
import dev.muster.cli.server.ServerOptionConverters.NodeName;
import dev.muster.cli.server.ServerOptionConverters.PositiveDuration;
import dev.muster.dockerapi.NodeSocketServer;
import dev.muster.rules.DockerSocketPaths;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "agent",
    description = {
      "Run this host's agent alone, for the gateway of $MUSTER_HOME.",
      "It uses the engine at $DOCKER_HOST. Containers outlive it."
    },
    footer = {"  muster agent --name web1"})
final class AgentCommand extends BaseServerCommand {
  private static final Logger LOG = LoggerFactory.getLogger(AgentCommand.class);

  @Mixin private final Options agent = new Options();

  @Mixin private final AdvertiseOption advertise = new AdvertiseOption();

  AgentCommand() {
    super(7383);
  }

  @Override
  void acquireLocks(ServerHome home) throws IOException {
    home.lockForWriting("agent");
  }

  @Override
  String start(ServerProcess server, ServerHome home) throws IOException, InterruptedException {
    Consumer<NodeRoleUpdate> onRoleUpdate =
        update ->
            server
                .vertx()
                .executeBlocking(() -> handleRoleUpdate(home, update))
                .onFailure(
                    cause ->
                        LOG.warn("The list of gateways cannot be saved: {}", cause.toString()));
    Options.Started started = agent.start(server, home, environment, advertise, onRoleUpdate);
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

  /** The agent's options, which "up" and "join" take too, and the code that starts it. */
  static final class Options {
    @Option(
        names = "--name",
        order = 1,
        paramLabel = "NAME",
        converter = NodeName.class,
        description = "This node's name; by default the host's. It is remembered.")
    private @Nullable String name;

    @Option(
        names = "--pull-budget",
        order = 20,
        paramLabel = "TIME",
        defaultValue = "30m",
        converter = PositiveDuration.class,
        description = "How long an image that is not found or refused is tried for.")
    private Duration pullBudget = Duration.ZERO;

    @Option(
        names = "--pull-stall-timeout",
        order = 21,
        paramLabel = "TIME",
        defaultValue = "2m",
        converter = PositiveDuration.class,
        description = "How long a pull may make no progress.")
    private Duration pullStallTimeout = Duration.ZERO;

    @Option(
        names = "--ingress",
        order = 22,
        paramLabel = "PATH",
        converter = IngressPath.class,
        description = "What carries published ports: auto, the kernel where it can; or proxy.")
    private String ingress = "auto";

    @Mixin final CredentialHelperOption credentialHelpers = new CredentialHelperOption();

    /** Returns the node name to join with, without saving it in the home. */
    String name(ServerHome home) throws IOException {
      return (name == null ? home.saveOrLoad("name", null) : Optional.of(name))
          .or(HostAddresses::hostName)
          .orElse("node");
    }

    /** A running agent, which may not have reached a gateway yet. */
    record Started(String name, Agent agent, Future<Void> connected) {
      void awaitConnection() {
        ServerProcess.await("the agent cannot connect", connected);
      }
    }

    /** Returns the address at which other nodes reach this node. */
    String address(ServerHome home, AdvertiseOption advertise)
        throws IOException, InterruptedException {
      List<URI> gateways = home.awaitGateways();
      Stream<String> sources =
          gateways.stream().flatMap(gateway -> HostAddresses.sourceAddressFor(gateway).stream());
      return advertise
          .givenOrSaved(home)
          .map(HostAddresses::resolve)
          .or(sources::findFirst)
          .or(() -> HostAddresses.externalAddresses().stream().findFirst())
          .orElse(HostAddresses.LOOPBACK);
    }

    Started start(
        ServerProcess server,
        ServerHome home,
        CommandEnvironment environment,
        AdvertiseOption advertise,
        Consumer<NodeRoleUpdate> onRoleUpdate)
        throws IOException, InterruptedException {
      String address = address(home, advertise);
      String node = home.saveOrLoad("name", name).or(HostAddresses::hostName).orElse("node");
      var config =
          new AgentConfig(
              home.agentDir(),
              home.tlsDir(),
              home.credentials("node"),
              node,
              address,
              home.awaitGateways(),
              home.engineAddress(environment),
              DockerSocketPaths.taskSocketFolder(home.folder()),
              ingress.equals("auto"),
              pullBudget,
              pullStallTimeout,
              credentialHelpers.helpers(environment));
      var agent = new Agent(config, server.agentMetrics(address), onRoleUpdate);
      CertificateIdentity identity = config.credentials().identity();
      var local =
          new NodeSocketServer.LocalNode(identity.cluster(), identity.name(), node, address);
      // The socket comes first, since the agent may at once create a container that mounts it.
      server.deploy(
          "cannot serve the node's socket",
          new NodeSocketServer(
              home.folder(),
              config.dockerHost(),
              local,
              new NodeSocketServer.Attacher(
                  agent::attach, agent::connect, agent::disconnect, agent::engineNetworkName)));
      server.deploy("cannot start the agent", agent);
      server.readyWhen("gateway", agent::isConnected);
      server.readyWhen("engine", agent::isEngineUp);
      Future<Void> removal =
          agent
              .removed()
              .compose(done -> server.vertx().executeBlocking(home::markRemoved))
              .compose(message -> Future.failedFuture(message));
      server.exitOnFailure(removal);
      Promise<Void> connectedOrRemoved = Promise.promise();
      agent.connected().onSuccess(connectedOrRemoved::tryComplete);
      removal.onFailure(connectedOrRemoved::tryFail);
      return new Started(node, agent, connectedOrRemoved.future());
    }
  }
}
