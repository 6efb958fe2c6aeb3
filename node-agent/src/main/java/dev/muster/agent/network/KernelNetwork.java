package dev.muster.agent.network;

import dev.muster.agent.network.plan.HostRoutes;
import dev.muster.agent.network.plan.NetworkLayout;
import dev.muster.rules.OverlayConstants;
import java.io.IOException;

/**
 * Programs one cluster's networks into the host's kernel. Every method blocks, and only one may run
 * at a time.
 */
public interface KernelNetwork {
  /**
   * What was found on the host when a layout was applied.
   *
   * @param defaultMtu the default for networks that set none
   * @param canForwardPorts whether the engine's firewall can be opened for published ports. If not,
   *     the proxy carries them.
   */
  record State(HostRoutes routes, int defaultMtu, boolean canForwardPorts) {
    static final State UNKNOWN = new State(HostRoutes.NONE, OverlayConstants.DEFAULT_MTU, true);
  }

  /** Why the kernel cannot be programmed; empty if it can. */
  String unsupportedReason();

  /** Applies what differs from the last layout. A repair also restores what others have changed. */
  State apply(NetworkLayout layout, boolean repair) throws IOException;
}
