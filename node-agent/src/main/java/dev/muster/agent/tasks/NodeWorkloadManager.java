package dev.muster.agent.tasks;

import com.google.protobuf.Duration;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.agent.engine.EngineMonitor;
import dev.muster.agent.images.DiskMonitor;
import dev.muster.agent.images.ImageTransfers;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.lifecycle.StaleMessageRules;
import dev.muster.agent.network.DataPlaneController;
import dev.muster.agent.network.plan.PeerPaths;
import dev.muster.agent.network.plan.TrafficPlanner;
import dev.muster.agent.stats.UsageSampler;
import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.JournalRecord;
import dev.muster.protocol.v1.PathsReply;
import dev.muster.protocol.v1.PathsRequest;
import dev.muster.protocol.v1.Position;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.Stray;
import dev.muster.streams.TransferStream;
import dev.muster.time.SteadyClock;
import dev.muster.trust.CertificateIdentity;
import io.micrometer.core.instrument.Counter;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The core of the agent: applies the node's assignments to its tasks, networks and ingress. */
public final class NodeWorkloadManager {
  private static final Logger LOG = LoggerFactory.getLogger(NodeWorkloadManager.class);

  private final CertificateIdentity identity;
  private final TaskRunnerContext shared;
  private final StrayCollector strays;
  private final ContainerAttacher attacher;
  private final TaskProblemLogger problemLogger;
  private final TaskRunners runners;
  private final NodeReporter reporter;
  private final UsageSampler usage;
  private final Counter restarts;
  private final DiskMonitor disks;
  private final ImageTransfers imageTransfers;
  private final Function<TransferStream, Future<Void>> volumeTransfers;
  private final Promise<Void> removed = Promise.promise();
  private Runnable onChange = () -> {};
  private Assignments assignments = Assignments.getDefaultInstance();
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
    this.identity = identity;
    problemLogger = new TaskProblemLogger(restored);
    var monitor = new EngineMonitor(context.owner(), drivers.engine(), new EngineObserver());
    this.imageTransfers = drivers.imageTransfers();
    this.volumeTransfers = drivers.volumeTransfers();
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
            this::countRestart);
    restarts =
        Counter.builder("muster.container.restarts")
            .description("Containers made in place of a task's earlier one")
            .register(metrics.registry());
    runners = new TaskRunners(shared);
    usage =
        new UsageSampler(
            context.owner(),
            drivers.engine(),
            runners::running,
            runners::uninspected,
            metrics.registry());
    disks = new DiskMonitor(context, shared.images(), file.folder(), () -> onChange.run());
    disks.start();
    reporter = new NodeReporter(identity.name(), shared, runners, strays, disks, drivers, metrics);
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

  public Future<ResolveReply> resolve(ResolveRequest request) {
    return shared.images().resolve(request);
  }

  public Future<PathsReply> inspectPaths(PathsRequest request) {
    return new BindSourceChecker(engine()).inspectPaths(request);
  }

  /** Thread-safe. */
  public boolean isEngineUp() {
    return isEngineUp;
  }

  public Optional<TaskRunner> task(String taskId) {
    return runners.find(taskId);
  }

  public ContainerEngine engine() {
    return shared.engine();
  }

  public NodeReporter reporter() {
    return reporter;
  }

  public UsageSampler usage() {
    return usage;
  }

  public ContainerAttacher attacher() {
    return attacher;
  }

  public ImageTransfers imageTransfers() {
    return imageTransfers;
  }

  /** Serves one transfer about volumes, and then reports the volumes that have come or gone. */
  public Future<Void> serveVolumes(TransferStream stream) {
    return volumeTransfers.apply(stream).andThen(done -> shared.monitor().poll());
  }

  public LogArchive logs() {
    return shared.logs();
  }

  /** Containers keep running. */
  public Future<Void> close() {
    closed = true;
    shared.dataPlane().close();
    shared.monitor().close();
    usage.close();
    disks.close();
    runners.forEach(TaskRunner::close);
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
    reporter.setAssignments(assignments);
    shared.dataPlane().setAssignments(assignments);
    if (incoming.hasPosition()) shared.images().retainImages(assignments);
    boolean retired = shared.networks().assign(incoming, identity.name());
    attacher.assign(assignments);
    boolean dropped = runners.reconcile(assignments, restored);
    if (incoming.hasPosition()) shared.logs().retain(listedTasks(incoming));
    applyListeners();
    if (first || retired || dropped || incoming.getSweepCount() > 0) shared.monitor().poll();
  }

  private void countRestart(Template template) {
    restarts.increment();
    usage.countRestart(template.getServiceId());
  }

  private void wake(String taskId) {
    task(taskId).ifPresent(TaskRunner::wake);
  }

  private static Set<String> listedTasks(Assignments incoming) {
    Set<String> ids = new HashSet<>(incoming.getEndedTasksList());
    incoming.getTasksList().forEach(task -> ids.add(task.getId()));
    return ids;
  }

  private void applyListeners() {
    List<Port> ownPorts =
        runners.checkpoints().stream()
            .flatMap(checkpoint -> checkpoint.getStatus().getPortsList().stream())
            .toList();
    shared.ingress().apply(assignments.getListenersList(), assignments.getReleasesList(), ownPorts);
  }

  private JournalRecord snapshot() {
    return JournalRecord.newBuilder()
        .setAssignments(assignments)
        .addAllTasks(runners.checkpoints())
        .addAllRetiredNetworks(shared.networks().retired())
        .setClockJumps(clockJumps())
        .build();
  }

  private static Duration clockJumps() {
    return ProtoTimes.proto(SteadyClock.SYSTEM.read().jumps());
  }

  private void onJournalSaved() {
    if (!closed) {
      problemLogger.logNewProblems(shared.journal().saved());
      applyListeners();
      usage.sampleNewContainers();
      if (assignments.hasPosition())
        shared.files().retain(shared.context(), runners.unfinishedIds());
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
      runners.forEach(TaskRunner::containerChanged);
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
      Set<String> tasksBefore = runners.ids();
      List<String> retiredBefore = shared.networks().retired();
      return found -> {
        reporter.setInventory(found);
        if (!shared.journal().saved().getClockJumps().equals(clockJumps()))
          shared.journal().scheduleWrite();
        Predicate<String> ownsTask = id -> tasksBefore.contains(id) || task(id).isPresent();
        if (assignments.hasPosition()) strays.reconcile(found, ownsTask, this::shouldRemove);
        if (removing
            && found.containers().isEmpty()
            && found.networks().isEmpty()
            && shared.dataPlane().isKernelClean()) removed.tryComplete();
        if (shared.networks().reconcile(retiredBefore, found.networks()))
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
