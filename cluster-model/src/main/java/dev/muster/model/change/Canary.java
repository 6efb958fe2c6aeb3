package dev.muster.model.change;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static java.time.temporal.ChronoUnit.SECONDS;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.Durations;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.RolloutRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * A rollout that replaces only some slots until it is promoted. The other slots keep the revision
 * that they run, even if they move, and an empty one is filled from the stable revision.
 */
public record Canary(ClusterView view, ServiceView service, RolloutRecord rollout) {
  public static Optional<Canary> of(ClusterView view, ServiceView service) {
    return service.rollout(view).flatMap(rollout -> of(view, service, rollout));
  }

  public static Optional<Canary> of(ClusterView view, ServiceView service, RolloutRecord rollout) {
    return rollout.getStableTemplate() != 0 && isRequested(service.spec()) && !service.removed()
        ? Optional.of(new Canary(view, service, rollout))
        : Optional.empty();
  }

  public static boolean isRequested(ServiceSpec spec) {
    return !ServiceSpecs.labelValue(spec, MusterLabels.CANARY).isEmpty();
  }

  /** Whether the current revision awaits a promotion, or will once the scheduler has seen it. */
  public static boolean holdsBack(ClusterView view, ServiceView service) {
    return isRequested(service.spec()) && stableTemplate(view, service) != 0;
  }

  /** The template that a rollout of the current revision replaces, or zero for no canary. */
  public static long stableTemplate(ClusterView view, ServiceView service) {
    RolloutRecord last =
        view.find(RecordKind.ROLLOUT, service.name()).orElse(RolloutRecord.getDefaultInstance());
    List<Long> running =
        view.replicasOf(service.name()).stream()
            .filter(task -> task.desired() == DESIRED_STATE_RUN)
            .sorted(TaskView.OLDEST_FIRST)
            .map(TaskView::template)
            .toList();
    long stable;
    // A restart or a second deploy neither promotes a canary nor makes it the stable revision.
    if (last.getStableTemplate() != 0 || last.getTemplate() == service.template())
      stable = last.getStableTemplate();
    else if (running.contains(last.getGoodTemplate()) || last.getInterrupted())
      stable = last.getGoodTemplate();
    else stable = running.isEmpty() ? 0 : running.get(0);
    boolean usable =
        service
            .revisionOf(stable)
            .filter(revision -> service.history().contains(revision) && !revision.getRecovered())
            .filter(revision -> !ServiceSchedule.isRequested(revision.getSpec()))
            .isPresent();
    return usable && stable != service.template() && !service.current().hasRollback() ? stable : 0;
  }

  /** How many of this many slots are canaries. A percentage is rounded up. */
  public static int size(ServiceSpec spec, int slots) {
    String value = ServiceSpecs.labelValue(spec, MusterLabels.CANARY);
    int number = Integer.parseInt(value.replace("%", ""));
    return Math.min(slots, value.endsWith("%") ? (slots * number + 99) / 100 : number);
  }

  /** What an update to this spec will do, for a plan and a deploy's answer. */
  public static String announce(ServiceSpec spec, int slots) {
    return "canary: replaces %d of %d first, then waits %s"
        .formatted(
            size(spec, slots),
            slots,
            trial(spec)
                .map(time -> ProtoTimes.describe(time) + " without a failure")
                .orElse("for `muster promote`"));
  }

  /** The rollout, free to replace the other slots. */
  public RolloutRecord promoted() {
    return rollout.toBuilder()
        .clearStableTemplate()
        .clearCanarySlots()
        .clearCanaryTime()
        .setPromoted(true)
        .build();
  }

  public boolean includes(int slot) {
    return rollout.getCanarySlotsList().contains(slot);
  }

  /** Whether the canaries are up and nothing has failed, so that only the promotion is left. */
  public boolean waits() {
    if (rollout.getState() != ROLLOUT_STATE_RUNNING || !rollout.hasCanaryTime()) return false;
    // The scheduler may not have seen a new size yet.
    Set<Integer> wanted = ServiceSlots.of(view, service).wanted();
    return wanted.containsAll(rollout.getCanarySlotsList())
        && rollout.getCanarySlotsCount() == size(service.spec(), wanted.size());
  }

  /** Whether time alone will promote it. Nothing of a failed deploy goes live unasked. */
  public boolean promotesItself() {
    return trial(service.spec()).isPresent()
        && rollout.getCanarySlotsCount() > 0
        && !deploy().failed()
        && !deploy().forgotten();
  }

  /**
   * When it promotes itself. The time counts only while every canary is known to serve, and is not
   * up while the rest of its deploy may still fail.
   */
  public Optional<Instant> promoteTime() {
    if (!waits() || !promotesItself() || deploy().unfinishedService().isPresent())
      return Optional.empty();
    List<TaskView> serving =
        view.replicasOf(service.name()).stream()
            .filter(task -> includes(task.slot()) && service.upToDate(task) && task.wanted())
            .filter(task -> task.serving(view) || task.state() == TASK_STATE_COMPLETED)
            .toList();
    if (serving.stream().map(TaskView::slot).distinct().count() < rollout.getCanarySlotsCount())
      return Optional.empty();
    Instant since =
        serving.stream()
            .map(TaskView::since)
            .reduce(ProtoTimes.instant(rollout.getCanaryTime()), ProtoTimes::later);
    return trial(service.spec()).map(since::plus);
  }

  public long stableRevision() {
    return service.revisionOf(rollout.getStableTemplate()).orElseThrow().getNumber();
  }

  /** The service as an empty slot that is no canary should run it. */
  public ServiceView stable() {
    return Revisions.asOf(service, rollout.getStableTemplate(), service.record().getRestarts());
  }

  /** The service as if the task were up to date. For decisions about tasks; never store it. */
  public ServiceView asOf(TaskView task) {
    return Revisions.asOf(service, task.template(), task.record().getRestarts());
  }

  /** As in "revision 3 on 1, revision 2 on 4", counting the tasks that serve. */
  public String revisions() {
    Map<Long, Integer> counts = new TreeMap<>(Comparator.reverseOrder());
    counts.putAll(Map.of(service.revision(), 0, stableRevision(), 0));
    for (TaskView task : view.replicasOf(service.name())) {
      if (task.serving(view)) counts.merge(asOf(task).revision(), 1, Integer::sum);
    }
    return counts.entrySet().stream()
        .map(count -> "revision " + count.getKey() + " on " + count.getValue())
        .collect(joining(", "));
  }

  /** What a waiting canary waits for, and what a user can do. */
  public String describe() {
    String name = service.name();
    String waits = "the canary waits (" + revisions() + "). ";
    if (promotesItself())
      waits +=
          promoteTime()
              .map(
                  time -> "If nothing fails, it is promoted at " + time.truncatedTo(SECONDS) + ". ")
              .or(
                  () ->
                      deploy()
                          .unfinishedService()
                          .map(other -> "It is not promoted until " + other + " has rolled out. "))
              .orElse("Its time counts once every canary serves. ");
    else if (trial(service.spec()).isPresent() && deploy().failed())
      waits += "Its deploy has failed, so it does not promote itself. ";
    else if (trial(service.spec()).isPresent() && deploy().forgotten())
      waits += "Its deploy is no longer in the history, so it does not promote itself. ";
    return waits
        + "`muster promote "
        + name
        + "` goes on, and `muster rollback "
        + name
        + "` goes back";
  }

  private static Optional<Duration> trial(ServiceSpec spec) {
    return Durations.parse(ServiceSpecs.labelValue(spec, MusterLabels.PROMOTE_AFTER));
  }

  private CanaryDeploy deploy() {
    return new CanaryDeploy(view, service);
  }
}
