package dev.muster.scale;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.muster.agent.session.NodeJoinClient;
import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.GetClusterRequest;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Service;
import dev.muster.protocol.v1.Token;
import dev.muster.trust.JoinTokens;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.slf4j.LoggerFactory;

/**
 * The simulated agents that join one manager, with an admin client for that manager. Methods block.
 */
final class SimulatedNodes implements AutoCloseable {
  private static final int CALLERS = 8;
  private static final Duration PATIENCE = Duration.ofMinutes(10);
  private static final Duration POLL = Duration.ofMillis(20);

  final AgentCounters tally = new AgentCounters();
  final MusterGrpcClient api;
  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private final Context context = vertx.getOrCreateContext();
  private final List<SimulatedAgent> agents = new ArrayList<>();

  SimulatedNodes(TlsCredentials admin) {
    api = MusterGrpcClient.create(ManagerConnection.open(vertx, admin), ManagerConnection.GATEWAY);
  }

  /** Each gets its certificate for a token, as a real one does. */
  void join(int nodes) {
    Token token =
        JoinTokens.decode(
            api.createJoinToken(CreateJoinTokenRequest.getDefaultInstance()).await().getToken());
    each(
        nodes,
        number ->
            NodeJoinClient.request(
                    vertx, token, SimulatedAgent.name(number), Optional.empty(), Pem.newKeys())
                .compose(
                    joined -> {
                      var agent = new SimulatedAgent(vertx, number, joined.credentials(), tally);
                      agents.add(agent);
                      return agent.connect();
                    }));
    await(() -> readyNodes() == nodes);
  }

  long readyNodes() {
    return api.getCluster(GetClusterRequest.getDefaultInstance()).await().getNodesList().stream()
        .filter(Node::getReady)
        .count();
  }

  void silence(int nodes) {
    tell(nodes, SimulatedAgent::fallSilent);
  }

  void expectRestart() {
    // Vert.x would log each of the connections that it cuts.
    ((Logger) LoggerFactory.getLogger("io.vertx.core.net.impl.ConnectionBase")).setLevel(Level.OFF);
    tell(agents.size(), SimulatedAgent::expectRestart);
  }

  private void tell(int nodes, Consumer<SimulatedAgent> order) {
    each(
        nodes,
        number -> {
          order.accept(agents.get(number));
          return Future.succeededFuture();
        });
  }

  Future<?> deploy(String stack, String yaml) {
    return api.deploy(DeployRequest.newBuilder().setStack(stack).setYaml(yaml).build());
  }

  /** Returns when the agents run so many tasks, and the manager says so. */
  void awaitRunning(long tasks) {
    await(() -> tally.running() == tasks);
    await(() -> services().stream().mapToLong(Service::getRunning).sum() == tasks);
  }

  List<Service> services() {
    return api.listServices(ListServicesRequest.getDefaultInstance()).await().getServicesList();
  }

  /** Makes the calls, a few at a time. */
  void each(int count, IntFunction<Future<?>> call) {
    Promise<Object> done = Promise.promise();
    context.runOnContext(
        turn ->
            Future.all(
                    IntStream.range(0, CALLERS)
                        .mapToObj(first -> from(first, count, call))
                        .toList())
                .onComplete(done::complete, done::fail));
    done.future().await();
  }

  private static Future<?> from(int number, int end, IntFunction<Future<?>> call) {
    if (number >= end) return Future.succeededFuture();
    return call.apply(number).compose(done -> from(number + CALLERS, end, call));
  }

  static void await(BooleanSupplier condition) {
    Instant deadline = Instant.now().plus(PATIENCE);
    while (!condition.getAsBoolean()) {
      if (Instant.now().isAfter(deadline)) throw new IllegalStateException("the cluster is stuck");
      LockSupport.parkNanos(POLL.toNanos());
    }
  }

  @Override
  public void close() {
    silence(agents.size());
    vertx.close().await();
  }
}
