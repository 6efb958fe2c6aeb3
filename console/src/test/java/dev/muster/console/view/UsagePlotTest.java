package dev.muster.console.view;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Stats;
import dev.muster.api.v1.Usage;
import dev.muster.api.v1.UsagePoint;
import java.util.List;
import org.junit.jupiter.api.Test;

class UsagePlotTest {
  @Test
  void anUnknownPointIsAGapAndAnUnknownTotalIsNoZero() {
    var idle = UsagePoint.newBuilder().setUsage(Usage.newBuilder().setMemoryBytes(1)).build();
    var unknown = UsagePoint.getDefaultInstance();

    UsagePlot plot =
        UsagePlot.cpu(
            Stats.newBuilder().addAllHistory(List.of(idle, idle, unknown, idle, idle)).build());

    assertThat(plot.line())
        .isEqualTo("M0.0 100.0L0.0 100.0L25.0 100.0M75.0 100.0L75.0 100.0L100.0 100.0");
    assertThat(plot.latest()).isEqualTo("unknown");
  }
}
