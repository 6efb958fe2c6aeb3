package dev.muster.rules;

import static dev.muster.rules.MusterLabels.errorUnless;

import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The labels that give a service a schedule: Muster's own, and those of swarm-cronjob. */
public final class ScheduleLabels {
  public static final String SCHEDULE = "muster.schedule";
  public static final String TIME_ZONE = SCHEDULE + ".timezone";
  public static final String OVERLAP = SCHEDULE + ".overlap";
  public static final String MISSED = SCHEDULE + ".missed";
  public static final String TIMEOUT = SCHEDULE + ".timeout";
  public static final List<String> OPTIONS = List.of(TIME_ZONE, OVERLAP, MISSED, TIMEOUT);

  public static final String CRONJOB_ENABLE = "swarm.cronjob.enable";
  public static final String CRONJOB_SCHEDULE = "swarm.cronjob.schedule";
  public static final String CRONJOB_SKIP_RUNNING = "swarm.cronjob.skip-running";
  public static final String CRONJOB_REPLICAS = "swarm.cronjob.replicas";
  public static final String CRONJOB_QUERY_REGISTRY = "swarm.cronjob.query-registry";

  // swarm-cronjob reads its flags as Go does.
  private static final Set<String> TRUE = Set.of("1", "t", "T", "true", "True", "TRUE");
  private static final Set<String> FALSE = Set.of("0", "f", "F", "false", "False", "FALSE");

  private ScheduleLabels() {}

  public static boolean isTrue(String value) {
    return TRUE.contains(value);
  }

  static boolean includes(String label) {
    return label.equals(SCHEDULE)
        || label.startsWith(SCHEDULE + ".")
        || label.startsWith("swarm.cronjob.");
  }

  /** Why the label cannot have this value. An empty one of swarm-cronjob's counts as not set. */
  static Optional<String> validate(String label, String value) {
    if (value.isEmpty() && !label.startsWith(SCHEDULE)) return Optional.empty();
    return switch (label) {
      case SCHEDULE, CRONJOB_SCHEDULE -> expressionError(value);
      case TIME_ZONE ->
          errorUnless(CronSchedule.isZone(value), "is not a time zone such as Europe/Berlin");
      case OVERLAP -> errorUnless(value.matches("skip|replace|allow"), "is skip, replace or allow");
      case MISSED -> errorUnless(value.matches("skip|run"), "is skip or run");
      case TIMEOUT ->
          errorUnless(
              Durations.parse(value).filter(limit -> limit.toSeconds() > 0).isPresent(),
              "is not a duration of a second or more, such as 30m");
      case CRONJOB_ENABLE, CRONJOB_SKIP_RUNNING ->
          errorUnless(TRUE.contains(value) || FALSE.contains(value), "is true or false");
      case CRONJOB_REPLICAS -> errorUnless(value.matches("[1-9]\\d{0,2}"), "is from 1 to 999");
      default ->
          errorUnless(!label.startsWith(SCHEDULE), "is none of " + String.join(", ", OPTIONS));
    };
  }

  private static Optional<String> expressionError(String value) {
    try {
      var unused = CronSchedule.parse(value, "");
      return Optional.empty();
    } catch (IllegalArgumentException error) {
      return Optional.of("is not a schedule: " + error.getMessage());
    }
  }
}
