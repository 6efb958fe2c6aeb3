package dev.muster.agent.network;

import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.agent.network.plan.DesiredKernelNetwork.Bridge;
import dev.muster.net.TcpProbe;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.ProbeTarget;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.BlockedPath;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Supplier;

/**
 * Periodically tests that tasks can reach the node's DNS server and that the tunnels to other nodes
 * work, so that a firewall which blocks either is reported. Use it from one event loop.
 */
final class ConnectivityMonitor {
  private static final Duration INTERVAL = Duration.ofSeconds(10);
  private static final Duration RETRY_DELAY = Duration.ofSeconds(1);
  private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(2);
  // Report only repeated failures: a peer that just joined may not have made its tunnel yet.
  private static final int FAILURES_TO_REPORT = 3;
  private static final int MAX_PEERS = 16;
  private static final String LOCAL_DNS = "";

  /** A path and how many tests in a row it has failed. */
  private record FailingPath(BlockedPath path, int count) {}

  private final Context context;
  private final TcpProbe probe;
  private final Supplier<DesiredKernelNetwork> layout;
  private final Runnable onChange;
  private List<NetworkAssignment> networks = List.of();
  // By the peer's node id, or by the empty id for this node's DNS server.
  private Map<String, FailingPath> failing = Map.of();
  private boolean started;
  private boolean closed;

  /** The supplier gives what the kernel holds. */
  ConnectivityMonitor(Context context, Supplier<DesiredKernelNetwork> layout, Runnable onChange) {
    this.context = context;
    this.layout = layout;
    this.onChange = onChange;
    probe = new TcpProbe(context.owner(), PROBE_TIMEOUT);
  }

  void setNetworks(List<NetworkAssignment> assigned) {
    networks = assigned;
    if (!started) scheduleTest(RETRY_DELAY);
    started = true;
  }

  List<BlockedPath> blocked() {
    return failing.values().stream()
        .filter(found -> found.count() >= FAILURES_TO_REPORT)
        .map(FailingPath::path)
        .sorted(Comparator.comparing(BlockedPath::getPeerId))
        .toList();
  }

  void close() {
    closed = true;
  }

  /** All networks use the same DNS and VXLAN ports, so each path is tested on one network only. */
  private void test() {
    if (closed) return;
    Map<String, Future<Boolean>> tests = new HashMap<>();
    DesiredKernelNetwork held = layout.get();
    for (Bridge bridge : held.bridges()) {
      tests.computeIfAbsent(
          LOCAL_DNS, id -> blocking(() -> DnsFirewallProbe.isBlocked(bridge, held.vxlanPort())));
      for (ProbeTarget peer : targets(bridge)) {
        if (tests.size() <= MAX_PEERS)
          tests.computeIfAbsent(peer.getNodeId(), id -> tunnelBlocked(bridge, peer));
      }
    }
    Map<String, FailingPath> next = new HashMap<>();
    List<Future<?>> recorded = new ArrayList<>();
    tests.forEach((id, test) -> recorded.add(recordResult(test, id, next)));
    Future.join(recorded).onComplete(done -> finishTest(next));
  }

  private void finishTest(Map<String, FailingPath> next) {
    List<BlockedPath> before = blocked();
    failing = next;
    if (!blocked().equals(before) && !closed) onChange.run();
    scheduleTest(failing.size() > blocked().size() ? RETRY_DELAY : INTERVAL);
  }

  private List<ProbeTarget> targets(Bridge bridge) {
    return networks.stream()
        .filter(network -> network.getVni() == bridge.vni())
        .flatMap(network -> network.getProbeTargetsList().stream())
        .filter(peer -> Subnet.address(peer.getGateway()).isPresent())
        .toList();
  }

  /**
   * Tests the tunnel by connecting to the peer's DNS port. If the peer drops the connection but
   * answers ARP, the tunnel is open; the peer reports a blocked DNS port itself.
   */
  private Future<Boolean> tunnelBlocked(Bridge bridge, ProbeTarget peer) {
    String gateway = peer.getGateway();
    return probe
        .isReachable(gateway, OverlayConstants.DNS_PORT)
        .compose(answered -> answered ? Future.succeededFuture(false) : arpFails(bridge, gateway));
  }

  /**
   * Has the kernel ask anew, by forgetting the address and connecting again. Only an answer makes
   * the entry reachable: the kernel also learns from the peer's own requests, which may pass while
   * the other direction is blocked.
   */
  private Future<Boolean> arpFails(Bridge bridge, String gateway) {
    return blocking(() -> neighbour("flush", bridge, gateway))
        .compose(forgotten -> probe.isReachable(gateway, OverlayConstants.DNS_PORT))
        .compose(asked -> blocking(() -> neighbour("show", bridge, gateway)))
        .map(entry -> !entry.contains("REACHABLE"));
  }

  private static String neighbour(String verb, Bridge bridge, String address) throws IOException {
    return NetworkToolRunner.run("ip neighbour", verb, "to", address, "dev", bridge.name());
  }

  private <T> Future<T> blocking(Callable<T> test) {
    return context.executeBlocking(test, false);
  }

  private Future<?> recordResult(
      Future<Boolean> blocked, String peerId, Map<String, FailingPath> next) {
    return blocked.onSuccess(
        found -> {
          if (!found) return;
          var now = ProtoTimes.timestamp(Instant.now());
          BlockedPath path = BlockedPath.newBuilder().setPeerId(peerId).setSince(now).build();
          FailingPath before = failing.getOrDefault(peerId, new FailingPath(path, 0));
          next.put(peerId, new FailingPath(before.path(), before.count() + 1));
        });
  }

  private void scheduleTest(Duration wait) {
    if (!closed) context.owner().setTimer(wait.toMillis(), fired -> test());
  }
}
