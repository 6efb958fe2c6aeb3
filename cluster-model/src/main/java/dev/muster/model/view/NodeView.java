package dev.muster.model.view;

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

  /** It has been silent for so long that its tasks are replaced. */
  public boolean lost() {
    return record.getContact() == Contact.CONTACT_LOST;
  }

  public NodeFacts facts() {
    return record.getFacts();
  }

  /** It can join networks across hosts. */
  public boolean meshes() {
    return record.hasFacts() && facts().getNetworkObstacle().isEmpty();
  }

  /** Its report, or an empty one. */
  public NodeStatus status() {
    return report == null ? NodeStatus.getDefaultInstance() : report;
  }

  /** Those from before a restore that nothing is known of, and that are still there. */
  public List<Stray> keptContainers() {
    return status().getStraysList().stream()
        .filter(stray -> record.getKeptContainersList().contains(stray.getId()))
        .toList();
  }

  /** It can take tasks. */
  public boolean ready() {
    return obstacle().isEmpty();
  }

  /** Why it cannot take tasks; empty if it can. */
  public String obstacle() {
    if (record.getContact() == Contact.CONTACT_DOUBTED)
      return "its agent is silent, as most are, so the fault may be the manager's and nothing is moved";
    if (away()) return "its agent is silent, though its host answers";
    if (down()) return "its agent is silent";
    if (report != null && report.hasEngineProblem())
      return "its engine does not answer: " + report.getEngineProblem().getMessage();
    return report == null || !record.hasFacts() ? "its agent has not reported yet" : "";
  }

  /** Only its agent is silent, as during a restart. Its host answers. */
  public boolean away() {
    return record.getContact() == Contact.CONTACT_AWAY;
  }

  /** It has been silent for so long that nothing waits for it. */
  public boolean outOfReach() {
    return lost() || record.getContact() == Contact.CONTACT_DOUBTED;
  }

  /** Its agent is of an earlier release, as during an upgrade. */
  public boolean outdatedAgent() {
    return record.hasFacts() && facts().getProtocol() < AgentProtocol.VERSION;
  }
}
