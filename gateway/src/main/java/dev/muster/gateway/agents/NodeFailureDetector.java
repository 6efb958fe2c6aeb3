package dev.muster.gateway.agents;

import static dev.muster.store.v1.Contact.CONTACT_AWAY;
import static dev.muster.store.v1.Contact.CONTACT_DOUBTED;
import static dev.muster.store.v1.Contact.CONTACT_LOST;
import static dev.muster.store.v1.Contact.CONTACT_SILENT;
import static dev.muster.store.v1.Contact.CONTACT_UNSPECIFIED;

import dev.muster.model.view.NodeView;
import dev.muster.store.v1.Contact;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Decides which nodes are silent, away or lost, by counting ticks since each agent's last message. While most nodes are silent at once, none is declared lost: the manager may be the one cut off.
 */
final class NodeFailureDetector {
  private final long silenceLooks;
  private final long lossLooks;
  private final long absenceLooks;
  private final long graceLooks;
  private final Map<String, Long> lastHeard = new HashMap<>();
  private final Map<String, Long> lastAnswered = new HashMap<>();
  private final long trafficGraceLooks;
  private long look;
  private long lastDoubt;

  NodeFailureDetector(AgentTimeouts timing) {
    this(timing, false);
  }

  /**
   * Creates the detector for one leadership term.
   *
   * @param succeeding the previous leader was active a moment ago, so the agents are running and about to reconnect. A node that is slow to reconnect loses its traffic, but not its tasks.
   */
  NodeFailureDetector(AgentTimeouts timing, boolean succeeding) {
    trafficGraceLooks = (succeeding ? timing.silence() : timing.grace()).dividedBy(timing.look());
    silenceLooks = timing.silence().dividedBy(timing.look());
    lossLooks = timing.loss().dividedBy(timing.look());
    absenceLooks = timing.absence().dividedBy(timing.look());
    graceLooks = timing.grace().dividedBy(timing.look());
    lastDoubt = -graceLooks;
  }

  void heard(String nodeId) {
    lastHeard.put(nodeId, look);
  }

  /**
   * Records that the node's kernel answered a probe, so its containers are probably serving.
   */
  void hostAnswered(String nodeId) {
    lastAnswered.put(nodeId, look);
  }

  /**
   * Whether to probe the node's host. Probes start early enough to precede any state change.
   */
  boolean worthProbing(NodeView node) {
    long quiet = quietFor(node, 0);
    return !node.lost() && quiet > silenceLooks / 2 && quiet <= graceLooks + absenceLooks;
  }

  /**
   * Gives a node that has just joined a grace period in which to start its agent.
   */
  void expect(String nodeId) {
    lastHeard.putIfAbsent(nodeId, look + graceLooks);
  }

  void pass() {
    look++;
  }

  /**
   * The new contact state of each node whose record is out of date, by node id.
   */
  Map<String, Contact> verdicts(List<NodeView> nodes) {
    List<NodeView> suspects = new ArrayList<>();
    for (NodeView node : nodes) {
      if (node.down() || quietFor(node, trafficGraceLooks) > silenceLooks) suspects.add(node);
    }
    long lost = suspects.stream().filter(NodeView::lost).count();
    long silent =
        suspects.stream().filter(node -> !node.lost() && lifelessFor(node) > silenceLooks).count();
    boolean doubting = silent > 1 && silent * 2 > nodes.size() - lost;
    if (doubting) lastDoubt = look;
    Map<String, Contact> verdicts = new TreeMap<>();
    for (NodeView node : suspects) {
      Contact contact = contact(node, doubting);
      if (contact != node.record().getContact()) verdicts.put(node.id(), contact);
    }
    return verdicts;
  }

  private Contact contact(NodeView node, boolean doubting) {
    if (quietFor(node, trafficGraceLooks) <= silenceLooks)
      return lastHeard.containsKey(node.id()) ? CONTACT_UNSPECIFIED : node.record().getContact();
    if (node.lost()) return CONTACT_LOST;
    long answered = look - lastAnswered.getOrDefault(node.id(), -silenceLooks - 1);
    if (answered <= silenceLooks && quietFor(node, graceLooks) <= absenceLooks) return CONTACT_AWAY;
    if (lifelessFor(node) <= lossLooks)
      return node.outOfReach() ? node.record().getContact() : CONTACT_SILENT;
    if (doubting) return CONTACT_DOUBTED;
    // Nodes that were cut off together do not all reconnect at the same moment.
    return look - lastDoubt < graceLooks ? CONTACT_SILENT : CONTACT_LOST;
  }

  /**
   * Ticks since any sign of life. Probe answers stop counting once the agent is away too long.
   */
  private long lifelessFor(NodeView node) {
    long quiet = quietFor(node, graceLooks);
    Long answered = lastAnswered.get(node.id());
    return answered == null || quiet > absenceLooks ? quiet : Math.min(quiet, look - answered);
  }

  private long quietFor(NodeView node, long grace) {
    return look - lastHeard.getOrDefault(node.id(), grace);
  }
}
