package dev.muster.model.command;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.model.change.EventBuilders.nodeEvent;
import static dev.muster.store.v1.Contact.CONTACT_UNSPECIFIED;

import dev.muster.model.ApiException;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.Contact;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import java.util.Optional;
import java.util.stream.Stream;

/** Updates a node's record when its agent connects, falls silent or reports new facts. */
public final class NodeContactChanges {
  private NodeContactChanges() {}

  /**
   * Marks the node as up, and creates its record if it is new. Throws an {@link ApiException} if
   * the node was removed or cannot have this name.
   */
  public static void markConnected(Proposal proposal, String id, String name, boolean manager) {
    ClusterView view = proposal.view();
    requireName(proposal, id, name);
    proposal.relyOn(RecordKind.REMOVED_NODE, id);
    if (view.find(RecordKind.REMOVED_NODE, id).isPresent())
      throw ApiException.refused("this node was removed");
    Optional<NodeRecord> known = view.find(RecordKind.NODE, id);
    NodeRecord.Builder node =
        known
            .map(NodeRecord::toBuilder)
            .orElseGet(() -> newNodeRecord(view, id).setCreateTime(proposal.timestamp()));
    if (known.isEmpty()) proposal.record(nodeEvent(name, "joined", ""));
    else if (node.getContact() != CONTACT_UNSPECIFIED) proposal.record(nodeEvent(name, "up", ""));
    proposal.put(
        RecordKind.NODE,
        node.setName(name).setManager(manager).clearContact().clearDownTime().build());
  }

  /** Throws an {@link ApiException} if the name is invalid or belongs to another node. */
  public static void requireName(Proposal proposal, String id, String name) {
    if (!ObjectNames.isValid(name))
      throw ApiException.invalid("'" + name + "' is not a node's name: " + ObjectNames.RULE);
    if (proposal.all(RecordKind.NODE).stream()
        .anyMatch(other -> other.getName().equals(name) && !other.getId().equals(id))) {
      throw ApiException.refused(
          "another node is named "
              + name
              + ": give this one another --name, or remove that one with `muster node rm`");
    }
  }

  public static void contact(Proposal proposal, String id, Contact contact) {
    Optional<NodeRecord> known =
        proposal.view().find(RecordKind.NODE, id).filter(node -> node.getContact() != contact);
    if (known.isEmpty()) return;
    NodeRecord.Builder node = known.get().toBuilder().setContact(contact);
    if (contact == CONTACT_UNSPECIFIED) node.clearDownTime();
    else if (!node.hasDownTime()) node.setDownTime(proposal.timestamp());
    proposal.put(RecordKind.NODE, node.build());
    NodeView before = proposal.view().node(id).orElseThrow();
    if (contact != CONTACT_UNSPECIFIED && NodeMaintenance.expectsSilence(proposal.view(), before)) {
      if (!before.down()) proposal.record(nodeEvent(node.getName(), "offline", "for maintenance"));
      return;
    }
    String action =
        switch (contact) {
          case CONTACT_UNSPECIFIED, UNRECOGNIZED -> "up";
          case CONTACT_SILENT, CONTACT_AWAY -> "down";
          case CONTACT_DOUBTED -> "doubted";
          case CONTACT_LOST -> "lost";
        };
    String message =
        contact == CONTACT_UNSPECIFIED ? "" : new NodeView(node.build(), null).notReadyReason();
    proposal.record(nodeEvent(node.getName(), action, message));
  }

  public static void facts(Proposal proposal, String id, NodeFacts facts) {
    proposal
        .view()
        .find(RecordKind.NODE, id)
        .ifPresent(
            node -> {
              proposal.put(
                  RecordKind.NODE, EncryptionReconciler.withFacts(proposal.view(), node, facts));
              MaintenanceChanges.endIfRebooted(proposal, node, facts);
            });
  }

  private static NodeRecord.Builder newNodeRecord(ClusterView view, String id) {
    int highest =
        Stream.of(RecordKind.NODE, RecordKind.REMOVED_NODE)
            .flatMap(kind -> view.all(kind).stream())
            .mapToInt(NodeRecord::getNumber)
            .max()
            .orElse(0);
    return NodeRecord.newBuilder()
        .setId(id)
        .setNumber(highest + 1)
        .setEncryptedOnly(true)
        .setAvailability(AVAILABILITY_ACTIVE);
  }
}
