package dev.muster.gateway.monitoring;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static java.util.stream.Collectors.groupingBy;

import dev.muster.api.v1.Availability;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RolloutState;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.change.PortAllocator;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.query.ApiTaskMapper;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.Subnet;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.PortLease;
import io.micrometer.core.instrument.Tags;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;

/** Computes the cluster's metrics from the same queries as the API. No label names a task. */
final class ClusterMetrics {
  private static final double NANO = 1e9;

  private final ClusterView view;
  private final List<MetricSample> samples = new ArrayList<>();

  private ClusterMetrics(ClusterView view) {
    this.view = view;
  }

  static List<MetricSample> of(ClusterView view, Subnet addressPool) {
    var metrics = new ClusterMetrics(view);
    var queries = new ClusterQueries(view);
    queries.services("").getServicesList().forEach(metrics::service);
    queries.cluster().getNodesList().forEach(metrics::node);
    metrics.addPorts();
    metrics.addNetworks(addressPool);
    return metrics.samples;
  }

  private void service(Service apiService) {
    ServiceView service = view.service(apiService.getName()).orElseThrow();
    Tags labels = Tags.of("stack", apiService.getStack(), "service", apiService.getName());
    add(ClusterMetric.SERVICE_REPLICAS_WANTED, labels, apiService.getWanted());
    add(ClusterMetric.SERVICE_REPLICAS_RUNNING, labels, apiService.getRunning());
    add(ClusterMetric.SERVICE_REPLICAS_COMPLETED, labels, apiService.getCompleted());
    add(ClusterMetric.SERVICE_REVISION, labels, (double) apiService.getRevision());
    add(ClusterMetric.SERVICE_ATTEMPTS, labels, (double) apiService.getAttempts());
    for (RolloutState state : EnumSet.range(ROLLOUT_STATE_RUNNING, ROLLOUT_STATE_PAUSED)) {
      String stateName = state.name().replace("ROLLOUT_STATE_", "").toLowerCase(Locale.ROOT);
      addFlag(
          ClusterMetric.SERVICE_ROLLOUT_STATE,
          labels.and("state", stateName),
          apiService.getRollout().getState() == state);
    }
    var problems = new ServiceProblems(view, service);
    addTasks(service, problems, labels);
    problems.all().stream()
        .collect(groupingBy(found -> found.getProblem().getCause()))
        .forEach(
            (cause, found) ->
                addProblem(labels.and("reason", TaskStates.displayName(cause)), found));
  }

  private void addTasks(ServiceView service, ServiceProblems problems, Tags labels) {
    int failures = 0;
    for (TaskView task : view.tasksOf(service.name())) {
      if (!task.wanted() && !task.leaving()) continue;
      String state = TaskStates.displayName(ApiTaskMapper.state(view, task));
      String reason =
          problems.blocker(task).map(Problem::getCause).map(TaskStates::displayName).orElse("none");
      add(ClusterMetric.TASKS, labels.and("state", state, "reason", reason), 1);
      if (task.wanted()) failures = Math.max(failures, task.status().getFailures());
    }
    add(ClusterMetric.SERVICE_CONSECUTIVE_FAILURES, labels, failures);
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
    add(ClusterMetric.NODE_TASKS, labels, node.getTasks());
    add(ClusterMetric.NODE_CPU_CAPACITY_CORES, labels, node.getCapacity().getNanoCpus() / NANO);
    add(ClusterMetric.NODE_CPU_RESERVED_CORES, labels, node.getReserved().getNanoCpus() / NANO);
    add(
        ClusterMetric.NODE_MEMORY_CAPACITY_BYTES,
        labels,
        (double) node.getCapacity().getMemoryBytes());
    add(
        ClusterMetric.NODE_MEMORY_RESERVED_BYTES,
        labels,
        (double) node.getReserved().getMemoryBytes());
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
      add(ClusterMetric.PORT_LEASES, Tags.of("protocol", protocol, "state", "held"), (double) held);
      add(
          ClusterMetric.PORT_LEASES,
          Tags.of("protocol", protocol, "state", "releasing"),
          (double) (own.size() - held));
      long automatic =
          own.stream()
              .mapToInt(lease -> lease.getPort().getPublished())
              .filter(
                  number ->
                      number >= PortAllocator.FIRST_AUTOMATIC
                          && number <= PortAllocator.LAST_AUTOMATIC)
              .distinct()
              .count();
      addPool(
          "ports",
          protocol,
          automatic,
          PortAllocator.LAST_AUTOMATIC - PortAllocator.FIRST_AUTOMATIC + 1);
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
    view.nodes()
        .forEach(
            node ->
                node.status().getSubnetsList().forEach(range -> taken.add(Subnet.ofRange(range))));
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
    samples.add(new MetricSample(metric, labels, value));
  }
}
