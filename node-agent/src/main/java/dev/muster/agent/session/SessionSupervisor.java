package dev.muster.agent.session;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.muster.agent.tasks.NodeWorkloadManager;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.Hello;
import dev.muster.store.v1.AttachmentList;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.grpc.common.GrpcStatus;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the agent connected: when a session ends, opens another with whichever gateway answers. */
public final class SessionSupervisor {
  private static final Logger LOG = LoggerFactory.getLogger(SessionSupervisor.class);
  private static final Duration CALL_TIMEOUT = Duration.ofSeconds(15);
  private static final Duration INITIAL_BACKOFF = Duration.ofMillis(100);

  /** Short, since a node that stays silent loses its tasks. */
  private static final Duration MAX_BACKOFF = Duration.ofMillis(500);

  /** How many distinct connection errors are logged during one outage. */
  private static final int MAX_LOGGED_ERRORS = 20;

  private final Vertx vertx;
  private final GatewayConnector connector;
  private final String nodeName;
  private final NodeWorkloadManager workload;
  private final Consumer<NodeRoleUpdate> onRoleUpdate;
  private final Promise<Void> firstConnection = Promise.promise();
  private @Nullable GatewaySession session;
  private long backoffMillis = INITIAL_BACKOFF.toMillis();
  private final Set<String> loggedErrors = new HashSet<>();
  private @Nullable NodeRoleUpdate roleUpdate;
  private String leaderTried = "";
  private boolean inventoryRequested;
  private boolean movingToLeader;
  private boolean closed;
  private volatile boolean isConnected;

  public SessionSupervisor(
      Vertx vertx,
      GatewayConnector connector,
      String nodeName,
      NodeWorkloadManager workload,
      Consumer<NodeRoleUpdate> onRoleUpdate) {
    this.vertx = vertx;
    this.connector = connector;
    this.nodeName = nodeName;
    this.workload = workload;
    this.onRoleUpdate = onRoleUpdate;
  }

  /** Completes when the first session is established. */
  public Future<Void> open() {
    workload.onChange(
        () -> {
          if (session != null) session.report();
        });
    connect();
    return firstConnection.future();
  }

  /** Thread-safe. */
  public boolean isConnected() {
    return isConnected;
  }

  /** Uses these gateways from the next session on. */
  public void setGateways(List<String> addresses) {
    connector.setGateways(addresses);
  }

  /** Asks the leader for the addresses of a container that is no task. */
  public Future<AttachmentList> leaseAttachments(AttachmentList wanted) {
    return connector
        .call(AgentGatewayGrpcClient.Attach)
        .exchange(wanted, CALL_TIMEOUT)
        .recover(
            cause ->
                Future.failedFuture(
                    "no manager answers for the container's networks: " + cause.getMessage()))
        .compose(
            reply ->
                reply.status() == GrpcStatus.OK
                    ? Future.succeededFuture(
                        requireNonNullElse(reply.answer(), AttachmentList.getDefaultInstance()))
                    : Future.failedFuture(reply.message()));
  }

  public void close() {
    closed = true;
    if (session != null) session.end("the agent is closing");
  }

  private void connect() {
    if (closed) return;
    Hello.Builder hello = Hello.newBuilder().setNodeName(nodeName).setPosition(workload.position());
    hello.addAllAuthorities(connector.credentials().current().trustedFingerprints());
    if (inventoryRequested)
      workload
          .reporter()
          .nodeInventory()
          .ifPresent(
              found ->
                  hello.setNodeInventory(found.toBuilder().addAllGateways(connector.addresses())));
    var opened =
        new GatewaySession(vertx, connector, hello.build(), this::handleRoleUpdate, workload);
    session = opened;
    opened.established().onSuccess(done -> onEstablished());
    opened
        .ended()
        .onSuccess(reason -> reconnect(opened, connector.certificateError().orElse(reason)));
  }

  private void handleRoleUpdate(NodeRoleUpdate update) {
    if (update.equals(roleUpdate)) return;
    roleUpdate = update;
    List<String> gateways = update.nodeRole().getGatewaysList();
    connector.setGateways(gateways);
    onRoleUpdate.accept(update);
    if (!update.nodeRole().getRelayed()) leaderTried = "";
    else if (!gateways.isEmpty()) moveToLeader(gateways.get(0));
  }

  /**
   * Moves a relayed session to the leader, if the leader is reachable. A relayed session works, but
   * also ends when the manager that relays it goes down.
   */
  private void moveToLeader(String leader) {
    if (leader.equals(leaderTried)) return;
    leaderTried = leader;
    GatewaySession relayed = requireNonNull(session);
    connector
        .probe(leader)
        .onSuccess(
            answers -> {
              if (relayed.ended().isComplete()) return;
              connector.useGateway(leader);
              movingToLeader = true;
              relayed.end("another gateway leads");
            });
  }

  private void onEstablished() {
    isConnected = true;
    inventoryRequested = false;
    if (!loggedErrors.isEmpty()) LOG.info("In touch with the gateway at {}", connector);
    loggedErrors.clear();
    backoffMillis = INITIAL_BACKOFF.toMillis();
    firstConnection.tryComplete();
  }

  private void reconnect(GatewaySession ended, String reason) {
    isConnected = false;
    if (closed || workload.isRemoved()) return;
    inventoryRequested |= ended.inventoryRequested();
    if (movingToLeader || ended.keyChanged()) {
      movingToLeader = false;
      vertx.runOnContext(turn -> connect());
      return;
    }
    if (loggedErrors.size() < MAX_LOGGED_ERRORS && loggedErrors.add(connector + reason))
      LOG.warn("Out of touch with the gateway at {}: {}", connector, reason);
    if (ended.inventoryRequested()) backoffMillis = INITIAL_BACKOFF.toMillis();
    else connector.useNextGateway();
    vertx.setTimer(
        ThreadLocalRandom.current().nextLong(backoffMillis / 2, backoffMillis), id -> connect());
    backoffMillis = Math.min(backoffMillis * 2, MAX_BACKOFF.toMillis());
  }
}
