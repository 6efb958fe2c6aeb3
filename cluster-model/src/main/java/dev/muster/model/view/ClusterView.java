package dev.muster.model.view;

import dev.muster.api.v1.NetworkSettings;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.TimeShift;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.PortLease;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.Write;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The ledger's records at one index, with the agents' latest reports. Not thread-safe. Records and
 * tasks are listed in name order, so that decisions are deterministic.
 */
public final class ClusterView {
  private record ServiceTasksKey() implements DerivedCache.CacheKey<List<TaskView>> {}

  private record TasksByKindKey(boolean runs) implements DerivedCache.CacheKey<List<TaskView>> {}

  private record AllServicesKey() implements DerivedCache.CacheKey<List<ServiceView>> {}

  private final List<RecordTable> tables = new ArrayList<>();
  private final TaskTable tasks = new TaskTable();
  private final NodeTable nodes = new NodeTable();
  private final GroupedByOwner<NetworkRecord> networksByService = new GroupedByOwner<>();
  private final GroupedByOwner<NetworkRecord> networksByNode = new GroupedByOwner<>();
  private final DerivedCaches caches = new DerivedCaches(this);
  private long index;
  private Duration clockJumps = Duration.ZERO;
  private long ownTimesAfter;
  private ViewChanges changes = ViewChanges.empty();

  /** The ledger index of the last change applied. */
  public long index() {
    return index;
  }

  public <T> Optional<T> find(RecordKind<T> kind, String name) {
    VersionedRecord stored = table(kind.number()).get(name);
    return stored == null ? Optional.empty() : Optional.of(kind.unwrap().apply(stored.entry()));
  }

  public <T> List<T> all(RecordKind<T> kind) {
    return table(kind.number()).values(kind);
  }

  /** The record's version, or zero if there is no such record. */
  public long version(Key key) {
    VersionedRecord stored = table(key.getKind()).get(key.getName());
    return stored == null ? 0 : stored.version();
  }

  public Optional<ServiceView> service(String name) {
    return find(RecordKind.SERVICE, name).map(ServiceView::new);
  }

  /** The service, unless it is being removed. */
  public Optional<ServiceView> liveService(String name) {
    return service(name).filter(service -> !service.removed());
  }

  /** Whether the service exists and passes the test. */
  public boolean hasService(String name, Predicate<ServiceView> test) {
    return service(name).filter(test).isPresent();
  }

  public List<ServiceView> services() {
    return cachedForKind(
        RecordKind.SERVICE,
        new AllServicesKey(),
        () -> all(RecordKind.SERVICE).stream().map(ServiceView::new).toList());
  }

  /** The services that are not being removed. */
  public Stream<ServiceView> liveServices() {
    return services().stream().filter(service -> !service.removed());
  }

  /** The leases on all ports. */
  public Stream<PortLease> portLeases() {
    return all(RecordKind.PORT).stream().flatMap(port -> port.getLeasesList().stream());
  }

  public Optional<TaskView> task(String id) {
    return tasks.find(id);
  }

  /** All of the service's tasks: those of its slots, and its runs. */
  public List<TaskView> tasksOf(String service) {
    return taskCache().get(service, new ServiceTasksKey(), () -> tasks.ofService(service));
  }

  /** The tasks that fill the service's slots, or once did. */
  public List<TaskView> replicasOf(String service) {
    return tasksOf(service, /* runs= */ false);
  }

  public List<TaskView> runsOf(String service) {
    return tasksOf(service, /* runs= */ true);
  }

  private List<TaskView> tasksOf(String service, boolean runs) {
    return taskCache()
        .get(
            service,
            new TasksByKindKey(runs),
            () -> tasksOf(service).stream().filter(task -> task.isRun() == runs).toList());
  }

  /** The node's tasks. An empty id gives the tasks that have no node yet. */
  public List<TaskView> tasksOn(String nodeId) {
    return tasks.onNode(nodeId);
  }

  /**
   * The tasks that the scheduler has blocked with a cause, or until another task stops. Those that
   * no node fits are left out, since there may be very many.
   */
  public List<TaskView> blockedTasks() {
    return blockedServices().stream().flatMap(name -> blockedTasksOf(name).stream()).toList();
  }

  /** The service's part of {@link #blockedTasks}. */
  public List<TaskView> blockedTasksOf(String service) {
    return tasks.blockedOf(service);
  }

  /** The services that have {@link #blockedTasks}. */
  public Set<String> blockedServices() {
    return tasks.blockedServices();
  }

  /** The services with a task that no node fits. */
  public Set<String> unfitServices() {
    return tasks.unfitServices();
  }

  /** The services that have tasks, whether or not they still have a record. */
  public Set<String> servicesWithTasks() {
    return tasks.services();
  }

  /** The names of the networks that list the service as a user. */
  public Set<String> networksOf(String service) {
    return networksByService.of(service).keySet();
  }

  /** The names of the networks on which the node has an address. */
  public Set<String> networksOn(String nodeId) {
    return networksByNode.of(nodeId).keySet();
  }

  public Optional<NodeView> node(String id) {
    return nodes.find(id);
  }

  /** Whether the node exists and passes the test. */
  public boolean hasNode(String id, Predicate<NodeView> test) {
    return node(id).filter(test).isPresent();
  }

  public List<NodeView> nodes() {
    return nodes.all();
  }

  /** Caches, per service, values that depend only on its record and the nodes' names and facts. */
  public DerivedCache specCache() {
    return caches.specCache;
  }

  /**
   * Caches, per service, values that also depend on its tasks, their reports, and the records of
   * their nodes and networks.
   */
  public DerivedCache taskCache() {
    return caches.taskCache;
  }

  /** The view's aggregate of this class, created on first use and brought up to date. */
  public <T extends IncrementalTotal> T aggregate(Class<T> kind, Function<ClusterView, T> factory) {
    return caches.aggregate(kind, factory);
  }

  /** Caches, per network, values that depend on its record and its nodes' records. */
  public DerivedCache networkCache() {
    return caches.networkCache;
  }

  /** Like {@link DerivedCache#get}, for a value that depends only on the records of one kind. */
  public <T> T cachedForKind(
      RecordKind<?> kind, DerivedCache.CacheKey<T> key, Supplier<T> compute) {
    return table(kind.number()).cache().get("", key, compute);
  }

  public NetworkSettings networkSettings() {
    return find(RecordKind.CLUSTER, "")
        .filter(ClusterRecord::hasNetworkSettings)
        .map(ClusterRecord::getNetworkSettings)
        .orElse(OverlayConstants.UPGRADED_SETTINGS);
  }

  /** Whether the node may exchange plain text, with another node that may. */
  public boolean allowsPlainText(NodeRecord node) {
    return switch (networkSettings().getEncryption()) {
      case ENCRYPTION_OFF -> true;
      case ENCRYPTION_SWITCHING -> !node.getEncryptedOnly();
      case ENCRYPTION_ON, ENCRYPTION_UNSPECIFIED, UNRECOGNIZED -> false;
    };
  }

  /** The node's name, even if the node has been removed. */
  public String nodeName(String id) {
    return find(RecordKind.NODE, id)
        .or(() -> find(RecordKind.REMOVED_NODE, id))
        .map(NodeRecord::getName)
        .orElse(id);
  }

  /** An independent copy, for trying out changes. */
  public ClusterView copy() {
    return snapshot().get();
  }

  /** Captures the view as it is now. Any thread may then do the slower work of building a copy. */
  public Supplier<ClusterView> snapshot() {
    long at = index;
    List<VersionedRecord> records =
        tables.stream().flatMap(table -> table.stored().stream()).toList();
    List<TaskStatus> taskReports = tasks.reports();
    List<NodeStatus> nodeReports = nodes.reports();
    return () -> {
      var copy = new ClusterView();
      copy.reset(at, records);
      taskReports.forEach(copy::observe);
      nodeReports.forEach(copy::observe);
      copy.takeChanges();
      return copy;
    };
  }

  /** Applies one committed batch. */
  public void apply(long newIndex, List<Write> writes) {
    for (Write write : writes) {
      replace(write.getKey(), written(write, newIndex));
    }
    index = newIndex;
  }

  /**
   * Applies an uncommitted write without adding to the change set. Returns the undo action, which
   * must run before the view gets another update.
   */
  Runnable applyTentatively(Write write) {
    Key key = write.getKey();
    VersionedRecord old = table(key.getKind()).get(key.getName());
    Optional<TaskStatus> taskReport =
        RecordKind.TASK.matches(key) ? task(key.getName()).map(TaskView::report) : Optional.empty();
    Optional<NodeStatus> nodeReport =
        RecordKind.NODE.matches(key) ? node(key.getName()).map(NodeView::report) : Optional.empty();
    runUntracked(() -> replace(key, written(write, index + 1)));
    return () ->
        runUntracked(
            () -> {
              replace(key, old);
              taskReport.ifPresent(this::observe);
              nodeReport.ifPresent(this::observe);
            });
  }

  /** Replaces all records with a snapshot. Only records that differ count as changed. */
  public void reset(long newIndex, Collection<VersionedRecord> all) {
    Set<Key> gone = new HashSet<>();
    tables.forEach(table -> table.stored().forEach(stored -> gone.add(stored.key())));
    for (VersionedRecord stored : all) {
      gone.remove(stored.key());
      if (version(stored.key()) != stored.version()) replace(stored.key(), stored);
    }
    gone.forEach(key -> replace(key, null));
    index = newIndex;
  }

  /** Stores a task's report, unless a later one is known. It may precede the task's record. */
  public void observe(TaskStatus status) {
    if (!tasks.observe(status)) return;
    TaskView task = task(status.getTaskId()).orElse(null);
    if (task == null) return;
    changes.services().add(task.service());
    caches.onTaskReported(task);
  }

  public void observe(NodeStatus status) {
    NodeStatus known = nodes.observe(status);
    if (status.equals(known)) return;
    changes.nodes().add(status.getNodeId());
    if (known == null || known.hasEngineProblem() != status.hasEngineProblem())
      changes.eligibilityChanged().add(status.getNodeId());
    if (known == null || !inventory(known).equals(inventory(status)))
      changes.inventoryChanged().add(status.getNodeId());
  }

  private static List<Object> inventory(NodeStatus status) {
    return List.of(
        status.getVolumesList(), status.getVolumeDriversMap(), status.getForeignNetworksList());
  }

  /** Drops the reports of all tasks and nodes except the given ones. */
  public void retainReports(Set<String> taskIds, Set<String> nodeIds) {
    tasks.retainReports(taskIds);
    nodes.retainReports(nodeIds);
    caches.onReportsDropped();
  }

  /** How far the host's clock has jumped in all, as far as this view has followed it. */
  public Duration clockJumps() {
    return clockJumps;
  }

  /** From now on, this host's clock gives the times in new records and in reports. */
  public void useOwnClock() {
    ownTimesAfter = Math.min(ownTimesAfter, index);
  }

  /** Another process gives the times, so a jump of this host's clock says nothing about them. */
  public void useOthersClock() {
    ownTimesAfter = Long.MAX_VALUE;
  }

  /**
   * Moves the reports' times and the {@link RecordTimeShifter} that this host's clock gave along
   * with it, so that each period keeps the time that it has left. The ledger learns of it only if a
   * record is rewritten.
   */
  public void followClock(Duration jumps) {
    if (jumps.equals(clockJumps)) return;
    var shift = new TimeShift(jumps.minus(clockJumps));
    clockJumps = jumps;
    if (ownTimesAfter == Long.MAX_VALUE) return;
    runUntracked(
        () -> {
          tasks.shiftReports(shift);
          nodes.reports().forEach(report -> nodes.observe(RecordTimeShifter.shift(report, shift)));
          for (RecordKind<?> kind : RecordTimeShifter.KINDS) {
            for (VersionedRecord stored : List.copyOf(table(kind.number()).stored()))
              replace(
                  stored.key(),
                  stored.version() > ownTimesAfter
                      ? RecordTimeShifter.shift(stored, shift)
                      : stored);
          }
        });
  }

  /** What has changed since the last call. */
  public ViewChanges takeChanges() {
    ViewChanges taken = changes;
    changes = ViewChanges.empty();
    return taken;
  }

  private void runUntracked(Runnable change) {
    ViewChanges pending = takeChanges();
    change.run();
    changes = pending;
  }

  private static @Nullable VersionedRecord written(Write write, long version) {
    return write.hasEntry() ? new VersionedRecord(write.getKey(), write.getEntry(), version) : null;
  }

  private void replace(Key key, @Nullable VersionedRecord stored) {
    String name = key.getName();
    VersionedRecord old = table(key.getKind()).replace(name, stored);
    caches.onRecordReplaced(old, stored);
    if (!onlyCountsNetworks(old, stored)) changes.records().add(key);
    if (RecordKind.TASK.matches(key)) {
      if (old != null) markChanged(old.entry().getTask());
      if (stored == null) {
        tasks.remove(name);
      } else {
        tasks.put(stored.entry().getTask());
        markChanged(stored.entry().getTask());
      }
    } else if (RecordKind.SERVICE.matches(key)
        || RecordKind.ROLLOUT.matches(key)
        || RecordKind.SCHEDULE.matches(key)
        || RecordKind.HISTORY.matches(key)) {
      changes.services().add(name);
    } else if (RecordKind.NETWORK.matches(key)) {
      reindexNetwork(name, network(old), network(stored));
    } else if (RecordKind.SWEEP.matches(key)) {
      changes.nodes().add(name);
    } else if (RecordKind.NODE.matches(key)) {
      changes.nodes().add(name);
      changes.eligibilityChanged().add(name);
      if (stored == null) nodes.remove(name);
      else nodes.put(stored.entry().getNode());
    }
  }

  /** A change to the cluster's record wakes every service, which a new network must not. */
  private static boolean onlyCountsNetworks(
      @Nullable VersionedRecord old, @Nullable VersionedRecord stored) {
    if (old == null || stored == null || !stored.entry().hasCluster()) return false;
    ClusterRecord before = old.entry().getCluster();
    ClusterRecord after = stored.entry().getCluster();
    return before.getLastVni() != after.getLastVni()
        && before.toBuilder().setLastVni(after.getLastVni()).build().equals(after);
  }

  private void reindexNetwork(String name, NetworkRecord old, NetworkRecord network) {
    old.getGatewaysMap().keySet().forEach(node -> networksByNode.remove(node, name));
    old.getServicesList().forEach(service -> networksByService.remove(service, name));
    network.getGatewaysMap().keySet().forEach(node -> networksByNode.put(node, name, network));
    network.getServicesList().forEach(service -> networksByService.put(service, name, network));
  }

  private void markChanged(TaskRecord task) {
    changes.services().add(task.getService());
    if (!task.getNodeId().isEmpty()) changes.nodes().add(task.getNodeId());
  }

  private static NetworkRecord network(@Nullable VersionedRecord stored) {
    return stored == null ? NetworkRecord.getDefaultInstance() : stored.entry().getNetwork();
  }

  private RecordTable table(int number) {
    while (tables.size() <= number) tables.add(new RecordTable());
    return tables.get(number);
  }
}
