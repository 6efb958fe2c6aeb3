package dev.muster.rules;

import dev.muster.store.v1.NodeRecord;

/**
 * The protocol version that an agent reports. Managers are upgraded before workers, so a manager
 * must know which features each agent has.
 */
public final class AgentProtocol {
  public static final int VERSION = 2;

  /** What an agent may lack. Test for one of these, never for the version, which will move on. */
  public enum Feature {
    /** Unnamed volumes that are kept, folders as configs or secrets, and checked host paths. */
    CHECKED_MOUNTS(2),
    VOLUME_DRIVER_REPORTS(2),
    /** A volume's subpath, templated files, and a partner's network or volumes. */
    SUBPATHS_TEMPLATES_AND_PARTNERS(2),
    /** As a manager, it keeps the sealed contents that are not a secret's or a config's. */
    SEALED_CONTENTS(2),
    /** WireGuard, and the cluster's network settings. */
    ENCRYPTION(2),
    ALLOWED_SOURCES(2),
    /** It samples what its tasks use. */
    STATS(2),
    /** It sends no traffic to a run, and can attach a client to one. */
    RUNS(2),
    /** It stores shipped images, and pulls no image whose pin forbids that. */
    SHIPPED_IMAGES(2),
    /** It lists, removes, sends and receives volumes. */
    VOLUME_TRANSFERS(2),
    /** It describes Swarm's containers, and takes over their ports and unnamed volumes. */
    HANDOVERS(2),
    /** It hangs up on a command whose terminal has closed. */
    TERMINAL_HANG_UP(2),
    /** It copies files to and from a task. */
    FILE_COPIES(2),
    /** Its DNS server answers a task with the names of the task's own stack first. */
    STACK_FIRST_NAMES(2);

    private final int since;

    Feature(int since) {
      this.since = since;
    }

    /** An agent that has reported no facts yet is not known to lack anything. */
    public boolean isMissingFrom(NodeRecord node) {
      return node.hasFacts() && node.getFacts().getProtocol() < since;
    }
  }

  private AgentProtocol() {}
}
