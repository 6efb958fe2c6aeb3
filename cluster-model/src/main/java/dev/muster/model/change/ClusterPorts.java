package dev.muster.model.change;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.ManagerRecord;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;

/** The ports on which Muster's own processes listen, or would on a node that becomes a manager. */
public final class ClusterPorts {
  // The gateway's, the ledger's and the cache's, then those of each process's metrics.
  private static final Set<Integer> DEFAULTS = Set.of(7377, 7378, 7379, 7380, 7381, 7382, 7383);

  private ClusterPorts() {}

  public static Set<Integer> of(ClusterView view) {
    Set<Integer> ports = new TreeSet<>(DEFAULTS);
    for (ManagerRecord manager : view.all(RecordKind.MANAGER))
      Collections.addAll(
          ports, manager.getGatewayPort(), manager.getLedgerPort(), manager.getTunnelPort());
    return ports;
  }
}
