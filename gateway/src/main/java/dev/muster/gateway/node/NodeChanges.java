package dev.muster.gateway.node;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.store.v1.Contact.CONTACT_UNSPECIFIED;

import dev.muster.gateway.api.ApiException;
import dev.muster.rules.Names;
import dev.muster.rules.Times;
import dev.muster.state.change.Events;
import dev.muster.state.model.ClusterView;
import dev.muster.state.model.Kind;
import dev.muster.state.model.NodeView;
import dev.muster.state.model.Proposal;
import dev.muster.store.v1.Contact;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import java.util.Optional;
import java.util.stream.Stream;

/** How nodes come and go in the ledger. */
public final class NodeChanges {
  private NodeChanges() {}

  /** Throws an {@link ApiException} if the node cannot have this name. */
  public static void connected(Proposal proposal, String id, String name, boolean manager) {
    ClusterView view = proposal.view();
    requireName(proposal, id, name);
    proposal.relyOn(Kind.REMOVED_NODE, id);
    if (view.find(Kind.REMOVED_NODE, id).isPresent())
      throw ApiException.refused("this node was removed");
    Optional<NodeRecord> known = view.find(Kind.NODE, id);
    NodeRecord.Builder node =
        known
            .map(NodeRecord::toBuilder)
            .orElseGet(() -> newcomer(view, id).setCreateTime(Times.timestamp(proposal.now())));
    if (known.isEmpty()) record(proposal, name, "joined", "");
    else if (node.getContact() != CONTACT_UNSPECIFIED) record(proposal, name, "up", "");
    proposal.put(
        Kind.NODE, node.setName(name).setManager(manager).clearContact().clearDownTime().build());
  }

  /** Throws an {@link ApiException} unless the name is valid and no other node's. */
  public static void requireName(Proposal proposal, String id, String name) {
    if (!Names.valid(name))
      throw ApiException.invalid("'" + name + "' is not a node's name: " + Names.RULE);
    if (proposal.all(Kind.NODE).stream()
        .anyMatch(other -> other.getName().equals(name) && !other.getId().equals(id))) {
      throw ApiException.refused(
          "another node is named "
              + name
              + ": give this one another --name, or remove that one with `muster node rm`");
    }
  }

  public static void contact(Proposal proposal, String id, Contact contact) {
    Optional<NodeRecord> known =
        proposal.view().find(Kind.NODE, id).filter(node -> node.getContact() != contact);
    if (known.isEmpty()) return;
    NodeRecord.Builder node = known.get().toBuilder().setContact(contact);
    if (contact == CONTACT_UNSPECIFIED) node.clearDownTime();
    else if (!node.hasDownTime()) node.setDownTime(Times.timestamp(proposal.now()));
    proposal.put(Kind.NODE, node.build());
    String action =
        switch (contact) {
          case CONTACT_UNSPECIFIED, UNRECOGNIZED -> "up";
          case CONTACT_SILENT, CONTACT_AWAY -> "down";
          case CONTACT_DOUBTED -> "doubted";
          case CONTACT_LOST -> "lost";
        };
    record(
        proposal,
        node.getName(),
        action,
        contact == CONTACT_UNSPECIFIED ? "" : new NodeView(node.build(), null).obstacle());
  }

  public static void facts(Proposal proposal, String id, NodeFacts facts) {
    proposal
        .view()
        .find(Kind.NODE, id)
        .ifPresent(node -> proposal.put(Kind.NODE, node.toBuilder().setFacts(facts).build()));
  }

  private static NodeRecord.Builder newcomer(ClusterView view, String id) {
    int highest =
        Stream.of(Kind.NODE, Kind.REMOVED_NODE)
            .flatMap(kind -> view.all(kind).stream())
            .mapToInt(NodeRecord::getNumber)
            .max()
            .orElse(0);
    return NodeRecord.newBuilder()
        .setId(id)
        .setNumber(highest + 1)
        .setAvailability(AVAILABILITY_ACTIVE);
  }

  private static void record(Proposal proposal, String name, String action, String message) {
    proposal.record(Events.of(EVENT_KIND_NODE, action, message).setNode(name));
  }
}
