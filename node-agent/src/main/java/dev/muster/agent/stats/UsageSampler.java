package dev.muster.agent.stats;

import static java.util.stream.Collectors.toSet;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.UsageReading;
import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.protocol.v1.UsageCounters;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.UsageSums;
import dev.muster.rules.UsageTimes;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Samples the node's running containers, at each step of the history and when a gateway asks. A
 * container that only the engine can measure is sampled about once a step, however often it asks.
 */
public final class UsageSampler {
  // A little less than a step, so that a timer's jitter does not skip every second one.
  private static final long ENGINE_INTERVAL = UsageTimes.STEP.toNanos() * 9 / 10;

  private static final class Sampled {
    final ContainerMeter meter;
    Future<?> engineCall = Future.succeededFuture();
    long engineDue = System.nanoTime();

    Sampled(ContainerMeter meter) {
      this.meter = meter;
    }
  }

  private record ServiceTotal(UsageCounters counters, long updateTime) {}

  private final Vertx vertx;
  private final ContainerEngine engine;
  private final Supplier<List<RunningTask>> running;
  private final Instant startTime = Instant.now();
  private final long epoch = ThreadLocalRandom.current().nextLong();
  private final UsageHistory history = new UsageHistory(System.nanoTime());
  private final Map<RunningTask, Sampled> containers = new HashMap<>();
  private final Map<String, ServiceTotal> totals = new HashMap<>();
  private final long timer;
  private Future<?> round = Future.succeededFuture();
  private long roundDue = System.nanoTime();

  public UsageSampler(Vertx vertx, ContainerEngine engine, Supplier<List<RunningTask>> running) {
    this.vertx = vertx;
    this.engine = engine;
    this.running = running;
    timer =
        vertx.setPeriodic(
            UsageTimes.STEP.toMillis(), fired -> sample().onComplete(done -> endStep()));
  }

  public Future<StatsReply> answer(StatsRequest request) {
    long asked = System.nanoTime();
    return sample().transform(done -> Future.succeededFuture(reply(request, asked)));
  }

  public void countRestart(String serviceId) {
    count(serviceId, UsageCounters.newBuilder().setRestarts(1).build());
  }

  public void close() {
    vertx.cancelTimer(timer);
  }

  /** Ends in time even if the engine hangs. Readings that come later still count. */
  private Future<?> sample() {
    boolean added = trackContainers();
    long now = System.nanoTime();
    if (containers.isEmpty() || !round.isComplete() || (!added && now - roundDue < 0)) return round;
    roundDue = now + ContainerMeter.MIN_SPAN;
    Set<String> ids = containers.keySet().stream().map(RunningTask::containerId).collect(toSet());
    round =
        engine
            .readUsageCheaply(ids)
            .otherwise(Map.of())
            .compose(this::takeOrAskEngine)
            .timeout(UsageTimes.READ_WAIT.toMillis(), TimeUnit.MILLISECONDS);
    return round;
  }

  /** Returns whether there is a new container. */
  private boolean trackContainers() {
    List<RunningTask> tasks = running.get();
    containers.keySet().retainAll(Set.copyOf(tasks));
    int known = containers.size();
    for (RunningTask task : tasks) containers.computeIfAbsent(task, this::track);
    return containers.size() > known;
  }

  private Sampled track(RunningTask task) {
    if (task.startTime().isBefore(startTime)) return new Sampled(new ContainerMeter());
    long age = Math.max(0, Duration.between(task.startTime(), Instant.now()).toNanos());
    return new Sampled(new ContainerMeter(System.nanoTime() - age));
  }

  private Future<?> takeOrAskEngine(Map<String, UsageReading> readings) {
    long now = System.nanoTime();
    List<Future<?>> calls = new ArrayList<>();
    containers.forEach(
        (task, sampled) -> {
          UsageReading reading = readings.get(task.containerId());
          if (reading != null) {
            count(task.serviceId(), sampled.meter.add(reading));
          } else if (sampled.engineCall.isComplete() && now - sampled.engineDue >= 0) {
            sampled.engineDue = now + ENGINE_INTERVAL;
            sampled.engineCall =
                engine
                    .readUsage(task.containerId())
                    .onSuccess(answer -> count(task.serviceId(), sampled.meter.add(answer)))
                    .onFailure(cause -> sampled.meter.fail(String.valueOf(cause.getMessage())));
            calls.add(sampled.engineCall);
          }
        });
    return Future.join(calls);
  }

  private void count(String serviceId, UsageCounters grown) {
    ServiceTotal old = totals.get(serviceId);
    UsageCounters sum = old == null ? grown : UsageSums.add(old.counters(), grown);
    totals.put(serviceId, new ServiceTotal(sum, System.nanoTime()));
  }

  private void endStep() {
    long now = System.nanoTime();
    List<UsageHistory.Entry> entries = new ArrayList<>(containers.size());
    containers.forEach(
        (task, sampled) ->
            entries.add(new UsageHistory.Entry(task, sampled.meter.takeHistoryStep(now))));
    history.add(now, entries);
    totals.values().removeIf(total -> now - total.updateTime() > UsageHistory.KEPT);
  }

  private StatsReply reply(StatsRequest request, long asked) {
    long now = System.nanoTime();
    StatsReply.Builder reply = StatsReply.newBuilder().setId(request.getId());
    containers.forEach(
        (task, sampled) -> {
          if (task.isSelectedBy(request))
            reply.addTasks(sampled.meter.sample(now).setTaskId(task.id()));
        });
    if (request.getCounters()) {
      reply.setCountersEpoch(epoch);
      totals.forEach((serviceId, total) -> reply.putCounters(serviceId, total.counters()));
    }
    Map<RunningTask, Boolean> selected = new HashMap<>();
    for (var age : request.getHistoryAgesList())
      reply.addHistory(
          history.at(
              asked - ProtoTimes.duration(age).toNanos(),
              task -> selected.computeIfAbsent(task, key -> key.isSelectedBy(request))));
    return reply.build();
  }
}
