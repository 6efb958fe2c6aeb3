package dev.muster.model.command;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.FileRecord;
import dev.muster.store.v1.NetworkRecord;
import java.util.List;
import java.util.stream.Stream;

/**
 * Sets whether a stack's networks, secrets and configs are kept after its services are removed.
 * Docker clients remove them one by one, and expect each to exist until then.
 */
final class StackResources {
  private StackResources() {}

  static void keep(Proposal proposal, String stack) {
    setKept(proposal, stack, true);
  }

  /**
   * Lets the stack's resources be cleaned up once unused, and returns the names of its networks.
   */
  static List<String> release(Proposal proposal, String stack) {
    setKept(proposal, stack, false);
    return networks(proposal.view(), stack).map(RecordKind.NETWORK.nameOf()).toList();
  }

  static boolean anyKept(ClusterView view, String stack) {
    return networks(view, stack).anyMatch(NetworkRecord::getKept)
        || files(view, stack).anyMatch(FileRecord::getKept);
  }

  private static void setKept(Proposal proposal, String stack, boolean kept) {
    networks(proposal.view(), stack)
        .filter(network -> network.getKept() != kept)
        .forEach(
            network -> proposal.put(RecordKind.NETWORK, network.toBuilder().setKept(kept).build()));
    files(proposal.view(), stack)
        .filter(file -> file.getKept() != kept)
        .forEach(file -> proposal.put(RecordKind.FILE, file.toBuilder().setKept(kept).build()));
  }

  private static Stream<NetworkRecord> networks(ClusterView view, String stack) {
    return view.all(RecordKind.NETWORK).stream()
        .filter(network -> !stack.isEmpty() && network.getStack().equals(stack));
  }

  private static Stream<FileRecord> files(ClusterView view, String stack) {
    return view.all(RecordKind.FILE).stream()
        .filter(file -> !stack.isEmpty() && file.getStack().equals(stack));
  }
}
