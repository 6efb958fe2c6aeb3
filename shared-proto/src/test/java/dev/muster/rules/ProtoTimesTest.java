package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProtoTimesTest {
  @ParameterizedTest
  @CsvSource({"PT0S,0s", "PT-5S,0s", "PT0.25S,250ms", "PT90S,1m30s", "PT49H1S,49h1s"})
  void describes(Duration length, String text) {
    assertThat(ProtoTimes.describe(length)).isEqualTo(text);
  }

  @Test
  void whatIsDescribedReadsBack() {
    new Random(1)
        .longs(500, 0, Duration.ofDays(30).toMillis())
        .mapToObj(Duration::ofMillis)
        .forEach(
            length -> assertThat(Durations.parse(ProtoTimes.describe(length))).contains(length));
  }

  @Test
  void protobufKeepsEveryNanosecond() {
    var time = Instant.parse("2030-01-02T03:04:05.123456789Z");
    var length = Duration.ofSeconds(5, 1);

    assertThat(ProtoTimes.instant(ProtoTimes.timestamp(time))).isEqualTo(time);
    assertThat(ProtoTimes.duration(ProtoTimes.proto(length))).isEqualTo(length);
  }

  @Test
  void theLaterTimeWinsOnEitherSide() {
    assertThat(ProtoTimes.later(Instant.EPOCH, Instant.MAX)).isEqualTo(Instant.MAX);
    assertThat(ProtoTimes.later(Instant.MAX, Instant.EPOCH)).isEqualTo(Instant.MAX);
  }
}
