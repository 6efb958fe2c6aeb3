package dev.muster.agent.network;

import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.agent.network.plan.DesiredKernelNetwork.Bridge;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets the tunnels merge the TCP segments that come out of wireguard-go, so that a run of them
 * crosses the bridge once and is acknowledged once. That program hands the kernel one packet at a
 * time, so a tunnel has nothing to merge unless it waits for the next. The last segment of a
 * message is marked as such, and never waits.
 */
final class TunnelReceiveOffload {
  private static final Logger LOG = LoggerFactory.getLogger(TunnelReceiveOffload.class);
  private static final Path DEVICES = Path.of("/sys/class/net");
  private static final Duration WAIT = Duration.ofNanos(100_000);

  private TunnelReceiveOffload() {}

  /** Does nothing where the kernel's own WireGuard runs, which delivers packets in batches. */
  static void apply(DesiredKernelNetwork layout) {
    if (layout.wireGuard().stream()
        .noneMatch(link -> Files.exists(DEVICES.resolve(link.device()).resolve("tun_flags"))))
      return;
    try {
      for (Bridge bridge : layout.bridges())
        Files.writeString(
            DEVICES.resolve(bridge.tunnel()).resolve("gro_flush_timeout"),
            Long.toString(WAIT.toNanos()));
    } catch (IOException readOnlyInAContainer) {
      LOG.trace("The tunnels cannot be told to merge segments", readOnlyInAContainer);
    }
  }
}
