package dev.muster.agent.tasks;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Maps;
import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.agent.engine.EngineInventory.ListedNetwork;
import dev.muster.agent.engine.EngineMonitor;
import dev.muster.agent.images.ImageTransfers;
import dev.muster.agent.images.PullLogins;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.lifecycle.StaleMessageRules;
import dev.muster.agent.network.DataPlaneController;
import dev.muster.agent.network.plan.PeerPaths;
import dev.muster.agent.network.plan.TrafficPlanner;
import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.JournalRecord;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.protocol.v1.PathsReply;
import dev.muster.protocol.v1.PathsRequest;
import dev.muster.protocol.v1.Position;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.PackageVersion;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.Stray;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.VolumeDriver;
import dev.muster.trust.CertificateIdentity;
import io.micrometer.core.instrument.Counter;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The core of the agent: applies the node's assignments to its tasks, networks and ingress, and
 * provides the statuses that the session reports.
 */
public final class NodeWorkloadManager {
  private static final Logger LOG = LoggerFactory.getLogger(NodeWorkloadManager.class);

  private final CertificateIdentity identity;
  private final TaskRunnerContext shared;
  private final StrayCollector strays;
  private final ContainerAttacher attacher;
  private final TaskProblemLogger problemLogger;
  private final Map<String, TaskRunner> runners = new LinkedHashMap<>();
  private final String address;
  private final AgentMetrics metrics;
  private final ImageTransfers imageTransfers;
  private final Promise<Void> removed = Promise.promise();
  private Runnable onChange = () -> {};
  private Assignments assignments = Assignments.getDefaultInstance();
  private EngineInventory inventory =
      new EngineInventory(List.of(), List.of(), Map.of(), List.of(), List.of());
  private boolean hasInventory;
  private boolean removing;
  private boolean closed;
  private volatile boolean isEngineUp;

  /** Resumes the journal's assignments at once, without waiting for a manager. */
  public NodeWorkloadManager(
      Context context,
      CertificateIdentity identity,
      NodeDrivers drivers,
      JournalFile file,
      JournalRecord restored,
      LogArchive logs,
      AgentMetrics metrics) {
    this.metrics = metrics;
    this.identity = identity;
    problemLogger = new TaskProblemLogger(restored);
    var monitor = new EngineMonitor(context.owner(), drivers.engine(), new EngineObserver());
    this.address = drivers.address();
    this.imageTransfers = drivers.imageTransfers();
    Ingress ingress = drivers.ingress().apply(this::portsChanged, this::wake);
    var dataPlane =
        new DataPlaneController(
            context, identity.name(), ingress, drivers.kernel(), () -> onChange.run());
    var networks =
        new EngineNetworkReconciler(
            drivers.engine(), dataPlane, restored.getRetiredNetworksList(), monitor::poll);
    this.attacher = new ContainerAttacher(context, identity.cluster(), drivers.engine(), networks);
    this.strays = new StrayCollector(drivers.engine(), networks, monitor::poll);
    this.shared =
        new TaskRunnerContext(
            context,
            drivers.engine(),
            monitor,
            drivers.images().apply(this::wake),
            ingress,
            dataPlane,
            networks,
            drivers.files(),
            new JournalWriter(context, file, restored, this::snapshot, this::onJournalSaved),
            logs,
            Counter.builder("muster.container.restarts")
                .description("Containers made in place of a task's earlier one")
                .register(metrics.registry()));
    apply(restored.getAssignments(), restored.getTasksList());
  }

  /** Sets the listener that runs when there may be something new to report. */
  public void onChange(Runnable listener) {
    onChange = listener;
  }

  /**
   * Applies the assignments, unless they are from another cluster or older than the current ones,
   * or the node has been removed. Returns whether they were applied.
   */
  public boolean assign(Assignments incoming) {
    Position position = incoming.getPosition();
    if (!position.getClusterId().equals(identity.cluster())
        || StaleMessageRules.isOutdated(position, assignments.getPosition())) {
      LOG.warn(
          "Ignoring assignments at {}: this node is at {}",
          describe(position),
          describe(assignments.getPosition()));
      return false;
    }
    if (removing) return false;
    shared.journal().scheduleWrite();
    Assignments filled = TrafficPlanner.fillUnknownServing(incoming, assignments);
    apply(PeerPaths.fillUnknownKeys(filled, assignments), List.of());
    return true;
  }

  public Position position() {
    return assignments.getPosition();
  }

  /**
   * What the node runs, for a cluster that was restored from a backup. Empty until there are
   * assignments or the engine has answered.
   */
  public Optional<NodeInventory> nodeInventory() {
    if (!assignments.hasPosition() && !hasInventory) return Optional.empty();
    NodeInventory.Builder result =
        NodeInventory.newBuilder()
            .setAssignments(assignments.toBuilder().clearCredentials().clearServiceLogins());
    for (var found : inventory.containers())
      result
          .addContainersBuilder()
          .setId(found.id())
          .setName(found.name())
          .setTaskId(found.taskId());
    return Optional.of(result.build());
  }

  /**
   * Handles the node's removal: deletes all that it holds for the cluster but volumes and images.
   */
  public void removeNode() {
    if (removing) return;
    LOG.warn("This node was removed from its cluster, and removes its containers and networks");
    removing = true;
    shared.journal().scheduleWrite();
    apply(Assignments.newBuilder().setPosition(assignments.getPosition()).build(), List.of());
    shared.monitor().poll();
  }

  public boolean isRemoved() {
    return removing;
  }

  /** Completes once a removed node has finished cleaning up. */
  public Future<Void> removed() {
    return removed.future();
  }

  /** The statuses in the journal, except those not yet checked against the engine. */
  public List<TaskStatus> taskStatuses() {
    return shared.journal().saved().getTasksList().stream()
        .map(TaskCheckpoint::getStatus)
        .filter(
            saved -> task(saved.getTaskId()).filter(task -> task.isReportable(saved)).isPresent())
        .toList();
  }

  /** Empty until it is known whether the engine answers. */
  public Optional<NodeStatus> nodeStatus() {
    if (!shared.monitor().hasPolled()) return Optional.empty();
    VolumeDriver local = VolumeDriver.getDefaultInstance();
    NodeStatus.Builder status =
        NodeStatus.newBuilder()
            .setNodeId(identity.name())
            .addAllVolumes(inventory.volumes().keySet())
            .putAllVolumeDrivers(Maps.filterValues(inventory.volumes(), one -> !one.equals(local)))
            .addAllForeignNetworks(inventory.foreignNetworks())
            .addAllListeners(shared.ingress().listeners())
            .addAllReleased(shared.ingress().released())
            .addAllNetworks(inventory.networks().stream().map(ListedNetwork::name).toList())
            .addAllShippedImages(imageTransfers.keys())
            .addAllStrays(strays.found());
    if (hasInventory) status.getAttachmentsBuilder().addAllAttachments(inventory.attachments());
    shared.monitor().problem().ifPresent(status::setEngineProblem);
    Optional<NodeFacts> facts = shared.monitor().info();
    if (facts.isPresent())
      status.setFacts(
          facts.get().toBuilder()
              .setProtocol(AgentProtocol.VERSION)
              .setPackageVersion(PackageVersion.running().map(PackageVersion::text).orElse(""))
              .setAddress(address)
              .setMetricsAddress(metrics.address()));
    shared.dataPlane().addToStatus(status);
    return Optional.of(status.build());
  }

  public Future<ResolveReply> resolve(ResolveRequest request) {
    return shared.images().resolve(request);
  }

  public Future<PathsReply> inspectPaths(PathsRequest request) {
    return new BindSourceChecker(engine()).inspectPaths(request);
  }

  public Future<String> scrape() {
    return Future.fromCompletionStage(metrics.scrape().get().toCompletionStage(), shared.context());
  }

  /** Thread-safe. */
  public boolean isEngineUp() {
    return isEngineUp;
  }

  public Optional<TaskRunner> task(String taskId) {
    return Optional.ofNullable(runners.get(taskId));
  }

  public ContainerEngine engine() {
    return shared.engine();
  }

  public ContainerAttacher attacher() {
    return attacher;
  }

  public ImageTransfers imageTransfers() {
    return imageTransfers;
  }

  public LogArchive logs() {
    return shared.logs();
  }

  /** Containers keep running. */
  public Future<Void> close() {
    closed = true;
    shared.dataPlane().close();
    shared.monitor().close();
    runners.values().forEach(TaskRunner::close);
    shared.images().close();
    shared.engine().close();
    return shared
        .ingress()
        .close()
        .eventually(shared.journal()::whenWritten)
        .eventually(shared.logs()::whenDeleted);
  }

  private void apply(Assignments incoming, List<TaskCheckpoint> restored) {
    boolean first = !assignments.hasPosition();
    shared.files().updateContents(incoming);
    assignments = incoming.toBuilder().clearContents().build();
    shared.dataPlane().setAssignments(assignments);
    if (incoming.hasPosition()) shared.images().retainImages(assignments);
    boolean retired = shared.networks().assign(incoming, identity.name());
    attacher.assign(assignments);
    boolean dropped = reconcileRunners(restored);
    if (incoming.hasPosition()) shared.logs().retain(listedTasks(incoming));
    applyListeners();
    if (first || retired || dropped || incoming.getSweepCount() > 0) shared.monitor().poll();
  }

  /**
   * Gives each task's runner its assignment, and closes the runners of unassigned tasks. Returns
   * whether any were closed.
   *
   * @param restored the journal's checkpoints, for tasks that have no runner yet
   */
  private boolean reconcileRunners(List<TaskCheckpoint> restored) {
    var templates = index(assignments.getTemplatesList(), Template::getId);
    var networks = index(assignments.getNetworksList(), network -> network.getSpec().getName());
    var checkpoints = index(restored, checkpoint -> checkpoint.getStatus().getTaskId());
    Set<String> dropped = new HashSet<>(runners.keySet());
    for (TaskAssignment task : assignments.getTasksList()) {
      String id = task.getId();
      dropped.remove(id);
      Template template = templates.get(task.getTemplateId());
      if (template == null) {
        LOG.error("Task {} is assigned without its template", id);
        continue;
      }
      List<NetworkAssignment> attached =
          template.getTask().getNetworksList().stream()
              .flatMap(attachment -> Stream.ofNullable(networks.get(attachment.getNetwork())))
              .toList();
      var plan =
          new ContainerCreateSpec(task, template, attached, shared.files().paths(id, template));
      runners
          .computeIfAbsent(id, added -> new TaskRunner(shared, plan, checkpoints.get(id)))
          .assign(plan, PullLogins.of(plan.template(), assignments));
    }
    for (String id : dropped) requireNonNull(runners.remove(id)).close();
    return !dropped.isEmpty();
  }

  private void wake(String taskId) {
    task(taskId).ifPresent(TaskRunner::wake);
  }

  private List<TaskCheckpoint> checkpoints() {
    return runners.values().stream().map(TaskRunner::checkpoint).toList();
  }

  private static <T> Map<String, T> index(List<T> items, Function<T, String> key) {
    return items.stream().collect(toMap(key, item -> item, (one, duplicate) -> one));
  }

  private static Set<String> listedTasks(Assignments incoming) {
    Set<String> ids = new HashSet<>(incoming.getEndedTasksList());
    incoming.getTasksList().forEach(task -> ids.add(task.getId()));
    return ids;
  }

  private void applyListeners() {
    List<Port> ownPorts =
        checkpoints().stream()
            .flatMap(checkpoint -> checkpoint.getStatus().getPortsList().stream())
            .toList();
    shared.ingress().apply(assignments.getListenersList(), assignments.getReleasesList(), ownPorts);
  }

  private JournalRecord snapshot() {
    return JournalRecord.newBuilder()
        .setAssignments(assignments)
        .addAllTasks(checkpoints())
        .addAllRetiredNetworks(shared.networks().retired())
        .build();
  }

  private void onJournalSaved() {
    if (!closed) {
      problemLogger.logNewProblems(shared.journal().saved());
      applyListeners();
      Set<String> live =
          Set.copyOf(Maps.filterValues(runners, task -> !task.isFinished()).keySet());
      if (assignments.hasPosition()) shared.files().retain(shared.context(), live);
    }
    onChange.run();
  }

  private void portsChanged() {
    shared.dataPlane().scheduleReconcile();
    onChange.run();
  }

  private static String describe(Position position) {
    return position.getClusterId() + "/" + position.getGeneration() + "/" + position.getIndex();
  }

  private final class EngineObserver implements EngineMonitor.Observer {
    @Override
    public void engineChanged() {
      isEngineUp = shared.monitor().problem().isEmpty();
      shared.dataPlane().engineChanged(isEngineUp);
      runners.values().forEach(TaskRunner::containerChanged);
      onChange.run();
    }

    @Override
    public void containerChanged(String taskId) {
      task(taskId).ifPresent(TaskRunner::containerChanged);
    }

    @Override
    public Consumer<EngineInventory> polling() {
      // A task or network that was owned when the poll began is not a stray, even if it has been
      // removed since.
      Set<String> tasksBefore = Set.copyOf(runners.keySet());
      List<String> retiredBefore = shared.networks().retired();
      return found -> {
        inventory = found;
        hasInventory = true;
        Predicate<String> ownsTask = id -> tasksBefore.contains(id) || runners.containsKey(id);
        if (assignments.hasPosition()) strays.reconcile(found, ownsTask, this::shouldRemove);
        if (removing
            && found.containers().isEmpty()
            && found.networks().isEmpty()
            && shared.dataPlane().isKernelClean()) removed.tryComplete();
        if (shared.networks().reconcile(retiredBefore, inventory.networks()))
          shared.journal().scheduleWrite();
        onChange.run();
      };
    }

    private boolean shouldRemove(Stray stray) {
      return removing
          || assignments.getSweepList().stream().map(Stray::getId).anyMatch(stray.getId()::equals);
    }
  }
}
