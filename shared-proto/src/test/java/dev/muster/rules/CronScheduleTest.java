package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.time.LocalDate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CronScheduleTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          # 1 January 2030 is a Tuesday.
          */45 * * * *                      | 01-01T00:00 | 01-01T00:45 01-01T01:00
          5/25 3 * * *                      | 01-01T00:00 | 01-01T03:05 01-01T03:30 01-01T03:55
          0 30 1 ? * MON-fri                | 01-04T00:00 | 01-04T01:30 01-07T01:30
          0 0 * * fri-sun                   | 01-01T00:00 | 01-04T00:00 01-05T00:00 01-06T00:00 01-11T00:00
          0 0 * * 7                         | 01-01T00:00 | 01-06T00:00 01-13T00:00
          0 0 3 * 5                         | 01-01T00:00 | 01-03T00:00 01-04T00:00 01-11T00:00
          0 0 31 * *                        | 02-01T00:00 | 03-31T00:00 05-31T00:00
          @weekly                           | 01-01T00:00 | 01-06T00:00
          @every 90m                        | 01-01T00:00 | 01-01T01:30 01-01T03:00
          # Berlin goes forward on 31 March and back on 27 October, each time at 1:00 UTC.
          TZ=Europe/Berlin 15,45 2 * * *    | 03-30T02:00 | 03-31T01:00 04-01T00:15
          TZ=Europe/Berlin 0 2,3 * * *      | 03-30T03:00 | 03-31T01:00 04-01T00:00
          TZ=Europe/Berlin 30 * * * *       | 03-31T00:00 | 03-31T00:30 03-31T01:30
          CRON_TZ=Europe/Berlin 30 2 * * *  | 10-26T02:00 | 10-27T00:30 10-28T01:30
          CRON_TZ=Europe/Berlin 30 2 * * *  | 10-27T01:10 | 10-28T01:30
          CRON_TZ=Europe/Berlin 0 * * * *   | 10-26T23:30 | 10-27T00:00 10-27T01:00 10-27T02:00
          """)
  void dueTimes(String expression, String after, String expected) {
    CronSchedule schedule = CronSchedule.parse(expression, "");
    Instant time = utc(after);

    for (String due : expected.split(" ", -1)) {
      time = schedule.next(time).orElseThrow();
      assertThat(time).isEqualTo(utc(due));
    }
  }

  @ParameterizedTest
  @CsvSource({"America/Santiago, 0 0", "Australia/Lord_Howe, 45 1", "America/New_York, 30 2"})
  void aDailyTimeIsDueOnceOnEachDayOfTheYear(String zone, String time) {
    CronSchedule schedule = CronSchedule.parse(time + " * * *", zone);
    LocalDate day = LocalDate.parse("2030-01-01");
    Instant due = day.atStartOfDay(schedule.zone()).toInstant().minusSeconds(1);

    for (; day.getYear() == 2030; day = day.plusDays(1)) {
      due = schedule.next(due.plusMillis(300)).orElseThrow();
      assertThat(LocalDate.ofInstant(due, schedule.zone())).isEqualTo(day);
    }
  }

  @Test
  void theLatestOfManyDueTimesIsFound() {
    assertThat(CronSchedule.parse("* * 3 * * *", "").latest(utc("01-01T03:00"), utc("12-01T12:00")))
        .isEqualTo(utc("12-01T04:00").minusSeconds(1));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "* * * * | five fields",
        "0 24 * * * | the hour '24' is not from 0 to 23",
        "*/0 * * * * | the minute '*/0' has a step of 0",
        "1,,2 * * * * | is not a value",
        "0 0 L * * | the day of the month 'l'",
        "0 0 * dec-jan * | the month 'dec-jan' ends before it begins",
        "0 0 30 2 * | none of its months has that day",
        "@reboot | is none of @every",
        "@every 1d | not a duration",
        "TZ=Mars * * * * * | is not a time zone"
      })
  void anErrorNamesItsPlace(String expression, String complaint) {
    assertThatThrownBy(() -> CronSchedule.parse(expression, "")).hasMessageContaining(complaint);
  }

  private static Instant utc(String time) {
    return Instant.parse("2030-" + time + ":00Z");
  }
}
