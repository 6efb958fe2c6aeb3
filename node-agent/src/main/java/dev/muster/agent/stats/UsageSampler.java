package dev.muster.agent.stats;

import static java.util.stream.Collectors.toSet;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.UsageReading;
import dev.muster.protocol.v1.HistoryRange;
import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.protocol.v1.UsageCounters;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.SamplingIntervals;
import dev.muster.rules.UsageSums;
import dev.muster.time.SteadyClock;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Samples the node's running containers: when one is found, at each step of the history, and when a
 * gateway asks. A container that only the engine can measure is sampled about once a step, however
 * often a gateway asks.
 */
public final class UsageSampler {
  // A little less than a step, so that a timer's jitter does not skip every second one.
  private static final long ENGINE_INTERVAL = SamplingIntervals.STEP.toNanos() * 9 / 10;

  /** Leaves time for the reply to reach the gateway by its deadline. */
  private static final Duration SECOND_ROUND_WAIT = Duration.ofMillis(1500);

  private static final class Sampled {
    final ContainerMeter meter;
    boolean isNew = true;
    Future<?> engineCall = Future.succeededFuture();
    long engineDue = System.nanoTime();

    Sampled(ContainerMeter meter) {
      this.meter = meter;
    }

    boolean awaitsRound() {
      return meter.needsReading() && engineCall.isComplete();
    }
  }

  private record ServiceTotal(UsageCounters counters, long updateTime) {}

  private final Vertx vertx;
  private final ContainerEngine engine;
  private final Supplier<List<RunningTask>> running;
  private final Supplier<List<RunningTask>> uninspected;
  private final AtomicInteger readFromCgroups = new AtomicInteger();
  private final AtomicInteger readFromEngine = new AtomicInteger();
  private final Instant startTime = SteadyClock.now();
  private final long epoch = ThreadLocalRandom.current().nextLong();
  private final UsageHistory history = new UsageHistory(System.nanoTime());
  private final Map<RunningTask, Sampled> containers = new HashMap<>();
  private final Map<String, ServiceTotal> totals = new HashMap<>();
  private final long timer;
  private Future<?> round = Future.succeededFuture();
  private long roundDue = System.nanoTime();
  private boolean followUpPending;
  private boolean closed;

  /** The uninspected tasks may be running, but the engine has not said so yet. */
  public UsageSampler(
      Vertx vertx,
      ContainerEngine engine,
      Supplier<List<RunningTask>> running,
      Supplier<List<RunningTask>> uninspected,
      MeterRegistry metrics) {
    this.vertx = vertx;
    this.engine = engine;
    this.running = running;
    this.uninspected = uninspected;
    Map.of("cgroup", readFromCgroups, "engine", readFromEngine)
        .forEach(
            (source, count) ->
                Gauge.builder("muster.sampled.containers", count::get)
                    .description("Running containers, by where the agent reads what they use")
                    .tag("source", source)
                    .register(metrics));
    timer =
        vertx.setPeriodic(
            SamplingIntervals.STEP.toMillis(),
            fired -> sample().onComplete(done -> endStep(System.nanoTime())));
  }

  public Future<StatsReply> answer(StatsRequest request) {
    if (request.hasHistory()) return Future.succeededFuture(historyReply(request));
    return sample()
        .transform(done -> secondRoundFor(request))
        .transform(done -> Future.succeededFuture(reply(request)));
  }

  /** Call this when tasks have changed. Containers that start together share a round. */
  public void sampleNewContainers() {
    if (!trackContainers()) return;
    if (System.nanoTime() - roundDue >= 0) sample().onComplete(done -> followUp());
    else followUp();
  }

  public void countRestart(String serviceId) {
    count(serviceId, UsageCounters.newBuilder().setRestarts(1).build());
  }

  public void close() {
    closed = true;
    vertx.cancelTimer(timer);
  }

  /** Ends in time even if the engine hangs. Readings that come later still count. */
  private Future<?> sample() {
    boolean added = trackContainers();
    long now = System.nanoTime();
    if (containers.isEmpty()) countSources(0);
    if (closed || containers.isEmpty() || !round.isComplete() || (!added && now - roundDue < 0))
      return round;
    roundDue = now + ContainerMeter.MIN_SPAN;
    Set<String> ids = containers.keySet().stream().map(RunningTask::containerId).collect(toSet());
    round =
        engine
            .readUsageFromCgroups(ids)
            .otherwise(Map.of())
            .compose(this::takeOrAskEngine)
            .timeout(SamplingIntervals.READ_WAIT.toMillis(), TimeUnit.MILLISECONDS);
    round.onComplete(done -> followUp());
    return round;
  }

  /** A container from before the agent's start needs two readings, which should not take a step. */
  private void followUp() {
    if (closed || followUpPending || !awaitsRound(task -> true)) return;
    followUpPending = true;
    sampleLater()
        .onComplete(
            done -> {
              followUpPending = false;
              followUp();
            });
  }

  private Future<Void> secondRoundFor(StatsRequest request) {
    if (!awaitsRound(task -> task.isSelectedBy(request))) return Future.succeededFuture();
    return sampleLater().timeout(SECOND_ROUND_WAIT.toMillis(), TimeUnit.MILLISECONDS);
  }

  private Future<Void> sampleLater() {
    return vertx
        .timer(ContainerMeter.MIN_SPAN, TimeUnit.NANOSECONDS)
        .compose(fired -> sample().<Void>mapEmpty());
  }

  private boolean awaitsRound(Predicate<RunningTask> selected) {
    return containers.entrySet().stream()
        .anyMatch(entry -> entry.getValue().awaitsRound() && selected.test(entry.getKey()));
  }

  /** Returns whether there is a container that no round has met. */
  private boolean trackContainers() {
    List<RunningTask> tasks = running.get();
    containers.keySet().retainAll(Set.copyOf(tasks));
    for (RunningTask task : tasks) containers.computeIfAbsent(task, this::track);
    return containers.values().stream().anyMatch(sampled -> sampled.isNew);
  }

  private Sampled track(RunningTask task) {
    if (task.startTime().isBefore(startTime)) return new Sampled(new ContainerMeter());
    long age = Math.max(0, Duration.between(task.startTime(), SteadyClock.now()).toNanos());
    return new Sampled(new ContainerMeter(System.nanoTime() - age));
  }

  private Future<?> takeOrAskEngine(Map<String, UsageReading> readings) {
    long now = System.nanoTime();
    List<Future<?>> calls = new ArrayList<>();
    containers.forEach(
        (task, sampled) -> {
          sampled.isNew = false;
          UsageReading reading = readings.get(task.containerId());
          if (reading != null) {
            count(task.serviceId(), sampled.meter.add(reading));
          } else if (sampled.engineCall.isComplete() && now - sampled.engineDue >= 0) {
            sampled.engineDue = now + ENGINE_INTERVAL;
            sampled.engineCall =
                engine
                    .readUsage(task.containerId())
                    .onSuccess(answer -> takeFromEngine(task, sampled, answer))
                    .onFailure(cause -> sampled.meter.fail(String.valueOf(cause.getMessage())));
            calls.add(sampled.engineCall);
          }
        });
    countSources(readings.size());
    return Future.join(calls);
  }

  private void takeFromEngine(RunningTask task, Sampled sampled, UsageReading reading) {
    count(task.serviceId(), sampled.meter.add(reading));
    if (!sampled.meter.needsReading()) return;
    sampled.engineDue = reading.nanoTime() + ContainerMeter.MIN_SPAN;
    followUp();
  }

  private void countSources(int fromCgroups) {
    readFromCgroups.set(fromCgroups);
    readFromEngine.set(Math.max(0, containers.size() - fromCgroups));
  }

  private void count(String serviceId, UsageCounters grown) {
    ServiceTotal old = totals.get(serviceId);
    UsageCounters sum = old == null ? grown : UsageSums.add(old.counters(), grown);
    totals.put(serviceId, new ServiceTotal(sum, System.nanoTime()));
  }

  void endStep(long now) {
    List<UsageHistory.Entry> entries = new ArrayList<>(containers.size());
    containers.forEach(
        (task, sampled) ->
            entries.add(new UsageHistory.Entry(task, sampled.meter.takeHistoryStep(now))));
    for (RunningTask task : uninspected.get())
      entries.add(new UsageHistory.Entry(task, Optional.empty()));
    history.add(now, entries);
    totals.values().removeIf(total -> now - total.updateTime() > UsageHistory.KEPT);
  }

  private StatsReply reply(StatsRequest request) {
    long now = System.nanoTime();
    StatsReply.Builder reply = StatsReply.newBuilder().setId(request.getId());
    containers.forEach(
        (task, sampled) -> {
          if (task.isSelectedBy(request))
            reply.addTasks(sampled.meter.sample(now).setTaskId(task.id()));
        });
    for (RunningTask task : uninspected.get())
      if (task.isSelectedBy(request))
        reply
            .addTasksBuilder()
            .setTaskId(task.id())
            .setError("its engine has not described it yet");
    if (request.getCounters()) {
      reply.setCountersEpoch(epoch);
      totals.forEach((serviceId, total) -> reply.putCounters(serviceId, total.counters()));
    }
    return reply.build();
  }

  private StatsReply historyReply(StatsRequest request) {
    HistoryRange range = request.getHistory();
    Map<RunningTask, Boolean> selected = new HashMap<>();
    return StatsReply.newBuilder()
        .setId(request.getId())
        .addAllHistory(
            history.spans(
                System.nanoTime() - ProtoTimes.duration(range.getFirstAge()).toNanos(),
                range.getCount(),
                task -> selected.computeIfAbsent(task, key -> key.isSelectedBy(request))))
        .build();
  }
}
