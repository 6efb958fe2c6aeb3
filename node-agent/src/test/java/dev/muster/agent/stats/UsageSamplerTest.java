package dev.muster.agent.stats;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.UsageReading;
import dev.muster.api.v1.UsagePoint;
import dev.muster.protocol.v1.HistoryRange;
import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.rules.SamplingIntervals;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.lang.reflect.Proxy;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Both containers are from before the agent's start. Only the first one's cgroup is in sight. */
class UsageSamplerTest {
  private static final List<RunningTask> TASKS =
      List.of(
          new RunningTask("a", "web", "c1", Instant.EPOCH),
          new RunningTask("b", "web", "c2", Instant.EPOCH));

  private final Vertx vertx = Vertx.vertx();
  private final MeterRegistry metrics = new SimpleMeterRegistry();

  @AfterEach
  void close() {
    vertx.close().await();
  }

  @Test
  void theFirstRequestWaitsForASecondReadingAndTheSourcesAreCounted() {
    StatsReply reply =
        withSampler(TASKS, List.of(), sampler -> sampler.answer(StatsRequest.getDefaultInstance()));

    assertThat(reply.getTasksList())
        .extracting(sample -> sample.getUsage().getMemoryBytes())
        .containsExactly(4096L, 4096L);
    for (String source : List.of("cgroup", "engine"))
      assertThat(metrics.get("muster.sampled.containers").tag("source", source).gauge().value())
          .isEqualTo(1);
  }

  @Test
  void aStepWithTasksThatTheEngineHasNotDescribedIsUnknown() {
    StatsReply reply =
        withSampler(
            List.of(),
            TASKS,
            sampler -> {
              long now = System.nanoTime();
              sampler.endStep(now + SamplingIntervals.STEP.toNanos());
              var range = HistoryRange.newBuilder().setCount(1);
              return sampler.answer(StatsRequest.newBuilder().setHistory(range).build());
            });

    assertThat(reply.getHistory(0).getPoint())
        .isEqualTo(UsagePoint.newBuilder().setPartial(true).build());
  }

  private StatsReply withSampler(
      List<RunningTask> running,
      List<RunningTask> uninspected,
      Function<UsageSampler, Future<StatsReply>> ask) {
    Promise<StatsReply> reply = Promise.promise();
    vertx.runOnContext(
        turn ->
            ask.apply(new UsageSampler(vertx, engine(), () -> running, () -> uninspected, metrics))
                .onComplete(reply));
    return reply.future().await();
  }

  private static ContainerEngine engine() {
    return (ContainerEngine)
        Proxy.newProxyInstance(
            UsageSamplerTest.class.getClassLoader(),
            new Class<?>[] {ContainerEngine.class},
            (self, method, args) -> {
              var reading = new UsageReading(System.nanoTime(), 1000, 4096, Optional.empty());
              return Future.<Object>succeededFuture(
                  method.getName().equals("readUsage") ? reading : Map.of("c1", reading));
            });
  }
}
