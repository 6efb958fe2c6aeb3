package dev.muster.model.stats;

import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.UsageCounters;
import dev.muster.rules.UsageSums;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Each service's use as counters that only grow. A plain sum of the agents' counters would fall
 * when a node is silent or restarts, and Prometheus would take that for a reset and show a spike.
 * So only the growth between two replies of one node is added.
 */
public final class ServiceUsageCounters {
  /** After a longer silence, a node's backlog is dropped, since it too would show as a spike. */
  private static final Duration MAX_SILENCE = Duration.ofMinutes(1);

  private record Baseline(long epoch, Map<String, UsageCounters> counters, Instant time) {}

  private final Map<String, Baseline> baselines = new HashMap<>();
  private final Map<String, UsageCounters> totals = new HashMap<>();

  /** Adds a round of replies, by node id, and forgets all services but these. */
  public void add(Map<String, StatsReply> replies, Set<String> serviceIds, Instant now) {
    replies.forEach(
        (nodeId, reply) -> {
          var next = new Baseline(reply.getCountersEpoch(), reply.getCountersMap(), now);
          Baseline last = baselines.put(nodeId, next);
          if (last != null) addGrowth(last, next);
        });
    baselines.values().removeIf(baseline -> baseline.time().plus(MAX_SILENCE).isBefore(now));
    totals.keySet().retainAll(serviceIds);
  }

  /** Call this while another manager leads, which counts what the nodes use meanwhile. */
  public void pause() {
    baselines.clear();
  }

  public UsageCounters of(String serviceId) {
    return totals.getOrDefault(serviceId, UsageCounters.getDefaultInstance());
  }

  private void addGrowth(Baseline last, Baseline next) {
    Map<String, UsageCounters> before = last.epoch() == next.epoch() ? last.counters() : Map.of();
    next.counters()
        .forEach(
            (serviceId, after) ->
                totals.merge(
                    serviceId,
                    growth(
                        before.getOrDefault(serviceId, UsageCounters.getDefaultInstance()), after),
                    UsageSums::add));
  }

  private static UsageCounters growth(UsageCounters before, UsageCounters after) {
    return UsageCounters.newBuilder()
        .setCpuNanos(growth(before.getCpuNanos(), after.getCpuNanos()))
        .setReceivedBytes(growth(before.getReceivedBytes(), after.getReceivedBytes()))
        .setSentBytes(growth(before.getSentBytes(), after.getSentBytes()))
        .setRestarts(growth(before.getRestarts(), after.getRestarts()))
        .build();
  }

  /** An agent forgets a service that has long left its node, and starts from zero if it returns. */
  private static long growth(long before, long after) {
    return after < before ? after : after - before;
  }
}
