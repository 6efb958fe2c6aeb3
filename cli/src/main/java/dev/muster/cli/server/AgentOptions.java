package dev.muster.cli.server;

import dev.muster.agent.Agent;
import dev.muster.agent.AgentConfig;
import dev.muster.agent.session.NodeRoleUpdate;
import dev.muster.cli.CommandEnvironment;
import dev.muster.rules.DockerSocketPaths;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The agent's command-line options, and the code that starts an agent with them. */
final class AgentOptions {

  @Option(
      names = "--name",
      order = 1,
      paramLabel = "NAME",
      converter = ServerOptionConverters.NodeName.class,
      description = "This node's name; by default the host's. It is remembered.")
  private @Nullable String name;

  @Option(
      names = "--pull-budget",
      order = 20,
      paramLabel = "TIME",
      defaultValue = "30m",
      converter = ServerOptionConverters.PositiveDuration.class,
      description = "How long an image that is not found or refused is tried for.")
  private Duration pullBudget = Duration.ZERO;

  @Option(
      names = "--pull-stall-timeout",
      order = 21,
      paramLabel = "TIME",
      defaultValue = "2m",
      converter = ServerOptionConverters.PositiveDuration.class,
      description = "How long a pull may make no progress.")
  private Duration pullStallTimeout = Duration.ZERO;

  @Option(
      names = "--ingress",
      order = 22,
      paramLabel = "PATH",
      converter = ServerOptionConverters.IngressPath.class,
      description = "What carries published ports: auto, the kernel where it can; or proxy.")
  private String ingress = "auto";

  /** Returns the node name to join with, without saving it in the home. */
  String name(ServerHome home) throws IOException {
    return (name == null ? home.saveOrLoad("name", null) : Optional.of(name))
        .or(HostAddresses::hostName)
        .orElse("node");
  }

  /** A running agent, which may not have reached a gateway yet. */
  record Started(String name, Future<Void> connected) {
    void awaitConnection() {
      ServerProcess.await("the agent cannot connect", connected);
    }
  }

  /** Returns the address at which other nodes reach this node. */
  String address(ServerHome home, AdvertiseOption advertise)
      throws IOException, InterruptedException {
    List<URI> gateways = home.awaitGateways();
    return advertise
        .givenOrSaved(home)
        .map(HostAddresses::resolve)
        .or(
            () ->
                gateways.stream()
                    .flatMap(gateway -> HostAddresses.sourceAddressFor(gateway).stream())
                    .findFirst())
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
            DockerHostVariable.read(environment, home),
            DockerSocketPaths.taskSocketFolder(home.folder()),
            ingress.equals("auto"),
            pullBudget,
            pullStallTimeout);
    var agent = new Agent(config, server.agentMetrics(address), onRoleUpdate);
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
    return new Started(node, connectedOrRemoved.future());
  }
}
