package dev.muster.model.restore;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.model.view.RecordKind.CLUSTER;

import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.ManagerGeneration;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.FormerGateway;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Keeps the addresses at which managers ran before a restore. One of those may return with its old
 * ledger, and a majority of them would elect a leader, so each must be told of the restore.
 */
public final class FormerGateways {
  // The usual lifetime of a node's certificate. After it, no agent can obey an old manager.
  private static final Duration CALLED_FOR = Duration.ofDays(90);
  // Nodes name some of the addresses.
  private static final int MAX_ADDRESSES = 64;
  private static final Pattern ADDRESS = Pattern.compile("[\\w.:\\[\\]-]{1,255}:\\d{1,5}");

  private FormerGateways() {}

  /** Where a manager may run once this state is restored: its own, and those still missed. */
  public static List<String> of(ClusterView backup, Instant now) {
    return Stream.concat(
            backup.all(RecordKind.MANAGER).stream().map(ManagerList::address),
            toNotify(backup, now).stream())
        .distinct()
        .toList();
  }

  public static List<String> toNotify(ClusterView view, Instant now) {
    return view.find(CLUSTER, "").stream()
        .flatMap(cluster -> cluster.getFormerGatewaysList().stream())
        .filter(former -> !former.getNotified())
        .filter(former -> now.isBefore(ProtoTimes.instant(former.getSince()).plus(CALLED_FOR)))
        .map(FormerGateway::getAddress)
        .toList();
  }

  /** Adds those of the addresses that are new. */
  public static void add(Proposal proposal, List<String> addresses) {
    ClusterRecord.Builder cluster = proposal.get(CLUSTER, "").toBuilder();
    for (String address : addresses) {
      if (ADDRESS.matcher(address).matches()
          && cluster.getFormerGatewaysCount() < MAX_ADDRESSES
          && cluster.getFormerGatewaysList().stream()
              .noneMatch(known -> known.getAddress().equals(address)))
        cluster.addFormerGatewaysBuilder().setAddress(address).setSince(proposal.timestamp());
    }
    proposal.put(CLUSTER, cluster.build());
  }

  /** Records a manager's answer. One that has just stopped also names the managers that it knew. */
  public static void onAnswer(Proposal proposal, String address, ManagerGeneration answer) {
    markNotified(proposal, address);
    if (answer.getGeneration() >= proposal.get(CLUSTER, "").getGeneration()) return;
    add(proposal, answer.getGatewaysList());
    proposal.record(
        EventBuilders.of(
            EVENT_KIND_NODE,
            "manager-stopped",
            "the one at " + address + " was from before the restore"));
  }

  /** No gateway is expected any more on a host whose agent already follows this generation. */
  public static void onNoAnswer(Proposal proposal, String address) {
    String host = address.substring(0, address.lastIndexOf(':')).replaceAll("[\\[\\]]", "");
    if (proposal.view().nodes().stream()
        .anyMatch(node -> node.ready() && node.facts().getAddress().equals(host)))
      markNotified(proposal, address);
  }

  private static void markNotified(Proposal proposal, String address) {
    ClusterRecord.Builder cluster = proposal.get(CLUSTER, "").toBuilder();
    cluster.getFormerGatewaysBuilderList().stream()
        .filter(former -> former.getAddress().equals(address))
        .forEach(former -> former.setNotified(true));
    proposal.put(CLUSTER, cluster.build());
  }
}
