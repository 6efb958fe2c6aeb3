package dev.muster.gateway.agents;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.net.TcpProbe;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.Subnet;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Checks over TCP whether the host of a silent agent is still up. It probes the node's own address,
 * and its gateway address on an overlay that both nodes share, because even a firewall that drops
 * everything else must let the overlay's tunnel through.
 */
final class SilentHostProber {
  private static final Duration PROBE_TIMEOUT = Duration.ofMillis(800);
  private static final Duration PROBE_INTERVAL = Duration.ofMillis(300);

  private final Vertx vertx;
  private final ClusterView view;
  private final String ownNodeId;
  private final TcpProbe probe;
  private final Set<String> probing = new HashSet<>();

  SilentHostProber(Vertx vertx, ClusterView view, String ownNodeId) {
    this.vertx = vertx;
    this.view = view;
    this.ownNodeId = ownNodeId;
    probe = new TcpProbe(vertx, PROBE_TIMEOUT);
  }

  /** Does nothing if the node is being probed or has just been probed. */
  void probe(NodeView node, Runnable onAnswer) {
    if (!probing.add(node.id())) return;
    List<Future<Boolean>> probes = new ArrayList<>();
    String address = node.facts().getAddress();
    // A loopback address would reach this host, whichever host the node is on.
    if (Subnet.address(address).isPresent() && !address.startsWith("127."))
      probes.add(probe.isReachable(address, OverlayConstants.DNS_SERVER_PORT));
    view.networksOn(node.id()).stream()
        .flatMap(name -> view.find(RecordKind.NETWORK, name).stream())
        .filter(
            network -> network.containsGateways(ownNodeId) && network.containsGateways(node.id()))
        .findFirst()
        .map(network -> network.getGatewaysOrThrow(node.id()))
        .ifPresent(gateway -> probes.add(probe.isReachable(gateway, OverlayConstants.DNS_PORT)));
    for (Future<Boolean> one : probes)
      one.expecting(answered -> answered).onSuccess(answered -> onAnswer.run());
    Future.join(probes)
        .compose(done -> vertx.timer(PROBE_INTERVAL.toMillis()))
        .onComplete(done -> probing.remove(node.id()));
  }
}
