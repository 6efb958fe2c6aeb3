package dev.muster.agent.tasks;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Maps;
import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.images.PullLogins;
import dev.muster.agent.stats.RunningTask;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The runner of each task that is assigned to the node. */
final class TaskRunners {
  private static final Logger LOG = LoggerFactory.getLogger(TaskRunners.class);

  private final TaskRunnerContext shared;
  private final Map<String, TaskRunner> runners = new LinkedHashMap<>();

  TaskRunners(TaskRunnerContext shared) {
    this.shared = shared;
  }

  /**
   * Gives each task's runner its assignment, and closes the runners of unassigned tasks. Returns
   * whether any were closed.
   *
   * @param restored the journal's checkpoints, for tasks that have no runner yet
   */
  boolean reconcile(Assignments assignments, List<TaskCheckpoint> restored) {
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

  Optional<TaskRunner> find(String taskId) {
    return Optional.ofNullable(runners.get(taskId));
  }

  void forEach(Consumer<TaskRunner> action) {
    runners.values().forEach(action);
  }

  Set<String> ids() {
    return Set.copyOf(runners.keySet());
  }

  Set<String> unfinishedIds() {
    return Set.copyOf(Maps.filterValues(runners, task -> !task.isFinished()).keySet());
  }

  List<RunningTask> running() {
    return runners.values().stream().flatMap(task -> task.running().stream()).toList();
  }

  List<RunningTask> uninspected() {
    return runners.values().stream().flatMap(task -> task.uninspected().stream()).toList();
  }

  List<TaskCheckpoint> checkpoints() {
    return runners.values().stream().map(TaskRunner::checkpoint).toList();
  }

  private static <T> Map<String, T> index(List<T> items, Function<T, String> key) {
    return items.stream().collect(toMap(key, item -> item, (one, duplicate) -> one));
  }
}
