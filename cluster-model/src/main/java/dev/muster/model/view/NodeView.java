package dev.muster.model.view;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;

import dev.muster.rules.AgentProtocol;
import dev.muster.store.v1.Contact;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.Stray;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A node's record, with its latest report if there is one. */
public record NodeView(NodeRecord record, @Nullable NodeStatus report) {
  public String id() {
    return record.getId();
  }

  public String name() {
    return record.getName();
  }

  public boolean down() {
    return record.getContact() != Contact.CONTACT_UNSPECIFIED;
  }

  /** Whether the node has been silent for so long that its tasks are replaced. */
  public boolean lost() {
    return record.getContact() == Contact.CONTACT_LOST;
  }

  /** Whether a rotation finished without the node, so that other nodes must not trust it. */
  public boolean lockedOut() {
    return record.getLockedOut();
  }

  public boolean drained() {
    return record.getAvailability() == AVAILABILITY_DRAIN;
  }

  public boolean inMaintenance() {
    return record.hasMaintenance();
  }

  /** The node as it would be if it were neither drained nor paused. */
  public NodeView asActive() {
    boolean closed = drained() || record.getAvailability() == AVAILABILITY_PAUSE;
    return closed
        ? new NodeView(record.toBuilder().setAvailability(AVAILABILITY_ACTIVE).build(), report)
        : this;
  }

  public NodeFacts facts() {
    return record.getFacts();
  }

  /** Whether the node can join networks that span hosts. */
  public boolean canJoinOverlays() {
    return record.hasFacts() && networkObstacle().isEmpty();
  }

  /** Why the node cannot join networks that span hosts; empty if it can. */
  public String networkObstacle() {
    String own = facts().getNetworkObstacle();
    return own.isEmpty() ? record.getEncryptionRefusal() : own;
  }

  /** The latest report, or an empty status if there is none. */
  public NodeStatus status() {
    return report == null ? NodeStatus.getDefaultInstance() : report;
  }

  /** The unknown containers from before a restore that are still on the node. */
  public List<Stray> keptContainers() {
    return status().getStraysList().stream()
        .filter(stray -> record.getKeptContainersList().contains(stray.getId()))
        .toList();
  }

  /** Whether the node can take tasks. */
  public boolean ready() {
    return notReadyReason().isEmpty();
  }

  /** Why the node cannot take tasks; empty if it can. */
  public String notReadyReason() {

    if (record.getContact() == Contact.CONTACT_DOUBTED)
      return "its agent is silent, as most are, so the fault may be the manager's and nothing is moved";
    if (away()) return "its agent is silent, though its host answers";
    if (down()) return "its agent is silent";
    if (report != null && report.hasEngineProblem())
      return "its engine does not answer: " + report.getEngineProblem().getMessage();
    return report == null || !record.hasFacts() ? "its agent has not reported yet" : "";
  }

  /** Whether the agent is silent while the host still answers, as when the agent restarts. */
  public boolean away() {
    return record.getContact() == Contact.CONTACT_AWAY;
  }

  /** Whether the node has been silent for so long that nothing waits for it. */
  public boolean unreachable() {
    return lost() || record.getContact() == Contact.CONTACT_DOUBTED;
  }

  /** Whether the node is lost or its engine does not answer, so that it can confirm no stop. */
  public boolean cannotStopTasks() {
    return lost() || status().hasEngineProblem();
  }

  /** Whether the agent is of a release without the feature, as during an upgrade. */
  public boolean lacks(AgentProtocol.Feature feature) {
    return feature.isMissingFrom(record);
  }
}
