package dev.muster.agent.network;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class NetworkToolRunnerTest {
  @Test
  void aLaunchThatFailsGivesItsCauseAndNotItsBanner() {
    assertThatThrownBy(
            () -> NetworkToolRunner.launch("sh -c", "echo banner >&2; echo cause; exit 1"))
        .hasMessage("cause");
  }
}
