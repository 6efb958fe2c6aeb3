package dev.muster.agent.tasks;

import com.google.common.collect.Maps;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.agent.engine.EngineMonitor;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.lifecycle.UpdateOrdering;
import dev.muster.agent.network.DataPlaneController;
import dev.muster.agent.network.plan.RoutePlanner;
import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.JournalRecord;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.protocol.v1.PathsReply;
import dev.muster.protocol.v1.PathsRequest;
import dev.muster.protocol.v1.Position;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.rules.AgentProtocol;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.VolumeDriver;
import dev.muster.trust.CertificateIdentity;
import io.micrometer.core.instrument.Counter;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The core of the agent: applies the node's assignments to its tasks, networks and ingress, and provides the statuses that the session reports.
 */
public final class NodeWorkload {
  private static final Logger LOG = LoggerFactory.getLogger(NodeWorkload.class);

  private final CertificateIdentity identity;
  private final TaskRunnerContext node;
  private final StrayCollector strays;
  private final TaskProblemLogger log;
  private final TaskRunners runners = new TaskRunners();
  private final String address;
  private final AgentMetrics metrics;
  private final Promise<Void> dismissed = Promise.promise();
  private Runnable onChange = () -> {};
  private Assignments assignments = Assignments.getDefaultInstance();
  private EngineInventory inventory =
      new EngineInventory(List.of(), List.of(), Map.of(), List.of());
  private boolean surveyed;
  private boolean leaving;
  private boolean closed;
  private volatile boolean engineAnswers;

  /**
   * Resumes the journal's assignments at once, without waiting for a manager.
   */
  public NodeWorkload(
      Context context,
      CertificateIdentity identity,
      NodeDrivers host,
      JournalFile file,
      JournalRecord kept,
      LogArchive logs,
      AgentMetrics metrics) {
    this.metrics = metrics;
    this.identity = identity;
    log = new TaskProblemLogger(kept);
    var watch = new EngineMonitor(context.owner(), host.engine(), new Findings());
    this.address = host.address();
    Ingress ingress = host.ingress().open(this::portsChanged, runners::wake);
    var router =
        new DataPlaneController(
            context, identity.name(), ingress, host.kernel(), () -> onChange.run());
    var networks =
        new EngineNetworkReconciler(
            host.engine(), router, kept.getRetiredNetworksList(), watch::survey);
    this.strays = new StrayCollector(host.engine(), networks, watch::survey);
    this.node =
        new TaskRunnerContext(
            context,
            host.engine(),
            watch,
            host.images().open(runners::wake),
            ingress,
            router,
            networks,
            host.files(),
            new JournalWriter(context, file, kept, this::snapshot, this::saved),
            logs,
            Counter.builder("muster.container.restarts")
                .description("Containers made in place of a task's earlier one")
                .register(metrics.registry()));
    apply(kept.getAssignments(), kept.getTasksList());
  }

  /**
   * Sets the listener that runs when there may be something new to report.
   */
  public void onChange(Runnable listener) {
    onChange = listener;
  }

  /**
   * Applies the assignments, unless they are from another cluster or older than the current ones, or the node has been removed. Returns whether they were applied.
   */
  public boolean assign(Assignments given) {
    Position position = given.getPosition();
    if (!position.getClusterId().equals(identity.cluster())
        || UpdateOrdering.outdated(position, assignments.getPosition())) {
      LOG.warn(
          "Ignoring assignments at {}: this node is at {}",
          describe(position),
          describe(assignments.getPosition()));
      return false;
    }
    if (leaving) return false;
    node.journal().changed();
    apply(RoutePlanner.informed(given, assignments), List.of());
    return true;
  }

  public Position position() {
    return assignments.getPosition();
  }

  /**
   * What the node runs, for a cluster that was restored from a backup. Empty until there are assignments or the engine has answered.
   */
  public Optional<NodeInventory> recollection() {
    if (!assignments.hasPosition() && !surveyed) return Optional.empty();
    NodeInventory.Builder told =
        NodeInventory.newBuilder().setAssignments(assignments.toBuilder().clearCredentials());
    inventory
        .containers()
        .forEach(
            found ->
                told.addContainersBuilder()
                    .setId(found.id())
                    .setName(found.name())
                    .setTaskId(found.taskId()));
    return Optional.of(told.build());
  }

  /**
   * Handles the node's removal: deletes all that it holds for the cluster but volumes and images.
   */
  public void dismiss() {
    if (leaving) return;
    LOG.warn("This node was removed from its cluster, and removes its containers and networks");
    leaving = true;
    node.journal().changed();
    apply(Assignments.newBuilder().setPosition(assignments.getPosition()).build(), List.of());
    node.watch().survey();
  }

  public boolean isDismissed() {
    return leaving;
  }

  /**
   * Completes once a removed node has finished cleaning up.
   */
  public Future<Void> dismissed() {
    return dismissed.future();
  }

  /**
   * The statuses in the journal, except those not yet checked against the engine.
   */
  public List<TaskStatus> taskStatuses() {
    return node.journal().saved().getTasksList().stream()
        .map(TaskCheckpoint::getStatus)
        .filter(runners::reportable)
        .toList();
  }

  /** Empty until it is known whether the engine answers. */
  public Optional<NodeStatus> nodeStatus() {
    if (!node.watch().hasLooked()) return Optional.empty();
    NodeStatus.Builder status =
        NodeStatus.newBuilder()
            .setNodeId(identity.name())
            .addAllVolumes(inventory.volumes().keySet())
            .putAllVolumeDrivers(
                Maps.filterValues(
                    inventory.volumes(),
                    driver -> !driver.equals(VolumeDriver.getDefaultInstance())))
            .addAllForeignNetworks(inventory.foreignNetworks())
            .addAllListeners(node.ingress().listeners())
            .addAllReleased(node.ingress().released())
            .addAllNetworks(
                inventory.networks().stream().map(EngineInventory.ListedNetwork::name).toList())
            .addAllStrays(strays.found());
    node.watch().problem().ifPresent(status::setEngineProblem);
    node.watch()
        .info()
        .ifPresent(
            facts ->
                status.setFacts(
                    facts.toBuilder()
                        .setProtocol(AgentProtocol.VERSION)
                        .setAddress(address)
                        .setMetricsAddress(metrics.address())));
    node.router().describe(status);
    return Optional.of(status.build());
  }

  public Future<ResolveReply> resolve(ResolveRequest request) {
    return node.images().resolve(request);
  }

  public Future<PathsReply> inspectPaths(PathsRequest request) {
    return new BindSourceChecker(node.engine()).answer(request);
  }

  public Future<String> scrape() {
    return Future.fromCompletionStage(metrics.scrape().get().toCompletionStage(), node.context());
  }

  /**
   * Thread-safe.
   */
  public boolean engineAnswers() {
    return engineAnswers;
  }

  public Optional<TaskLogSource> output(String taskId) {
    return runners.of(taskId).map(TaskLogSource.class::cast);
  }

  public LogArchive logs() {
    return node.logs();
  }

  /**
   * Containers keep running.
   */
  public Future<Void> close() {
    closed = true;
    node.router().close();
    node.watch().close();
    runners.all().forEach(TaskRunner::close);
    node.images().close();
    node.engine().close();
    return node.ingress()
        .close()
        .eventually(node.journal()::settled)
        .eventually(node.logs()::settled);
  }

  private void apply(Assignments given, List<TaskCheckpoint> kept) {
    boolean first = !assignments.hasPosition();
    node.files().follow(given);
    assignments = given.toBuilder().clearContents().build();
    node.router().follow(assignments);
    if (given.hasPosition()) node.images().spare(assignments);
    boolean retired = node.networks().assign(given);
    boolean dropped = runners.follow(given, kept, node);
    if (given.hasPosition()) node.logs().retain(listedTasks(given));
    applyListeners();
    if (first || retired || dropped || given.getSweepCount() > 0) node.watch().survey();
  }

  private static Set<String> listedTasks(Assignments given) {
    Set<String> ids = new HashSet<>(given.getEndedTasksList());
    given.getTasksList().forEach(task -> ids.add(task.getId()));
    return ids;
  }

  private void applyListeners() {
    List<Port> ownPorts =
        runners.memories().stream()
            .flatMap(memory -> memory.getStatus().getPortsList().stream())
            .toList();
    node.ingress().apply(assignments.getListenersList(), assignments.getReleasesList(), ownPorts);
  }

  private JournalRecord snapshot() {
    return JournalRecord.newBuilder()
        .setAssignments(assignments)
        .addAllTasks(runners.memories())
        .addAllRetiredNetworks(node.networks().retired())
        .build();
  }

  private void saved() {
    if (!closed) {
      log.follow(node.journal().saved());
      applyListeners();
      if (assignments.hasPosition()) node.files().retain(node.context(), runners.liveTaskIds());
    }
    onChange.run();
  }

  private void portsChanged() {
    node.router().changed();
    onChange.run();
  }

  private static String describe(Position position) {
    return position.getClusterId() + "/" + position.getGeneration() + "/" + position.getIndex();
  }

  private final class Findings implements EngineMonitor.Observer {
    @Override
    public void engineChanged() {
      engineAnswers = node.watch().problem().isEmpty();
      node.router().engineChanged(engineAnswers);
      runners.all().forEach(TaskRunner::containerChanged);
      onChange.run();
    }

    @Override
    public void containerChanged(String taskId) {
      runners.of(taskId).ifPresent(TaskRunner::containerChanged);
    }

    @Override
    public Consumer<EngineInventory> surveying() {
      // A task or network that was owned when the poll began is not a stray, even if it has been
      // removed since.
      Set<String> tasksBefore = runners.taskIds();
      List<String> retiredBefore = node.networks().retired();
      return found -> {
        inventory = found;
        surveyed = true;
        if (assignments.hasPosition()) {
          strays.surveyed(
              inventory,
              id -> tasksBefore.contains(id) || runners.of(id).isPresent(),
              stray ->
                  leaving
                      || assignments.getSweepList().stream()
                          .anyMatch(order -> order.getId().equals(stray.getId())));
        }
        if (leaving
            && found.containers().isEmpty()
            && found.networks().isEmpty()
            && node.router().bare()) dismissed.tryComplete();
        if (node.networks().surveyed(retiredBefore, inventory.networks())) node.journal().changed();
        onChange.run();
      };
    }
  }
}
