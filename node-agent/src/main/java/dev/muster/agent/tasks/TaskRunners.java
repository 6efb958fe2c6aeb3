package dev.muster.agent.tasks;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.muster.agent.engine.ContainerPlan;
import dev.muster.agent.lifecycle.TaskStateMachine;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps one {@link TaskRunner} for each assigned task. */
final class TaskRunners {
  private static final Logger LOG = LoggerFactory.getLogger(TaskRunners.class);

  private final Map<String, TaskRunner> byTask = new LinkedHashMap<>();

  /**
   * Gives each task's runner its assignment, and closes the runners of unassigned tasks. Returns
   * whether any were closed.
   *
   * @param restored the journal's checkpoints, for tasks that have no runner yet
   */
  boolean reconcile(
      Assignments assignments, List<TaskCheckpoint> restored, TaskRunnerContext shared) {
    Map<String, Template> templates = index(assignments.getTemplatesList(), Template::getId);
    Map<String, TaskCheckpoint> checkpoints =
        index(restored, checkpoint -> checkpoint.getStatus().getTaskId());
    Map<String, NetworkAssignment> networks =
        index(assignments.getNetworksList(), network -> network.getSpec().getName());
    Set<String> dropped = new HashSet<>(byTask.keySet());
    for (TaskAssignment task : assignments.getTasksList()) {
      String id = task.getId();
      dropped.remove(id);
      Template template = templates.get(task.getTemplateId());
      if (template == null) {
        LOG.error("Task {} is assigned without its template", id);
        continue;
      }
      var plan =
          new ContainerPlan(
              task,
              template,
              template.getTask().getNetworksList().stream()
                  .flatMap(attachment -> Stream.ofNullable(networks.get(attachment.getNetwork())))
                  .toList(),
              shared.files().paths(id, template));
      TaskRunner runner = byTask.get(id);
      if (runner == null) {
        runner =
            new TaskRunner(
                shared,
                plan,
                checkpoints.getOrDefault(
                    id, TaskStateMachine.initialCheckpoint(id, Instant.now())));
        byTask.put(id, runner);
      }
      runner.assign(plan, assignments.getCredentialsList());
    }
    for (String id : dropped) requireNonNull(byTask.remove(id)).close();
    return !dropped.isEmpty();
  }

  Optional<TaskRunner> find(String taskId) {
    return Optional.ofNullable(byTask.get(taskId));
  }

  Collection<TaskRunner> all() {
    return byTask.values();
  }

  Set<String> taskIds() {
    return Set.copyOf(byTask.keySet());
  }

  /** The tasks that may still need a container. */
  Set<String> liveTaskIds() {
    return byTask.entrySet().stream()
        .filter(task -> !task.getValue().isFinished())
        .map(Map.Entry::getKey)
        .collect(toSet());
  }

  void wake(String taskId) {
    find(taskId).ifPresent(TaskRunner::wake);
  }

  List<TaskCheckpoint> checkpoints() {
    return all().stream().map(runner -> runner.tracker().checkpoint()).toList();
  }

  boolean isReportable(TaskStatus status) {
    return find(status.getTaskId())
        .filter(runner -> runner.tracker().isReportable(status))
        .isPresent();
  }

  private static <T> Map<String, T> index(List<T> items, Function<T, String> key) {
    return items.stream().collect(toMap(key, item -> item, (one, duplicate) -> one));
  }
}
