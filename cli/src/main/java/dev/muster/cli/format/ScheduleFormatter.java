package dev.muster.cli.format;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.Schedule;
import dev.muster.rules.ProtoTimes;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Formats schedules, with their times in their own time zones. */
public final class ScheduleFormatter {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("EEE uuuu-MM-dd HH:mm:ss xxx", Locale.US);

  private ScheduleFormatter() {}

  public static String table(List<Schedule> schedules) {
    return new TextTable<>(schedules)
        .column("SERVICE", Schedule::getService)
        .column("SCHEDULE", Schedule::getExpression)
        .column("TIME ZONE", Schedule::getTimeZone)
        .column(
            "NEXT", each -> each.getPaused() ? "paused" : nextTimes(each).findFirst().orElse(""))
        .column("LAST RUN", ScheduleFormatter::lastRun)
        .toString();
  }

  /** The lines that {@code muster plan} shows under a service. */
  static Stream<String> planned(Schedule schedule) {
    String heading =
        "runs at %s (%s)%s, next:"
            .formatted(
                schedule.getExpression(),
                schedule.getTimeZone(),
                schedule.getPaused() ? " once it is resumed" : "");
    return Stream.concat(Stream.of(heading), nextTimes(schedule).map(time -> "  " + time));
  }

  private static Stream<String> nextTimes(Schedule schedule) {
    return schedule.getNextTimesList().stream().map(time -> local(schedule, time));
  }

  private static String lastRun(Schedule schedule) {
    Run run = schedule.getLastRun();
    return schedule.hasLastRun()
        ? HumanFormat.of(run.getState()) + ", " + local(schedule, run.getCreateTime())
        : "";
  }

  private static String local(Schedule schedule, Timestamp time) {
    return TIME.format(ProtoTimes.instant(time).atZone(ZoneId.of(schedule.getTimeZone())));
  }
}
