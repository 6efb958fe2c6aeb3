package dev.muster.model.query;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.muster.api.v1.Rollout;
import dev.muster.api.v1.Service;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.HistoryRecord;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Builds the API's service message from the view. */
final class ApiServiceMapper {
  // This many failures in a row are shown to users even if the task is running right now.
  private static final int FLAPPING_THRESHOLD = 2;

  private final ClusterView view;
  private final ServiceView service;
  private final List<TaskView> tasks;
  private final int slots;
  private final Optional<RolloutRecord> rollout;

  ApiServiceMapper(ClusterView view, ServiceView service) {
    this.view = view;
    this.service = service;
    this.tasks = view.tasksOf(service.name());
    this.slots = ServiceSlots.of(view, service).wanted().size();
    this.rollout = view.find(RecordKind.ROLLOUT, service.name()).filter(service::matchesRollout);
  }

  Service toSummary() {
    RevisionRecord current = service.current();
    List<TaskView> serving =
        tasks.stream().filter(task -> ApiTaskMapper.serving(view, task)).toList();
    long pastAttempts =
        view.find(RecordKind.HISTORY, service.name()).map(HistoryRecord::getAttempts).orElse(0L);
    return Service.newBuilder()
        .setId(service.record().getId())
        .setName(service.name())
        .setStack(service.stack())
        .setSpec(current.getSpec())
        .setRevision(current.getNumber())
        .setImage(current.getImage())
        .addAllPorts(current.getPortsList())
        .setWanted(slots)
        .setCompleted(
            (int)
                tasks.stream()
                    .filter(task -> task.wanted() && task.state() == TASK_STATE_COMPLETED)
                    .count())
        .putAllAddresses(addresses())
        .setRunning(serving.size())
        .setOutdated((int) serving.stream().filter(task -> !service.upToDate(task)).count())
        .addAllRunningImages(images(serving))
        .setReason(reason())
        .setRemoving(service.removed())
        .setRollout(rollout())
        .setAttempts(
            pastAttempts + tasks.stream().mapToLong(task -> task.status().getAttempts()).sum())
        .setCreateTime(service.record().getCreateTime())
        .build();
  }

  Service toDetail() {
    Service.Builder builder = toSummary().toBuilder();
    for (RevisionRecord revision : service.history()) {
      builder
          .addRevisionsBuilder()
          .setNumber(revision.getNumber())
          .setImage(revision.getSpec().getTemplate().getImage())
          .setPinned(revision.getImage())
          .setCreateTime(revision.getCreateTime())
          .setRestores(revision.getRollback().getRestores());
    }
    return builder.build();
  }

  private List<String> images(List<TaskView> serving) {
    return serving.stream()
        .map(task -> task.record().getTemplate())
        .distinct()
        .flatMap(template -> service.revisionOf(template).stream())
        .sorted(comparing(RevisionRecord::getNumber))
        .map(revision -> revision.getSpec().getTemplate().getImage())
        .distinct()
        .toList();
  }

  private Map<String, String> addresses() {
    return NetworkMembership.of(view, service).stream()
        .flatMap(name -> view.find(RecordKind.NETWORK, name).stream())
        .filter(
            network ->
                network.getConfinedTo().isEmpty() && network.containsVirtualIps(service.name()))
        .collect(
            toMap(
                network -> network.getSpec().getName(),
                network -> network.getVirtualIpsOrThrow(service.name())));
  }

  private Rollout rollout() {
    Rollout.Builder builder =
        Rollout.newBuilder()
            .setState(ROLLOUT_STATE_RUNNING)
            .setRevision(service.current().getNumber())
            .setRollback(service.rollingBack());
    if (service.rollingBack()) builder.setFailure(service.current().getRollback().getFailure());
    rollout.ifPresent(
        found ->
            builder
                .setState(found.getState())
                .setNote(found.getNote())
                .setStartTime(found.getStartTime()));
    rollout
        .map(RolloutRecord::getFailure)
        .filter(failure -> !failure.isEmpty())
        .ifPresent(builder::setFailure);
    return builder.build();
  }

  private String reason() {
    String problems =
        new ServiceProblems(view, service)
            .current().stream()
                .map(
                    found ->
                        found.getSummary() + (found.getProblem().getGivenUp() ? " (given up)" : ""))
                .distinct()
                .collect(joining(", "));
    if (service.removed()) return problems.isEmpty() ? "removing" : "removing: " + problems;
    if (!problems.isEmpty()) return problems;
    List<TaskView> wanted = tasks.stream().filter(TaskView::wanted).toList();
    if (!wanted.stream().allMatch(service::upToDate))
      return service.rollingBack() ? "rolling back" : "updating";
    int failures = wanted.stream().mapToInt(task -> task.status().getFailures()).max().orElse(0);
    if (failures >= FLAPPING_THRESHOLD) return "failed " + failures + " times in a row";
    long leaving = tasks.stream().filter(TaskView::leaving).count();
    if (leaving > 0) return leaving + " stopping";
    if (wanted.size() < slots) return "waiting for the scheduler";
    return wanted.stream()
        .filter(task -> !task.running())
        .min(comparing(task -> task.state() == TASK_STATE_COMPLETED))
        .map(task -> TaskStates.displayName(task.state()))
        .orElse(rollout().getFailure().isEmpty() ? "" : "rolled back");
  }
}
