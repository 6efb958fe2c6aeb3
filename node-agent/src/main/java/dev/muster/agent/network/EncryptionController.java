package dev.muster.agent.network;

import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.api.v1.Encryption.ENCRYPTION_ON;
import static java.util.stream.Collectors.toSet;

import com.google.protobuf.ByteString;
import com.google.protobuf.Timestamp;
import dev.muster.agent.network.WireGuardHost.Desired;
import dev.muster.agent.network.WireGuardHost.State;
import dev.muster.agent.network.plan.PeerPaths;
import dev.muster.agent.network.plan.PeerPaths.Path;
import dev.muster.agent.network.plan.WireGuardConfig;
import dev.muster.api.v1.Encryption;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.WireGuardPeer;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.EncryptionStatus;
import dev.muster.store.v1.NodeFacts;
import io.vertx.core.Context;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the node's WireGuard in step with its assignments, and tracks which peers have switched to
 * it. One pass runs at a time. Use it from one event loop.
 */
final class EncryptionController {
  private static final Logger LOG = LoggerFactory.getLogger(EncryptionController.class);
  // Each tick looks for a lost device and, while the cluster is switching, for new handshakes.
  private static final Duration TICK = Duration.ofMillis(500);
  private static final int TICKS_PER_REPAIR = 20;
  // How long a peer has to notice a handshake too, before its plain text is refused.
  private static final Duration MOVING_TIME = Duration.ofSeconds(5);
  private static final int FAILURES_TO_REPORT = 3;
  private static final int PLAIN_PEERS_TO_REPORT = 5;

  private final Context context;
  private final String nodeId;
  private final WireGuardHost host;
  private final Runnable onChange;
  private final Map<String, Path> switched = new HashMap<>();
  private final long timer;
  private State state;
  private @Nullable Desired desired;
  private @Nullable Desired applied;
  private @Nullable Timestamp plainSince;
  private int ticks;
  private int failures;
  private boolean busy;
  private boolean closed;

  /** The callback runs when the paths or the node's status may have changed. */
  EncryptionController(Context context, String nodeId, WireGuardHost host, Runnable onChange) {
    this.context = context;
    this.nodeId = nodeId;
    this.host = host;
    this.onChange = onChange;
    state = host.initial();
    state.switched().forEach(peer -> switched.put(peer, Path.ENCRYPTED));
    if (!canEncrypt()) logObstacle(state.obstacle());
    timer = context.owner().setPeriodic(TICK.toMillis(), fired -> tick());
  }

  PeerPaths paths(Assignments assignments) {
    return new PeerPaths(nodeId, assignments, Map.copyOf(switched));
  }

  /**
   * Applies the paths, and gives the status that holds once the rest of the kernel follows them.
   */
  EncryptionStatus setDesired(PeerPaths paths, int mtu) {
    Encryption encryption = paths.settings().getEncryption();
    desired =
        new Desired(
            WireGuardConfig.of(paths, mtu),
            paths.self().map(WireGuardPeer::getPublicKey).orElse(ByteString.EMPTY),
            encryption == ENCRYPTION_ON
                ? paths.peers().map(WireGuardPeer::getNodeId).collect(toSet())
                : Set.of(),
            encryption == ENCRYPTION_OFF);
    if (!desired.equals(applied) && failures == 0) reconcile();

    List<String> plain =
        paths
            .peers()
            .map(WireGuardPeer::getNodeId)
            .filter(id -> paths.path(id) == Path.PLAIN)
            .toList();
    EncryptionStatus.Builder status = EncryptionStatus.newBuilder().setSettings(paths.settings());
    if (plain.isEmpty()) plainSince = null;
    else if (plainSince == null) plainSince = ProtoTimes.timestamp(Instant.now());
    if (plainSince != null) status.setPlainSince(plainSince);
    plain.stream().limit(PLAIN_PEERS_TO_REPORT).forEach(status::addPlainPeers);
    return status.setPlainPeerCount(plain.size()).build();
  }

  boolean canEncrypt() {
    return state.obstacle().isEmpty();
  }

  /** Whether the host holds what was last asked of it. */
  boolean isApplied() {
    return desired != null && desired.equals(applied);
  }

  void addToFacts(NodeFacts.Builder facts) {
    facts.addAllWireguardKeys(state.publicKeys()).setEncryptionObstacle(state.obstacle());
  }

  /** Leaves the device in place, so that traffic goes on. */
  void close() {
    closed = true;
    context.owner().cancelTimer(timer);
  }

  private void tick() {
    boolean watched = canEncrypt() && desired != null && desired.device().isPresent();
    if (++ticks % TICKS_PER_REPAIR == 0
        || (failures > 0 && failures < FAILURES_TO_REPORT)
        || (watched && (plainSince != null || !host.hasDevice()))) reconcile();
  }

  private void reconcile() {
    Desired target = desired;
    if (busy || closed || target == null) return;
    busy = true;
    context
        .executeBlocking(() -> host.apply(target), false)
        .onComplete(
            result -> {
              busy = false;
              if (closed) return;
              if (result.succeeded()) onApplied(target, result.result());
              else onFailed(String.valueOf(result.cause().getMessage()));
            });
  }

  private void onApplied(Desired target, State found) {
    boolean changed = !target.equals(applied) || !found.equals(state);
    applied = target;
    failures = 0;
    setState(found);
    if (changed) onChange.run();
    if (!isApplied()) reconcile();
  }

  private void onFailed(String message) {
    if (++failures < FAILURES_TO_REPORT) return;
    setState(new State(message, state.publicKeys(), state.switched()));
    onChange.run();
  }

  private void setState(State found) {
    if (!found.obstacle().isEmpty() && !found.obstacle().equals(state.obstacle()))
      logObstacle(found.obstacle());
    state = found;
    switched.keySet().retainAll(found.switched());
    List<String> moving =
        found.switched().stream().filter(peer -> !switched.containsKey(peer)).toList();
    if (moving.isEmpty()) return;
    moving.forEach(peer -> switched.put(peer, Path.MOVING));
    context
        .owner()
        .setTimer(
            MOVING_TIME.toMillis(),
            fired -> {
              moving.forEach(peer -> switched.replace(peer, Path.ENCRYPTED));
              onChange.run();
            });
  }

  private static void logObstacle(String obstacle) {
    LOG.warn(
        "This node cannot encrypt, which it needs to share networks with other nodes: {}",
        obstacle);
  }
}
