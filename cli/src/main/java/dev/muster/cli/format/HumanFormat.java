package dev.muster.cli.format;

import static java.util.stream.Collectors.joining;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.PullProgress;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;

/** Formats times, sizes and names, so that every command prints them the same way. */
public final class HumanFormat {
  private static final double MEGABYTE = 1e6;

  private HumanFormat() {}

  /** As in "2030-01-31T12:00:00Z". */
  public static String time(Timestamp time) {
    return ProtoTimes.instant(time).truncatedTo(ChronoUnit.SECONDS).toString();
  }

  /** As in "45s", "3m10s", "2h5m" or "12d". */
  public static String since(Timestamp time, Instant now) {
    Duration age = Duration.between(ProtoTimes.instant(time), now);
    if (age.toDays() > 1) return age.toDays() + "d";
    return ProtoTimes.describe(
        age.truncatedTo(age.toHours() > 0 ? ChronoUnit.MINUTES : ChronoUnit.SECONDS));
  }

  /** Formats the time that is left, rounded up so that "0s" means the time has come. */
  public static String until(Timestamp time, Instant now) {
    Duration left = Duration.between(now, ProtoTimes.instant(time));
    return ProtoTimes.describe(left.plusSeconds(1).minusNanos(1).truncatedTo(ChronoUnit.SECONDS));
  }

  /** As in "12.5 of 80.0 MB". */
  public static String pull(PullProgress pull) {
    return String.format(
        Locale.ROOT,
        "%.1f of %.1f MB",
        pull.getDoneBytes() / MEGABYTE,
        pull.getTotalBytes() / MEGABYTE);
  }

  public static String ports(List<Port> ports) {
    return ports.stream().map(PublishedPorts::describe).collect(joining(", "));
  }

  /** Returns the last word of an enum constant: "task" for EVENT_KIND_TASK. */
  public static String of(Enum<?> constant) {
    String name = constant.name();
    return name.substring(name.lastIndexOf('_') + 1).toLowerCase(Locale.ROOT);
  }
}
