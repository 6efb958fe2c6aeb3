package dev.muster.rules;

import dev.muster.api.v1.NetworkUsage;
import dev.muster.api.v1.Usage;
import dev.muster.protocol.v1.UsageCounters;

/** Adds up what containers use. A network figure that neither side has stays unset. */
public final class UsageSums {
  private UsageSums() {}

  public static Usage add(Usage one, Usage other) {
    Usage.Builder sum =
        Usage.newBuilder()
            .setCpus(one.getCpus() + other.getCpus())
            .setMemoryBytes(one.getMemoryBytes() + other.getMemoryBytes());
    if (one.hasNetwork() || other.hasNetwork())
      sum.setNetwork(add(one.getNetwork(), other.getNetwork()));
    return sum.build();
  }

  public static UsageCounters add(UsageCounters one, UsageCounters other) {
    return UsageCounters.newBuilder()
        .setCpuNanos(one.getCpuNanos() + other.getCpuNanos())
        .setReceivedBytes(one.getReceivedBytes() + other.getReceivedBytes())
        .setSentBytes(one.getSentBytes() + other.getSentBytes())
        .setRestarts(one.getRestarts() + other.getRestarts())
        .build();
  }

  private static NetworkUsage add(NetworkUsage one, NetworkUsage other) {
    NetworkUsage.Builder sum =
        NetworkUsage.newBuilder()
            .setReceivedBytesPerSecond(
                one.getReceivedBytesPerSecond() + other.getReceivedBytesPerSecond())
            .setSentBytesPerSecond(one.getSentBytesPerSecond() + other.getSentBytesPerSecond());
    if (one.hasReceivedBytes() || other.hasReceivedBytes())
      sum.setReceivedBytes(one.getReceivedBytes() + other.getReceivedBytes())
          .setSentBytes(one.getSentBytes() + other.getSentBytes());
    return sum.build();
  }
}
