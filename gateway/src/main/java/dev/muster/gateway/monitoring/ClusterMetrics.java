package dev.muster.gateway.monitoring;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_CANARY;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.model.change.PortAllocator.FIRST_AUTOMATIC;
import static dev.muster.model.change.PortAllocator.LAST_AUTOMATIC;
import static java.util.stream.Collectors.groupingBy;

import dev.muster.api.v1.Availability;
import dev.muster.api.v1.BackupSchedule;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.RolloutState;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.Webhook;
import dev.muster.gateway.monitoring.DynamicMeters.SeriesKey;
import dev.muster.model.alert.Webhooks;
import dev.muster.model.command.BackupSchedules;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.status.ServiceStatus.ReplicaCounts;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.Subnet;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.PortLease;
import io.micrometer.core.instrument.Tags;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Computes the cluster's metrics from the same statuses as the API. No label names a task. */
final class ClusterMetrics {
  private static final double NANO = 1e9;

  private final ClusterView view;
  private final Map<SeriesKey, Double> values = new HashMap<>();

  private ClusterMetrics(ClusterView view) {
    this.view = view;
  }

  static Map<SeriesKey, Double> of(ClusterView view, Subnet addressPool) {
    var metrics = new ClusterMetrics(view);
    view.services().forEach(metrics::service);
    new ClusterQueries(view).cluster().getNodesList().forEach(metrics::node);
    BackupSchedules.find(view, Instant.now()).ifPresent(metrics::addBackups);
    Webhooks.list(view).forEach(metrics::addWebhook);
    metrics.addPorts();
    metrics.addNetworks(addressPool);
    return metrics.values;
  }

  private void service(ServiceView service) {
    var status = ServiceStatus.of(view, service);
    ReplicaCounts replicas = status.replicas();
    Tags labels = Tags.of("stack", service.stack(), "service", service.name());
    add(ClusterMetric.SERVICE_REPLICAS_WANTED, labels, replicas.wanted());
    add(ClusterMetric.SERVICE_REPLICAS_RUNNING, labels, replicas.running());
    add(ClusterMetric.SERVICE_REPLICAS_COMPLETED, labels, replicas.completed());
    add(ClusterMetric.SERVICE_REVISION, labels, (double) service.current().getNumber());
    add(ClusterMetric.SERVICE_ATTEMPTS, labels, (double) status.attempts());
    add(ClusterMetric.SERVICE_CONSECUTIVE_FAILURES, labels, status.consecutiveFailures());
    RolloutState current = status.rollout().getState();
    for (RolloutState state : EnumSet.range(ROLLOUT_STATE_RUNNING, ROLLOUT_STATE_CANARY)) {
      String stateName = state.name().replace("ROLLOUT_STATE_", "").toLowerCase(Locale.ROOT);
      addFlag(
          ClusterMetric.SERVICE_ROLLOUT_STATE, labels.and("state", stateName), current == state);
    }
    addTasks(service, labels);
    status.problems().stream()
        .collect(groupingBy(found -> found.getProblem().getCause()))
        .forEach(
            (cause, found) ->
                addProblem(labels.and("reason", TaskStates.displayName(cause)), found));
  }

  private void addTasks(ServiceView service, Tags labels) {
    var problems = new ServiceProblems(view, service);
    for (TaskView task : view.tasksOf(service.name())) {
      if (!task.wanted() && !task.leaving()) continue;
      String state = TaskStates.displayName(task.shownState(view));
      String reason =
          problems.blocker(task).map(Problem::getCause).map(TaskStates::displayName).orElse("none");
      add(ClusterMetric.TASKS, labels.and("state", state, "reason", reason), 1);
    }
  }

  private void addProblem(Tags labels, List<ServiceProblem> found) {
    addFlag(
        ClusterMetric.SERVICE_PROBLEM, labels, found.stream().anyMatch(ServiceProblem::getCurrent));
    long last =
        found.stream()
            .mapToLong(one -> one.getProblem().getLastTime().getSeconds())
            .max()
            .orElseThrow();
    add(ClusterMetric.SERVICE_PROBLEM_TIMESTAMP_SECONDS, labels, (double) last);
  }

  private void node(Node node) {
    Tags labels = Tags.of("node", node.getName());
    String availability =
        node.getAvailability() == Availability.AVAILABILITY_UNSPECIFIED
            ? "active"
            : node.getAvailability().name().replace("AVAILABILITY_", "").toLowerCase(Locale.ROOT);
    add(
        ClusterMetric.NODE_INFO,
        labels
            .and("role", node.getManager() ? "manager" : "worker")
            .and("availability", availability)
            .and("platform", node.getPlatform())
            .and("engine_version", node.getEngineVersion()),
        1);
    addFlag(ClusterMetric.NODE_UP, labels, !node.getDown());
    addFlag(ClusterMetric.NODE_READY, labels, node.getReady());
    addFlag(ClusterMetric.NODE_MAINTENANCE, labels, node.hasMaintenance());
    addFlag(ClusterMetric.NODE_UNENCRYPTED, labels, node.getUnencryptedCount() > 0);
    add(ClusterMetric.NODE_TASKS, labels, node.getTasks());
    Resources capacity = node.getCapacity();
    Resources reserved = node.getReserved();
    add(ClusterMetric.NODE_CPU_CAPACITY_CORES, labels, capacity.getNanoCpus() / NANO);
    add(ClusterMetric.NODE_CPU_RESERVED_CORES, labels, reserved.getNanoCpus() / NANO);
    add(ClusterMetric.NODE_MEMORY_CAPACITY_BYTES, labels, (double) capacity.getMemoryBytes());
    add(ClusterMetric.NODE_MEMORY_RESERVED_BYTES, labels, (double) reserved.getMemoryBytes());
  }

  private void addBackups(BackupSchedule schedule) {
    addFlag(ClusterMetric.BACKUP_OVERDUE, Tags.empty(), schedule.getOverdue());
    add(
        ClusterMetric.BACKUP_LAST_TIMESTAMP_SECONDS,
        Tags.empty(),
        (double) schedule.getLastTime().getSeconds());
  }

  private void addWebhook(Webhook webhook) {
    Tags labels = Tags.of("webhook", webhook.getName());
    addFlag(ClusterMetric.WEBHOOK_FAILING, labels, webhook.getFailures() > 0);
    add(ClusterMetric.WEBHOOK_QUEUED_ALERTS, labels, webhook.getQueued());
    add(ClusterMetric.WEBHOOK_DROPPED_ALERTS, labels, (double) webhook.getDropped());
  }

  private void addPorts() {
    List<PortLease> leases =
        view.all(RecordKind.PORT).stream().flatMap(port -> port.getLeasesList().stream()).toList();
    for (String protocol : List.of("tcp", "udp")) {
      List<PortLease> own =
          leases.stream()
              .filter(lease -> PublishedPorts.protocol(lease.getPort()).equals(protocol))
              .toList();
      long held = own.stream().filter(lease -> lease.getReleaseId().isEmpty()).count();
      Tags labels = Tags.of("protocol", protocol);
      add(ClusterMetric.PORT_LEASES, labels.and("state", "held"), (double) held);
      add(
          ClusterMetric.PORT_LEASES,
          labels.and("state", "releasing"),
          (double) (own.size() - held));
      long automatic =
          own.stream()
              .mapToInt(lease -> lease.getPort().getPublished())
              .filter(number -> number >= FIRST_AUTOMATIC && number <= LAST_AUTOMATIC)
              .distinct()
              .count();
      addPool("ports", protocol, automatic, LAST_AUTOMATIC - FIRST_AUTOMATIC + 1);
    }
  }

  private void addNetworks(Subnet addressPool) {
    List<Subnet> taken = new ArrayList<>();
    for (NetworkRecord network : view.all(RecordKind.NETWORK)) {
      Subnet subnet = Subnet.parse(network.getSubnet());
      taken.add(subnet);
      // A network that is confined to one node gets its addresses from that node's engine.
      if (network.getConfinedTo().isEmpty())
        addPool(
            "addresses",
            network.getSpec().getName(),
            NetworkMembership.addressesInUse(view, network).size(),
            subnet.hostCount());
    }
    for (NodeView node : view.nodes())
      node.status().getSubnetsList().forEach(range -> taken.add(Subnet.ofRange(range)));
    List<Subnet> blocks = SubnetAllocator.blocks(addressPool);
    long used = blocks.stream().filter(block -> taken.stream().anyMatch(block::overlaps)).count();
    addPool("subnets", addressPool.toString(), used, blocks.size());
  }

  private void addPool(String kind, String name, long used, long size) {
    Tags labels = Tags.of("kind", kind, "pool", name);
    add(ClusterMetric.POOL_USED, labels, (double) used);
    add(ClusterMetric.POOL_SIZE, labels, (double) size);
  }

  private void addFlag(ClusterMetric metric, Tags labels, boolean set) {
    add(metric, labels, set ? 1 : 0);
  }

  private void add(ClusterMetric metric, Tags labels, double value) {
    values.merge(new SeriesKey(metric, labels), value, Double::sum);
  }
}
