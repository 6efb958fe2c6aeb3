package dev.muster.model.stats;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNullElseGet;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.Stats;
import dev.muster.api.v1.TaskStats;
import dev.muster.api.v1.UsageSummary;
import dev.muster.model.access.CallerScope;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.protocol.v1.TaskSample;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.SamplingIntervals;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One request for stats: which nodes to ask for what, and the answer that their samples give. It
 * keeps the tasks as they were when it was made, and never reads the view again. So the view may
 * change while the nodes answer, and another thread may add up the answer.
 */
public final class StatsQuery {
  private static final long DEFAULT_CPU_PERIOD_MICROS = 100_000;

  private final GetStatsRequest request;
  private final Instant now;
  private final QueryTarget target;
  private final boolean allServices;
  private final List<NodeView> nodes;
  private final ListMultimap<String, TaskView> tasksByService = ArrayListMultimap.create();
  private final ListMultimap<String, TaskView> tasksByNode = ArrayListMultimap.create();
  private final Map<String, String> nodeNames;
  private final UsageHistoryMerger history;

  /** Throws an {@code ApiException} for a name that is unknown or not the caller's. */
  public StatsQuery(CallerScope caller, GetStatsRequest request, Instant now) {
    ClusterView view = caller.view();
    this.request = request;
    this.now = now;
    target = QueryTarget.of(caller, request.getTarget());
    allServices = target.scope() == QueryTarget.Scope.CLUSTER && !caller.isLimited();
    nodes =
        request.getNode().isEmpty()
            ? view.nodes().stream().sorted(comparing(NodeView::name)).toList()
            : List.of(QueryTarget.node(view, request.getNode()));
    for (ServiceView service : target.services()) {
      for (TaskView task : target.tasksOf(view, service)) {
        if (!request.getNode().isEmpty() && !task.nodeId().equals(nodes.get(0).id())) continue;
        tasksByService.put(service.name(), task);
        tasksByNode.put(task.nodeId(), task);
      }
    }
    nodeNames = Maps.toMap(tasksByNode.keySet(), view::nodeName);
    history = UsageHistoryMerger.until(now);
  }

  public List<NodeView> nodesToAsk() {
    return nodes.stream()
        .filter(node -> tasksByNode.get(node.id()).stream().anyMatch(StatsQuery::mayRun))
        .toList();
  }

  public StatsRequest agentRequest() {
    StatsRequest.Builder asked = StatsRequest.newBuilder();
    if (!allServices) target.services().forEach(service -> asked.addServiceIds(service.id()));
    target.task().ifPresent(task -> asked.setTaskId(task.id()));
    return asked.build();
  }

  /** Any node may hold the history of a task whose record is gone. */
  public List<NodeView> nodesToAskForHistory() {
    // An agent takes an empty list of services to mean all.
    if (!request.getHistory() || (!allServices && target.services().isEmpty())) return List.of();
    if (target.task().isEmpty()) return nodes;
    return nodes.stream().filter(node -> tasksByNode.containsKey(node.id())).toList();
  }

  public StatsRequest historyRequest() {
    return agentRequest().toBuilder().setHistory(history.range(now)).build();
  }

  /** The time of the history's first point, which changes only once a step. */
  public Instant historyStart() {
    return history.times().get(0);
  }

  /** Takes the replies to {@link #agentRequest} and to {@link #historyRequest}. */
  public Stats answer(NodeSamples samples, NodeSamples histories) {
    Stats.Builder stats = Stats.newBuilder().setTime(ProtoTimes.timestamp(now));
    Map<String, UsageSummary> byTask = addServicesAndTasks(stats, samples);
    stats.setTotal(UsageSummaries.sum(List.copyOf(byTask.values())));
    ListMultimap<String, Instant> gaps = ArrayListMultimap.create();
    if (request.getHistory())
      stats
          .addAllHistory(history.merge(histories, tasksByNode, gaps::put))
          .setHistoryStep(ProtoTimes.proto(SamplingIntervals.STEP));
    for (NodeView node : nodes) {
      List<TaskView> tasks = tasksByNode.get(node.id()).stream().filter(this::isListed).toList();
      UsageSummary sum =
          UsageSummaries.sum(tasks.stream().map(task -> byTask.get(task.id())).toList());
      if (!tasks.isEmpty() || request.getTarget().isEmpty())
        stats
            .addNodesBuilder()
            .setName(node.name())
            .setSummary(sum)
            .setCapacity(node.facts().getCapacity())
            .setReserved(
                TaskTemplates.totalReservations(
                    tasks.stream().filter(StatsQuery::mayRun).map(TaskView::record).toList()));
      if (sum.hasUsage() && !gaps.containsKey(node.id())) continue;
      stats
          .addMissingNodesBuilder()
          .setName(node.name())
          .setReason(
              sum.hasUsage()
                  ? histories.whyLacking(node.id(), gaps.get(node.id()))
                  : samples.whyUnmeasured(node.id()));
    }
    return stats.build();
  }

  /** Returns the summary of each listed task, by its id. */
  private Map<String, UsageSummary> addServicesAndTasks(Stats.Builder stats, NodeSamples samples) {
    boolean listTasks =
        request.getTasks()
            || target.scope() == QueryTarget.Scope.SERVICE
            || target.scope() == QueryTarget.Scope.TASK;
    Map<String, Map<String, TaskSample>> byNode = new HashMap<>();
    samples
        .replies()
        .forEach(
            (nodeId, reply) -> {
              Map<String, TaskSample> own = new HashMap<>();
              reply.getTasksList().forEach(sample -> own.put(sample.getTaskId(), sample));
              byNode.put(nodeId, own);
            });
    Map<String, UsageSummary> byTask = new HashMap<>();
    for (ServiceView service : target.services()) {
      List<UsageSummary> parts = new ArrayList<>();
      for (TaskView task : tasksByService.get(service.name())) {
        if (!isListed(task)) continue;
        TaskSample sample =
            Optional.ofNullable(byNode.get(task.nodeId()))
                .map(own -> requireNonNullElseGet(own.get(task.id()), () -> withoutContainer(task)))
                .orElseGet(() -> withoutReply(task, samples));
        UsageSummary summary = summary(service, task, sample);
        parts.add(summary);
        byTask.put(task.id(), summary);
        if (listTasks)
          stats.addTasks(describe(task).setSummary(summary).setReason(sample.getError()));
      }
      if (target.task().isEmpty() && (request.getNode().isEmpty() || !parts.isEmpty()))
        stats
            .addServicesBuilder()
            .setName(service.name())
            .setStack(service.stack())
            .setSummary(UsageSummaries.sum(parts));
    }
    return byTask;
  }

  /** An agent that has just started may not have found the task's container yet. */
  private static TaskSample withoutContainer(TaskView task) {
    return task.running() && task.wanted()
        ? TaskSample.newBuilder().setError("its agent has no sample of it").build()
        : TaskSample.getDefaultInstance();
  }

  private static TaskSample withoutReply(TaskView task, NodeSamples samples) {
    return mayRun(task)
        ? TaskSample.newBuilder().setError("its node: " + samples.failure(task.nodeId())).build()
        : TaskSample.getDefaultInstance();
  }

  private static UsageSummary summary(ServiceView service, TaskView task, TaskSample sample) {
    Resources limits = limits(service, task);
    UsageSummary summary =
        switch (sample.getResultCase()) {
          case USAGE -> UsageSummaries.measured(sample.getUsage(), limits);
          case ERROR -> UsageSummaries.unmeasured(limits);
          case RESULT_NOT_SET -> UsageSummaries.idle(limits);
        };
    int restarts = task.status().getAttempts() - 1;
    return restarts > 0 ? summary.toBuilder().setRestarts(restarts).build() : summary;
  }

  /** Those of the task's own revision, which differ from the service's during a rollout. */
  private static Resources limits(ServiceView service, TaskView task) {
    var template =
        service.revisionOf(task.template()).orElse(service.current()).getSpec().getTemplate();
    ContainerSettings settings = template.getContainer();
    if (settings.getCpuQuota() <= 0) return template.getLimits();
    long period = settings.getCpuPeriod() > 0 ? settings.getCpuPeriod() : DEFAULT_CPU_PERIOD_MICROS;
    return template.getLimits().toBuilder()
        .setNanoCpus(Math.round(1e9 * settings.getCpuQuota() / period))
        .build();
  }

  private TaskStats.Builder describe(TaskView task) {
    return TaskStats.newBuilder()
        .setId(task.id())
        .setName(task.name())
        .setService(task.service())
        .setNode(nodeNames.getOrDefault(task.nodeId(), ""));
  }

  /** The same tasks as in {@code muster ps}. */
  private boolean isListed(TaskView task) {
    return task.wanted() || task.leaving() || target.task().isPresent();
  }

  private static boolean mayRun(TaskView task) {
    return task.occupiesNode() && task.desired() != DESIRED_STATE_PREPARE;
  }
}
