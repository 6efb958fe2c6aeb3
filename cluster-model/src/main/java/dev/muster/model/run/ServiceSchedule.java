package dev.muster.model.run;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ANY;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.CronSchedule;
import dev.muster.rules.Durations;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.ScheduleLabels;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * A service's schedule, as its labels give it. A service that has one has no replicas, only runs.
 *
 * @param catchUp whether a due time that has long passed still starts a run
 * @param tasks how many tasks a run has, unless the service is global
 */
public record ServiceSchedule(
    CronSchedule cron, Overlap overlap, boolean catchUp, Optional<Duration> timeout, int tasks) {
  /** What a due time does while an earlier run is under way. */
  public enum Overlap {
    SKIP,
    REPLACE,
    ALLOW
  }

  private record CronjobRunsKey() implements DerivedCache.CacheKey<Boolean> {}

  // All of a run's tasks are committed in one batch.
  private static final int MAX_TASKS = 999;
  private static final Pattern CRONJOB_IMAGE = Pattern.compile("(.*/)?swarm-cronjob([:@][^/]*)?");

  public static Optional<ServiceSchedule> of(ClusterView view, ServiceView service) {
    ServiceSpec spec = service.spec();
    if (service.removed()) return Optional.empty();
    if (hasOwnLabels(spec)) return Optional.of(fromOwnLabels(spec));
    if (!hasCronjobLabels(spec) || cronjobRuns(view)) return Optional.empty();
    // An earlier release stored these labels unchecked.
    boolean valid =
        spec.getLabelsMap().entrySet().stream()
            .allMatch(label -> MusterLabels.validate(label.getKey(), label.getValue()).isEmpty());
    return valid ? Optional.of(fromCronjobLabels(spec)) : Optional.empty();
  }

  /** Whether the labels ask for a schedule, be it Muster or swarm-cronjob that keeps it. */
  public static boolean isRequested(ServiceSpec spec) {
    return isRequested(spec.getLabelsMap());
  }

  public static boolean isRequested(Map<String, String> labels) {
    return !labels.getOrDefault(ScheduleLabels.SCHEDULE, "").isEmpty() || hasCronjobLabels(labels);
  }

  public static boolean isCronjobImage(String image) {
    return CRONJOB_IMAGE.matcher(image).matches();
  }

  /** Whether the service has a schedule for as long as swarm-cronjob itself is not deployed. */
  public static boolean hasCronjobLabels(ServiceSpec spec) {
    return hasCronjobLabels(spec.getLabelsMap());
  }

  public static boolean hasCronjobLabels(Map<String, String> labels) {
    return ScheduleLabels.isTrue(labels.getOrDefault(ScheduleLabels.CRONJOB_ENABLE, ""))
        && !labels.getOrDefault(ScheduleLabels.CRONJOB_SCHEDULE, "").isEmpty();
  }

  /**
   * The replicas that swarm-cronjob had started when Muster took over. They may finish, and
   * meanwhile count as a run that is under way.
   */
  public static List<TaskView> inheritedTasks(ClusterView view, ServiceView service) {
    if (!hasCronjobLabels(service.spec())
        || service.stopped()
        || ServiceSpecs.restartPolicy(service.spec()).getCondition() == RESTART_CONDITION_ANY)
      return List.of();
    return view.replicasOf(service.name()).stream()
        .filter(task -> task.desired() == DESIRED_STATE_RUN && !task.finished())
        .filter(task -> !ScheduledRuns.isIdle(task) && hadCronjobLabels(service, task))
        .filter(
            task ->
                view.hasNode(
                    task.nodeId(),
                    node -> !node.lost() && !node.drained() && !node.inMaintenance()))
        .toList();
  }

  /** A replica from before the service got its labels is none of swarm-cronjob's. */
  private static boolean hadCronjobLabels(ServiceView service, TaskView task) {
    return service.record().getRevisionsList().stream()
        .reduce(
            (older, newer) ->
                ProtoTimes.instant(newer.getCreateTime()).isAfter(task.createTime())
                    ? older
                    : newer)
        .filter(revision -> hasCronjobLabels(revision.getSpec()))
        .isPresent();
  }

  /** What is wrong with the labels together. {@link MusterLabels} checks each by itself. */
  public static List<String> errors(ServiceSpec spec) {
    List<String> errors = new ArrayList<>();
    boolean own = hasOwnLabels(spec);
    for (String option : ScheduleLabels.OPTIONS) {
      if (!own && !ServiceSpecs.labelValue(spec, option).isEmpty())
        errors.add("the label " + option + " needs " + ScheduleLabels.SCHEDULE);
    }
    if (isRequested(spec) && !ServiceSpecs.labelValue(spec, MusterLabels.CANARY).isEmpty())
      errors.add("the label " + MusterLabels.CANARY + " does not apply to a schedule");
    if (!own) return errors;
    if (hasCronjobLabels(spec))
      errors.add(
          "it has two schedules: remove its swarm.cronjob labels or " + ScheduleLabels.SCHEDULE);
    if (ServiceSpecs.labelValue(spec, ScheduleLabels.SCHEDULE).contains("TZ=")
        && !ServiceSpecs.labelValue(spec, ScheduleLabels.TIME_ZONE).isEmpty())
      errors.add("its schedule names a time zone, and so does " + ScheduleLabels.TIME_ZONE);
    if (ServiceSpecs.replicas(spec) > MAX_TASKS)
      errors.add("a scheduled service has at most " + MAX_TASKS + " replicas");
    if (!ServiceSpecs.labelValue(spec, MusterLabels.MAX_CONCURRENT).isEmpty())
      errors.add("the label " + MusterLabels.MAX_CONCURRENT + " does not apply to a schedule");
    return errors;
  }

  /** The settings of a deployed service that its schedule leaves without effect. */
  public static List<String> warnings(ClusterView view, ServiceView service) {
    ServiceSpec spec = service.spec();
    List<String> warnings = new ArrayList<>();
    if (of(view, service).isEmpty()) return warnings;
    if (spec.getPortsCount() > 0)
      warnings.add(service.name() + " has a schedule, and its runs get no traffic from its ports");
    if (ScheduleLabels.isTrue(spec.getLabelsOrDefault(ScheduleLabels.CRONJOB_QUERY_REGISTRY, "")))
      warnings.add(
          "%s: %s has no effect; each run has the image that the last deploy pinned"
              .formatted(service.name(), ScheduleLabels.CRONJOB_QUERY_REGISTRY));
    return warnings;
  }

  private static boolean hasOwnLabels(ServiceSpec spec) {
    return !ServiceSpecs.labelValue(spec, ScheduleLabels.SCHEDULE).isEmpty();
  }

  private static ServiceSchedule fromOwnLabels(ServiceSpec spec) {
    String overlap = ServiceSpecs.labelValue(spec, ScheduleLabels.OVERLAP);
    return new ServiceSchedule(
        CronSchedule.parse(
            ServiceSpecs.labelValue(spec, ScheduleLabels.SCHEDULE),
            ServiceSpecs.labelValue(spec, ScheduleLabels.TIME_ZONE)),
        overlap.isEmpty() ? Overlap.SKIP : Overlap.valueOf(overlap.toUpperCase(Locale.ROOT)),
        ServiceSpecs.labelValue(spec, ScheduleLabels.MISSED).equals("run"),
        Durations.parse(ServiceSpecs.labelValue(spec, ScheduleLabels.TIMEOUT)),
        // Files that were written for swarm-cronjob have no replicas.
        Math.max(1, ServiceSpecs.replicas(spec)));
  }

  /** Unless told to skip, swarm-cronjob forces an update, which replaces the tasks that run. */
  private static ServiceSchedule fromCronjobLabels(ServiceSpec spec) {
    String replicas = spec.getLabelsOrDefault(ScheduleLabels.CRONJOB_REPLICAS, "");
    return new ServiceSchedule(
        CronSchedule.parse(spec.getLabelsOrThrow(ScheduleLabels.CRONJOB_SCHEDULE), ""),
        ScheduleLabels.isTrue(spec.getLabelsOrDefault(ScheduleLabels.CRONJOB_SKIP_RUNNING, ""))
            ? Overlap.SKIP
            : Overlap.REPLACE,
        /* catchUp= */ false,
        Optional.empty(),
        replicas.isEmpty() ? 1 : Integer.parseInt(replicas));
  }

  private static boolean cronjobRuns(ClusterView view) {
    return view.cachedForKind(
        RecordKind.SERVICE,
        new CronjobRunsKey(),
        () ->
            view.services().stream()
                .filter(service -> service.replicas() > 0 && mayStartRuns(service))
                .map(service -> service.spec().getTemplate().getImage())
                .anyMatch(ServiceSchedule::isCronjobImage));
  }

  /** An image's name alone must not let a deployer switch off other stacks' schedules. */
  private static boolean mayStartRuns(ServiceView service) {
    boolean byDeployer = service.current().hasVolumeGrants();
    return !byDeployer || ServiceSpecs.bindSources(service.spec()).contains("/var/run/docker.sock");
  }
}
