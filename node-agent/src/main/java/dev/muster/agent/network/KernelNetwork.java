package dev.muster.agent.network;

import dev.muster.agent.network.plan.HostRoutes;
import dev.muster.agent.network.plan.NetworkLayout;
import dev.muster.rules.OverlayConstants;
import java.io.IOException;

/**
 * The host's kernel, as far as it carries one cluster's networks. Every method blocks, and one runs
 * at a time.
 */
public interface KernelNetwork {
  /**
   * What it holds now.
   *
   * @param mtu of the bridges whose networks have none of their own
   * @param passable whether the engine's firewall can be told to let published ports through. If
   *     not, they are left to the proxy.
   */
  record State(HostRoutes routes, int mtu, boolean passable) {
    static final State UNKNOWN = new State(HostRoutes.NONE, OverlayConstants.USUAL_MTU, true);
  }

  /** Why it cannot be programmed; empty if it can. */
  String obstacle();

  /** Does only what differs from the last layout, unless it is to look for damage too. */
  State apply(NetworkLayout layout, boolean repair) throws IOException;
}
