package dev.muster.cli.monitoring;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.Context;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class ProcessHealthChecksTest {
  @Test
  void readinessNamesWhatItWaitsFor() {
    var health = new ProcessHealthChecks(Duration.ZERO);
    var quorum = new AtomicBoolean();
    health.readyWhen("quorum", quorum::get);
    health.readyWhen("start", () -> true);
    assertThat(health.unmetConditions()).containsExactly("quorum");

    quorum.set(true);

    assertThat(health.unmetConditions()).isEmpty();
  }

  @Test
  void aServiceWhoseEventLoopIsBlockedIsNotAlive() {
    Vertx vertx = Vertx.vertx();
    var block = new Semaphore(0);
    try {
      Context loop = vertx.getOrCreateContext();
      var health = new ProcessHealthChecks(Duration.ofMillis(50));
      health.addLivenessCheck("scheduler", loop);
      loop.runOnContext(turn -> block.acquireUninterruptibly());

      assertThat(health.findHungServices().await()).containsExactly("scheduler");
    } finally {
      block.release();
      vertx.close().await();
    }
  }
}
