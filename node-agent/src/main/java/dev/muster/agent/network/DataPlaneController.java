package dev.muster.agent.network;

import static dev.muster.protocol.v1.Serving.SERVING_LAST_RESORT;
import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static dev.muster.protocol.v1.Serving.SERVING_YES;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.muster.agent.dns.DnsService;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.ingress.PortProbe;
import dev.muster.agent.ingress.TaskBackend;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.network.KernelNetworkReconciler.DesiredState;
import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.agent.network.plan.PeerPaths;
import dev.muster.agent.network.plan.TrafficPlanner;
import dev.muster.agent.network.plan.TrafficPlanner.LocalTask;
import dev.muster.agent.network.plan.Uplink;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Endpoint;
import dev.muster.protocol.v1.RestrictedPort;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.BlockedPath;
import dev.muster.store.v1.EncryptionStatus;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeStatus;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The entry point to a node's networking. Keeps the ingress proxy, the kernel and the DNS server in
 * step with the directory and with the state of the node's own tasks. Use it from the event loop
 * that made it.
 */
public final class DataPlaneController {
  private final Context context;
  private final String nodeId;
  private final Ingress proxy;
  private final String unsupportedReason;
  private final boolean kernelIngress;
  private final DnsService dns;
  private final KeepAliveDrain keepAliveDrain;
  private final KernelNetworkReconciler kernel;
  private final ConnectivityMonitor connectivity;
  private final EncryptionController encryption;
  private final Runnable onChange;
  private final Map<String, LocalTask> localTasks = new HashMap<>();
  private final Set<String> portHolders = new HashSet<>();
  private Assignments assignments = Assignments.getDefaultInstance();
  private Set<String> knownTasks = Set.of();
  private EncryptionStatus encryptionStatus = EncryptionStatus.getDefaultInstance();
  private PeerPaths paths;
  private Uplink uplink = Uplink.UNKNOWN;
  private boolean reconcileScheduled;
  private boolean closed;

  /**
   * The host's kernel and the settings for using it.
   *
   * @param unsupportedReason why the kernel cannot be programmed; empty if it can
   * @param ingress whether the kernel should carry published ports
   * @param folder the agent's folder, where the DNS table is saved
   */
  public record KernelConfig(
      LinuxKernelNetwork kernel,
      WireGuardHost wireGuard,
      String unsupportedReason,
      boolean ingress,
      Path folder) {}

  /** The callback runs when the node's status may have changed. */
  public DataPlaneController(
      Context context, String nodeId, Ingress proxy, KernelConfig config, Runnable onChange) {
    this.context = context;
    this.nodeId = nodeId;
    this.proxy = proxy;
    this.unsupportedReason = config.unsupportedReason();
    this.kernelIngress = config.ingress() && unsupportedReason.isEmpty();
    this.onChange = onChange;
    dns = new DnsService(context, config.folder(), OverlayConstants.DNS_SERVER_PORT);
    keepAliveDrain = new KeepAliveDrain(context);
    kernel = new KernelNetworkReconciler(context, config.kernel(), dns, this::onKernelChanged);
    connectivity = new ConnectivityMonitor(context, () -> kernel.applied().layout(), onChange);
    encryption =
        new EncryptionController(context, nodeId, config.wireGuard(), this::scheduleReconcile);
    paths = encryption.paths(assignments);
  }

  public void setAssignments(Assignments given) {
    assignments = given;
    scheduleReconcile();
  }

  /**
   * Sets the state of a local task. Until this is called, as after a restart, the directory's entry
   * for the task applies.
   */
  public void setLocalTask(String taskId, LocalTask state) {
    if (state.equals(localTasks.put(taskId, state))) return;
    if (state.serving() == SERVING_NO) proxy.withdraw(taskId);
    scheduleReconcile();
  }

  /**
   * Says whether a task holds its host-mode ports. Their sources are restricted only if it does.
   */
  public void setHoldsHostPorts(String taskId, boolean holds) {
    if (holds ? portHolders.add(taskId) : portHolders.remove(taskId)) scheduleReconcile();
  }

  /**
   * Restricts a task's host-mode ports before its container starts, so that they are never open.
   * Fails if another program has one, whose traffic must not be dropped.
   */
  public Future<?> restrictHostPorts(String taskId, List<RestrictedPort> ports) {
    if (ports.isEmpty()) return Future.succeededFuture();
    if (portHolders.contains(taskId)) return whenApplied();
    return context
        .executeBlocking(
            () ->
                ports.stream().map(RestrictedPort::getPort).filter(PortProbe::isInUse).findFirst(),
            false)
        .compose(
            taken -> {
              if (taken.isPresent())
                return Future.failedFuture(
                    new EngineException(
                        EngineError.Kind.REFUSED,
                        "cannot bind %s: address already in use"
                            .formatted(PublishedPorts.address(taken.get()))));
              setHoldsHostPorts(taskId, true);
              return whenApplied();
            });
  }

  /**
   * While the engine is down, the local tasks' state is unknown, so they serve as a last resort.
   */
  public void engineChanged(boolean available) {
    if (!available)
      localTasks.replaceAll(
          (task, state) ->
              state.serving() == SERVING_YES
                  ? new LocalTask(SERVING_LAST_RESORT, state.address())
                  : state);
    scheduleReconcile();
    // A restarted engine may have recreated its bridges and firewall rules.
    if (available && unsupportedReason.isEmpty() && assignments.hasPosition())
      context.runOnContext(turn -> kernel.repair());
  }

  public boolean othersServe(String service, String taskId) {
    return planner(localTasks).othersServe(service, taskId);
  }

  /**
   * Completes once the kernel holds the currently assigned networks. Gives the default MTU, for
   * networks that set none.
   */
  public Future<Integer> whenApplied() {
    if (!unsupportedReason.isEmpty())
      return Future.failedFuture(
          new EngineException(
              EngineError.Kind.REFUSED, "this node cannot join networks: " + unsupportedReason));
    reconcile();
    return kernel.whenApplied().map(done -> kernel.state().uplink().defaultMtu());
  }

  /** Adds networks, routes, blocked paths and network facts to the node's status. */
  public void addToStatus(NodeStatus.Builder status) {
    DesiredState applied = kernel.applied();
    applied.layout().bridges().stream()
        .map(DesiredKernelNetwork.Bridge::network)
        .filter(name -> !status.getNetworksList().contains(name))
        .forEach(status::addNetworks);
    status
        .putAllRouted(unsupportedReason.isEmpty() ? applied.fingerprints() : fingerprints())
        .addAllSubnets(kernel.state().routes().reserved())
        .addAllRoutes(kernel.state().routes().overridable());
    for (BlockedPath blocked : connectivity.blocked())
      status.addBlockedPaths(blocked.toBuilder().setPort(paths.port(blocked.getPeerId())));
    EncryptionStatus reached =
        unsupportedReason.isEmpty() ? applied.encryption() : encryptionStatus;
    status.setEncryption(
        encryption.isApplied() ? reached : reached.toBuilder().clearSettings().build());
    if (!status.hasFacts()) return;
    NodeFacts.Builder facts = status.getFactsBuilder();
    encryption.addToFacts(facts);
    if (facts.getNetworkObstacle().isEmpty())
      facts.setNetworkObstacle(unsupportedReason.isEmpty() ? kernel.failure() : unsupportedReason);
    facts.setKernelIngress(
        kernelIngress && kernel.state().canForwardPorts() && facts.getNetworkObstacle().isEmpty());
  }

  /** Whether the kernel holds none of the cluster's devices or rules. */
  public boolean isKernelClean() {
    return !unsupportedReason.isEmpty()
        || !assignments.hasPosition()
        || (kernel.isKernelClean() && keepAliveDrain.isKernelClean() && encryption.isApplied());
  }

  /** Schedules a reconciliation, for example after the proxy has opened or closed a port. */
  public void scheduleReconcile() {
    if (reconcileScheduled) return;
    reconcileScheduled = true;
    context.runOnContext(turn -> reconcile());
  }

  /**
   * Leaves the kernel's state and the DNS process in place, so running tasks keep their network.
   */
  public void close() {
    closed = true;
    dns.close();
    keepAliveDrain.close();
    connectivity.close();
    encryption.close();
    kernel.close();
  }

  private void reconcile() {
    if (!reconcileScheduled) return;
    reconcileScheduled = false;
    if (closed || !assignments.hasPosition()) return;
    Set<String> assigned =
        assignments.getTasksList().stream().map(TaskAssignment::getId).collect(toSet());
    localTasks.keySet().retainAll(assigned);
    portHolders.retainAll(assigned);
    paths = encryption.paths(assignments);
    encryptionStatus = encryption.setDesired(paths, wireGuardMtu());
    proxy.setNodeAddresses(paths.nodeAddresses());
    // Pass a copy, since the DNS table is built on another thread.
    TrafficPlanner planner = planner(Map.copyOf(localTasks));
    Map<String, TaskBackend> backends = planner.proxyBackends(encryption.canEncrypt());
    Set<String> listed =
        assignments.getDirectoryList().stream()
            .flatMap(entry -> entry.getEndpointsList().stream())
            .map(Endpoint::getTaskId)
            .collect(toSet());
    backends.forEach(proxy::serve);
    listed.stream().filter(task -> !backends.containsKey(task)).forEach(proxy::withdraw);
    knownTasks.stream().filter(task -> !listed.contains(task)).forEach(proxy::disconnect);
    knownTasks = listed;
    dns.setTable(planner::dnsTable);
    if (unsupportedReason.isEmpty()) {
      connectivity.setNetworks(assignments.getNetworksList());
      keepAliveDrain.setDraining(assignments.getPosition().getClusterId(), planner.draining());
      DesiredKernelNetwork layout = planner.layout(proxy.listeners(), portHolders);
      kernel.setDesired(
          new DesiredState(
              kernelIngress ? layout : layout.withoutPublished(),
              fingerprints(),
              encryptionStatus));
    }
    onChange.run();
  }

  private void onKernelChanged() {
    if (!kernel.state().uplink().equals(uplink)) scheduleReconcile();
    uplink = kernel.state().uplink();
    onChange.run();
  }

  /** Enough for the widest of the node's networks. */
  private int wireGuardMtu() {
    return assignments.getNetworksList().stream()
        .mapToInt(network -> uplink.wireGuardMtu(network.getMtu()))
        .max()
        .orElse(uplink.wireGuardMtu(0));
  }

  private Map<String, Long> fingerprints() {
    return assignments.getDirectoryList().stream()
        .collect(toMap(DirectoryEntry::getService, DirectoryEntry::getFingerprint));
  }

  private TrafficPlanner planner(Map<String, LocalTask> tasks) {
    return new TrafficPlanner(nodeId, assignments, tasks, paths, unsupportedReason.isEmpty());
  }
}
