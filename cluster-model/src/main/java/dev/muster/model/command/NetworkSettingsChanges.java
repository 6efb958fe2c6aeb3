package dev.muster.model.command;

import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.api.v1.Encryption.ENCRYPTION_SWITCHING;
import static dev.muster.api.v1.EventKind.EVENT_KIND_NETWORK;
import static dev.muster.rules.AgentProtocol.Feature.ENCRYPTION;

import dev.muster.api.v1.NetworkSettings;
import dev.muster.api.v1.NetworkSettingsStatus;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.status.EncryptionMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.OverlayConstants;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.PortRecord;
import java.util.List;
import java.util.Optional;

/** Changes how the cluster's networks cross between hosts: encryption, and the tunnels' ports. */
public final class NetworkSettingsChanges {
  private static final int LAST_PORT = 65_535;

  private NetworkSettingsChanges() {}

  /** Applies the request's set fields, or throws an {@link ApiException}. */
  public static NetworkSettingsStatus update(Proposal proposal, NetworkSettings request) {
    ClusterView view = proposal.view();
    NetworkSettings old = view.networkSettings();
    NetworkSettings.Builder next = old.toBuilder();
    switch (request.getEncryption()) {
      case ENCRYPTION_UNSPECIFIED -> {}
      case ENCRYPTION_OFF -> next.setEncryption(ENCRYPTION_OFF);
      // By way of switching, so that a blocked port cuts no traffic.
      case ENCRYPTION_ON -> {
        if (old.getEncryption() == ENCRYPTION_OFF) next.setEncryption(ENCRYPTION_SWITCHING);
      }
      case ENCRYPTION_SWITCHING, UNRECOGNIZED ->
          throw ApiException.invalid("encryption can be set to ENCRYPTION_ON or ENCRYPTION_OFF");
    }
    if (request.getWireguardPort() != 0) next.setWireguardPort(request.getWireguardPort());
    if (request.getVxlanPort() != 0) next.setVxlanPort(request.getVxlanPort());
    if (next.getWireguardPort() == next.getVxlanPort())
      throw ApiException.invalid("WireGuard and VXLAN cannot share port " + next.getVxlanPort());
    if (next.getWireguardPort() != old.getWireguardPort())
      requireFree(proposal, next.getWireguardPort());
    if (next.getVxlanPort() != old.getVxlanPort()) {
      requireFree(proposal, next.getVxlanPort());
      requireUpgradedAgents(view);
    }
    NetworkSettings settings = next.build();
    if (!settings.equals(old)) store(proposal, settings);
    return EncryptionMessages.status(view, settings);
  }

  /**
   * For a restore. Encryption may have been turned on since the backup, so one that has it off must
   * not turn it off again.
   */
  public static void switchOnIfOff(Proposal proposal) {
    NetworkSettings settings = afterRestore(proposal.view());
    if (!settings.equals(proposal.view().networkSettings())) store(proposal, settings);
  }

  /** The settings that a cluster has once it is restored from this state. */
  public static NetworkSettings afterRestore(ClusterView backup) {
    NetworkSettings.Builder settings = backup.networkSettings().toBuilder();
    if (settings.getEncryption() == ENCRYPTION_OFF) settings.setEncryption(ENCRYPTION_SWITCHING);
    return settings.build();
  }

  static void store(Proposal proposal, NetworkSettings settings) {
    if (settings.getEncryption() == ENCRYPTION_SWITCHING
        && proposal.view().networkSettings().getEncryption() == ENCRYPTION_OFF) {
      // Only the nodes that are here now may go on in plain text.
      for (NodeRecord node : List.copyOf(proposal.all(RecordKind.NODE)))
        proposal.put(RecordKind.NODE, node.toBuilder().clearEncryptedOnly().build());
    }
    proposal.put(
        RecordKind.CLUSTER,
        proposal.get(RecordKind.CLUSTER, "").toBuilder().setNetworkSettings(settings).build());
    String message = EncryptionMessages.describe(settings);
    proposal.record(EventBuilders.of(EVENT_KIND_NETWORK, "settings-changed", message));
  }

  private static void requireFree(Proposal proposal, int port) {
    if (port < 1 || port > LAST_PORT)
      throw ApiException.invalid(
          "port " + Integer.toUnsignedString(port) + ": numbers go from 1 to " + LAST_PORT);
    String name = port + "/udp";
    if (List.of(OverlayConstants.DNS_PORT, OverlayConstants.DNS_SERVER_PORT).contains(port))
      throw ApiException.refused("port " + name + " is used by Muster's DNS server");
    proposal.relyOn(RecordKind.PORT, name);
    Optional<PortRecord> leased = proposal.find(RecordKind.PORT, name);
    if (leased.isPresent())
      throw ApiException.refused(
          "port " + name + " is published by " + leased.get().getLeases(0).getService());
  }

  private static void requireUpgradedAgents(ClusterView view) {
    Optional<NodeView> outdated =
        view.nodes().stream().filter(node -> node.lacks(ENCRYPTION)).findFirst();
    if (outdated.isPresent())
      throw ApiException.refused(
          "the agent of " + outdated.get().name() + " cannot change its port until it is upgraded");
  }
}
