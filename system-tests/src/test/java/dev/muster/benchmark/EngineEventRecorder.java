package dev.muster.benchmark;

import static java.util.Comparator.comparingLong;

import dev.muster.lab.Host;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Holds an API client for each engine, and records the engines' container events by workload. */
final class EngineEventRecorder {
  record Event(Host host, String container, String action, WallClockTime time) {}

  private final Map<Host, UnixSocketHttpClient> apis = new HashMap<>();
  private final Map<String, List<Event>> byWorkload = new HashMap<>();

  EngineEventRecorder(Vertx vertx, List<Host> hosts) {
    var filters =
        JsonObject.of(
            "type", List.of("container"),
            "label", List.of(Workload.LABEL),
            "event", List.of("create", "start", "die", "destroy"));
    String path = "/events?filters=" + URLEncoder.encode(filters.encode(), StandardCharsets.UTF_8);
    for (Host host : hosts) {
      var api = new UnixSocketHttpClient(vertx, host.engine().socket());
      api.follow(path, event -> note(host, event));
      apis.put(host, api);
    }
  }

  UnixSocketHttpClient api(Host host) {
    return apis.get(host);
  }

  /** Oldest first. */
  synchronized List<Event> events(Workload workload, String action) {
    return byWorkload.getOrDefault(workload.name(), List.of()).stream()
        .filter(event -> event.action().equals(action))
        .sorted(comparingLong(event -> event.time().nanos()))
        .toList();
  }

  /** Of one such event that has come, counted from zero. */
  WallClockTime time(Workload workload, String action, int index) {
    return events(workload, action).get(index).time();
  }

  /** When that many of its containers had started since the given moment. */
  WallClockTime awaitStarts(Workload workload, WallClockTime since, int count) {
    if (!await(() -> starts(workload, since).size() >= count))
      throw new IllegalStateException("fewer than " + count + " starts of " + workload);
    return starts(workload, since).get(count - 1);
  }

  void awaitGone(Workload workload) {
    BooleanSupplier gone =
        () -> events(workload, "destroy").size() >= events(workload, "create").size();
    if (!await(gone)) throw new IllegalStateException("containers are left of " + workload);
  }

  private List<WallClockTime> starts(Workload workload, WallClockTime since) {
    return events(workload, "start").stream()
        .map(Event::time)
        .filter(time -> time.isAfter(since))
        .toList();
  }

  private synchronized void note(Host host, JsonObject event) {
    JsonObject actor = event.getJsonObject("Actor");
    String workload = actor.getJsonObject("Attributes").getString(Workload.LABEL);
    var time = new WallClockTime(event.getLong("timeNano"));
    byWorkload
        .computeIfAbsent(workload, name -> new ArrayList<>())
        .add(new Event(host, actor.getString("ID"), event.getString("Action"), time));
    notifyAll();
  }

  private synchronized boolean await(BooleanSupplier condition) {
    long deadline = System.nanoTime() + BenchmarkWaits.PATIENCE.toNanos();
    try {
      while (!condition.getAsBoolean()) {
        long left = deadline - System.nanoTime();
        if (left <= 0) return false;
        TimeUnit.NANOSECONDS.timedWait(this, left);
      }
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
