package dev.muster.agent.stats;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.agent.engine.UsageReading;
import dev.muster.agent.engine.UsageReading.Traffic;
import dev.muster.api.v1.Usage;
import dev.muster.api.v1.UsagePoint;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ContainerMeterTest {
  private static final long SECOND = 1_000_000_000;

  @Test
  void aNewContainersFirstReadingGivesRatesAndCountsInFull() {
    var meter = new ContainerMeter(0);

    assertThat(meter.add(reading(4, 2, 400)).getCpuNanos()).isEqualTo(2 * SECOND);

    Usage usage = meter.sample(4 * SECOND).getUsage();
    assertThat(usage.getCpus()).isEqualTo(0.5);
    assertThat(usage.getNetwork().getReceivedBytesPerSecond()).isEqualTo(100);
    assertThat(usage.getNetwork().getReceivedBytes()).isEqualTo(400);
  }

  @Test
  void anAdoptedContainersPastIsNeitherCountedNorARate() {
    var meter = new ContainerMeter();

    assertThat(meter.add(reading(0, 5000, 400)).getCpuNanos()).isZero();
    assertThat(meter.sample(0).hasUsage()).isFalse();

    assertThat(meter.add(reading(10, 5020, 300)))
        .satisfies(grown -> assertThat(grown.getCpuNanos()).isEqualTo(20 * SECOND))
        .satisfies(grown -> assertThat(grown.getReceivedBytes()).isZero());
    assertThat(meter.sample(10 * SECOND).getUsage().getCpus()).isEqualTo(2);
  }

  @Test
  void theStartOfARateMovesOnHoweverCloseTheReadingsAre() {
    var meter = new ContainerMeter(0);
    for (long time = 0; time <= 60 * SECOND; time += SECOND / 2)
      meter.add(new UsageReading(time, Math.max(0, time - 50 * SECOND), 4096, Optional.empty()));

    assertThat(meter.sample(60 * SECOND).getUsage().getCpus()).isEqualTo(1);
  }

  @Test
  void aHistoryWithoutTheSelectedTasksIsOneSpanAfterTheAgentsStart() {
    var history = new UsageHistory(0);
    var task = new RunningTask("a", "web", "c1", Instant.EPOCH);
    for (int step = 1; step <= 80; step++) {
      Usage usage = Usage.newBuilder().setMemoryBytes(step).build();
      history.add(step * 10L * SECOND, List.of(new UsageHistory.Entry(task, Optional.of(usage))));
    }

    assertThat(history.spans(-95 * SECOND, 90, any -> true)).hasSize(81);
    assertThat(history.spans(-95 * SECOND, 90, any -> false))
        .extracting(span -> span.getCount() + " " + span.getPoint().hasUsage())
        .containsExactly("10 false", "80 true");
  }

  @Test
  void anOldOrFailedSampleIsNotCurrent() {
    var meter = new ContainerMeter(0);
    meter.add(reading(1, 1, 0));

    assertThat(meter.sample(60 * SECOND).getError()).contains("too old");
    assertThat(meter.takeHistoryStep(60 * SECOND)).isEmpty();
    meter.fail("no socket");
    assertThat(meter.sample(2 * SECOND).getError()).isEqualTo("no socket");
  }

  @Test
  void aHistoryStepAveragesOverTheReadingsThatRequestsCaused() {
    var meter = new ContainerMeter(0);
    meter.add(reading(8, 8, 0));
    meter.add(reading(10, 8, 0));

    assertThat(meter.sample(10 * SECOND).getUsage().getCpus()).isZero();
    assertThat(meter.takeHistoryStep(10 * SECOND).orElseThrow().getCpus()).isEqualTo(0.8);
  }

  @Test
  void aHistoryTellsNothingFromUnknownAndIsBounded() {
    var history = new UsageHistory(0);
    var task = new RunningTask("a", "web", "c1", Instant.EPOCH);
    Usage usage = Usage.newBuilder().setMemoryBytes(5).build();
    history.add(10 * SECOND, List.of(new UsageHistory.Entry(task, Optional.of(usage))));
    history.add(20 * SECOND, List.of(new UsageHistory.Entry(task, Optional.empty())));
    history.add(100 * SECOND, List.of());

    assertThat(history.at(10 * SECOND, any -> true).getUsage()).isEqualTo(usage);
    assertThat(history.at(10 * SECOND, any -> false))
        .isEqualTo(UsagePoint.newBuilder().setUsage(Usage.getDefaultInstance()).build());
    assertThat(history.at(15 * SECOND, any -> true))
        .isEqualTo(UsagePoint.newBuilder().setPartial(true).build());
    for (long unknown : List.of(-SECOND, 50 * SECOND, 101 * SECOND))
      assertThat(history.at(unknown, any -> true)).isEqualTo(UsagePoint.getDefaultInstance());

    history.add(3600 * SECOND, List.of());
    assertThat(history.at(10 * SECOND, any -> true).hasUsage()).isFalse();
  }

  private static UsageReading reading(long second, long cpuSeconds, long received) {
    return new UsageReading(
        second * SECOND, cpuSeconds * SECOND, 4096, Optional.of(new Traffic(received, 0)));
  }
}
