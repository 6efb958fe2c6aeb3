package dev.muster.rules;

import dev.muster.api.v1.NetworkUsage;
import dev.muster.api.v1.Usage;
import dev.muster.protocol.v1.UsageCounters;

/** Adds up what containers use. A network figure that neither side has stays unset. */
public final class UsageSums {
  private UsageSums() {}

  /** Changes the sum in place, since a gateway adds up every task of the cluster. */
  public static void addTo(Usage.Builder sum, Usage part) {
    sum.setCpus(sum.getCpus() + part.getCpus())
        .setMemoryBytes(sum.getMemoryBytes() + part.getMemoryBytes());
    if (part.hasNetwork()) addTo(sum.getNetworkBuilder(), part.getNetwork());
  }

  private static void addTo(NetworkUsage.Builder sum, NetworkUsage part) {
    sum.setReceivedBytesPerSecond(
            sum.getReceivedBytesPerSecond() + part.getReceivedBytesPerSecond())
        .setSentBytesPerSecond(sum.getSentBytesPerSecond() + part.getSentBytesPerSecond());
    if (part.hasReceivedBytes())
      sum.setReceivedBytes(sum.getReceivedBytes() + part.getReceivedBytes())
          .setSentBytes(sum.getSentBytes() + part.getSentBytes());
  }

  public static UsageCounters add(UsageCounters one, UsageCounters other) {
    return UsageCounters.newBuilder()
        .setCpuNanos(one.getCpuNanos() + other.getCpuNanos())
        .setReceivedBytes(one.getReceivedBytes() + other.getReceivedBytes())
        .setSentBytes(one.getSentBytes() + other.getSentBytes())
        .setRestarts(one.getRestarts() + other.getRestarts())
        .build();
  }
}
