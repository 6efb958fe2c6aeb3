package dev.muster.agent.network;

import static dev.muster.protocol.v1.Serving.SERVING_LAST_RESORT;
import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static dev.muster.protocol.v1.Serving.SERVING_YES;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.muster.agent.dns.DnsService;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.ingress.TaskBackend;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.network.plan.NetworkLayout;
import dev.muster.agent.network.plan.RoutePlanner;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Endpoint;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.rules.OverlayConstants;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeStatus;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The entry point to a node's networking. Keeps the ingress proxy, the kernel and the DNS server in step with the directory and with the state of the node's own tasks. Use it from the event loop that made it.
 */
public final class DataPlaneController {
  private final Context context;
  private final String nodeId;
  private final Ingress proxy;
  private final String obstacle;
  private final boolean kernelIngress;
  private final DnsService names;
  private final KeepAliveDrain keepAlive;
  private final KernelReconciler programming;
  private final ConnectivityMonitor paths;
  private final Runnable onChange;
  private final Map<String, RoutePlanner.Own> own = new HashMap<>();
  private Assignments orders = Assignments.getDefaultInstance();
  private Set<String> known = Set.of();
  private boolean due;
  private boolean closed;

  /**
   * The host's kernel and the settings for using it.
   *
   * @param obstacle why the kernel cannot be programmed; empty if it can
   * @param ingress whether the kernel should carry published ports
   * @param folder the agent's folder, where the DNS table is saved
   */
  public record Means(KernelNetwork kernel, String obstacle, boolean ingress, Path folder) {}

  /**
   * The callback runs when the node's status may have changed.
   */
  public DataPlaneController(
      Context context, String nodeId, Ingress proxy, Means means, Runnable onChange) {
    this.context = context;
    this.nodeId = nodeId;
    this.proxy = proxy;
    this.obstacle = means.obstacle();
    this.kernelIngress = means.ingress() && obstacle.isEmpty();
    this.onChange = onChange;
    names = new DnsService(context, means.folder(), OverlayConstants.NAME_PORT);
    keepAlive = new KeepAliveDrain(context);
    programming = new KernelReconciler(context, means.kernel(), names, onChange);
    paths =
        new ConnectivityMonitor(context, () -> programming.applied().layout().bridges(), onChange);
  }

  public void follow(Assignments given) {
    orders = given;
    changed();
  }

  /**
   * Sets the state of a local task. Until this is called, as after a restart, the directory's entry for the task applies.
   */
  public void see(String taskId, RoutePlanner.Own seen) {
    if (seen.equals(own.put(taskId, seen))) return;
    if (seen.serving() == SERVING_NO) proxy.withdraw(taskId);
    changed();
  }

  /**
   * While the engine is down, the local tasks' state is unknown, so they serve as a last resort.
   */
  public void engineChanged(boolean answers) {
    if (!answers)
      own.replaceAll(
          (task, seen) ->
              seen.serving() == SERVING_YES
                  ? new RoutePlanner.Own(SERVING_LAST_RESORT, seen.address())
                  : seen);
    changed();
    // A restarted engine may have recreated its bridges and firewall rules.
    if (answers && obstacle.isEmpty() && orders.hasPosition())
      context.runOnContext(turn -> programming.repair());
  }

  public boolean othersServe(String service, String taskId) {
    return routing().othersServe(service, taskId);
  }

  /**
   * Completes once the kernel holds the currently assigned networks. Gives the default MTU, for networks that set none.
   */
  public Future<Integer> settled() {
    if (!obstacle.isEmpty())
      return Future.failedFuture(
          new EngineException(
              EngineError.Kind.REFUSED, "this node cannot join networks: " + obstacle));
    route();
    return programming.settled().map(done -> programming.state().mtu());
  }

  /**
   * Adds networks, routes, blocked paths and network facts to the node's status.
   */
  public void describe(NodeStatus.Builder status) {
    KernelReconciler.Wanted applied = programming.applied();
    applied.layout().bridges().stream()
        .map(NetworkLayout.Bridge::network)
        .filter(name -> !status.getNetworksList().contains(name))
        .forEach(status::addNetworks);
    status
        .putAllRouted(obstacle.isEmpty() ? applied.fingerprints() : fingerprints())
        .addAllSubnets(programming.state().routes().binding())
        .addAllRoutes(programming.state().routes().others())
        .addAllBlockedPaths(paths.blocked());
    if (!status.hasFacts()) return;
    NodeFacts.Builder facts = status.getFactsBuilder();
    if (facts.getNetworkObstacle().isEmpty())
      facts.setNetworkObstacle(obstacle.isEmpty() ? programming.failure() : obstacle);
    facts.setKernelIngress(
        kernelIngress && programming.state().passable() && facts.getNetworkObstacle().isEmpty());
  }

  /**
   * Whether the kernel holds none of the cluster's devices or rules.
   */
  public boolean bare() {
    return !obstacle.isEmpty() || !orders.hasPosition() || (programming.bare() && keepAlive.bare());
  }

  /**
   * Schedules a reconciliation, for example after the proxy has opened or closed a port.
   */
  public void changed() {
    if (due) return;
    due = true;
    context.runOnContext(turn -> route());
  }

  /**
   * Leaves the kernel's state and the DNS process in place, so running tasks keep their network.
   */
  public void close() {
    closed = true;
    names.close();
    keepAlive.close();
    paths.close();
    programming.close();
  }

  private void route() {
    if (closed || !due || !orders.hasPosition()) {
      due = false;
      return;
    }
    due = false;
    own.keySet()
        .retainAll(orders.getTasksList().stream().map(TaskAssignment::getId).collect(toSet()));
    // Pass a copy, since the DNS table is built on another thread.
    var routing = new RoutePlanner(nodeId, orders, Map.copyOf(own), obstacle.isEmpty());
    Map<String, TaskBackend> destinations = routing.destinations();
    Set<String> listed =
        orders.getDirectoryList().stream()
            .flatMap(entry -> entry.getEndpointsList().stream())
            .map(Endpoint::getTaskId)
            .collect(toSet());
    destinations.forEach(proxy::serve);
    listed.stream().filter(task -> !destinations.containsKey(task)).forEach(proxy::withdraw);
    known.stream().filter(task -> !listed.contains(task)).forEach(proxy::cut);
    known = listed;
    names.answerFrom(routing::names);
    if (obstacle.isEmpty()) {
      paths.follow(orders.getNetworksList());
      keepAlive.want(orders.getPosition().getClusterId(), routing.draining());
      programming.want(
          new KernelReconciler.Wanted(
              routing.layout(kernelIngress ? proxy.listeners() : List.of()), fingerprints()));
    }
    onChange.run();
  }

  private Map<String, Long> fingerprints() {
    return orders.getDirectoryList().stream()
        .collect(toMap(DirectoryEntry::getService, DirectoryEntry::getFingerprint));
  }

  private RoutePlanner routing() {
    return new RoutePlanner(nodeId, orders, own, obstacle.isEmpty());
  }
}
