package dev.muster.gateway.agents;

import static dev.muster.store.v1.Contact.CONTACT_AWAY;
import static dev.muster.store.v1.Contact.CONTACT_DOUBTED;
import static dev.muster.store.v1.Contact.CONTACT_LOST;
import static dev.muster.store.v1.Contact.CONTACT_SILENT;
import static dev.muster.store.v1.Contact.CONTACT_UNSPECIFIED;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.store.v1.Contact;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * Decides which nodes are silent, away or lost, by counting ticks since each agent's last message.
 * While most nodes are silent at once, none is declared lost: the manager may be the one cut off.
 */
final class NodeFailureDetector {
  private final long silenceTicks;
  private final long lossTicks;
  private final long awayTicks;
  private final long graceTicks;
  private final Map<String, Long> lastMessageTick = new HashMap<>();
  private final Map<String, Long> lastProbeAnswerTick = new HashMap<>();
  private final Map<String, Long> pauseGraceEndTick = new HashMap<>();
  private final Multiset<String> unread = HashMultiset.create();
  private final long trafficGraceTicks;
  private long currentTick;
  private long lastMassSilenceTick;
  private long lastPauseTick;

  NodeFailureDetector(AgentTimeouts timeouts) {
    this(timeouts, false);
  }

  /**
   * Creates the detector for one leadership term.
   *
   * @param tookOver the previous leader was active a moment ago, so the agents are running and
   *     about to reconnect. A node that is slow to reconnect loses its traffic, but not its tasks.
   */
  NodeFailureDetector(AgentTimeouts timeouts, boolean tookOver) {
    trafficGraceTicks =
        (tookOver ? timeouts.silentAfter() : timeouts.grace()).dividedBy(timeouts.tick());
    silenceTicks = timeouts.silentAfter().dividedBy(timeouts.tick());
    lossTicks = timeouts.lostAfter().dividedBy(timeouts.tick());
    awayTicks = timeouts.awayLimit().dividedBy(timeouts.tick());
    graceTicks = timeouts.grace().dividedBy(timeouts.tick());
    lastMassSilenceTick = -graceTicks;
  }

  void recordMessage(String nodeId) {
    lastMessageTick.put(nodeId, currentTick);
    // Just after a pause, a message may come from a session that the agent has left.
    if (currentTick - lastPauseTick > silenceTicks) pauseGraceEndTick.remove(nodeId);
  }

  /**
   * Counts the node as heard until {@link #resumeListening}. The gateway does not read a session
   * while it commits the node's connection, which takes long on a stalled disk.
   */
  void stopListening(String nodeId) {
    unread.add(nodeId);
    recordMessage(nodeId);
  }

  void resumeListening(String nodeId) {
    unread.remove(nodeId);
    pauseGraceEndTick.remove(nodeId);
  }

  /**
   * Gives the agents time to reconnect, since they may have hung up on this gateway. A node that
   * was not heard since the last pause gets no more, or frequent pauses would keep it for ever.
   */
  void onGatewayPaused() {
    lastMessageTick.forEach(
        (nodeId, heard) -> {
          if (heard >= lastPauseTick) pauseGraceEndTick.put(nodeId, currentTick + graceTicks);
        });
    lastPauseTick = currentTick;
  }

  /** Records that the node's kernel answered a probe, so its containers are probably serving. */
  void recordProbeAnswer(String nodeId) {
    lastProbeAnswerTick.put(nodeId, currentTick);
  }

  /** Whether to probe the node's host. Probes start early enough to precede any state change. */
  boolean shouldProbe(NodeView node) {
    long quiet = ticksSinceMessage(node, 0);
    return !node.lost() && quiet > silenceTicks / 2 && quiet <= graceTicks + awayTicks;
  }

  /** Gives a node that has just joined a grace period in which to start its agent. */
  void expectNewNode(String nodeId) {
    lastMessageTick.putIfAbsent(nodeId, currentTick + graceTicks);
  }

  void tick() {
    currentTick++;
    unread.elementSet().forEach(this::recordMessage);
  }

  /** The new contact state of each node whose record is out of date, by node id. */
  Map<String, Contact> contactChanges(ClusterView view) {
    List<NodeView> nodes = view.nodes();
    List<NodeView> suspects = new ArrayList<>();
    for (NodeView node : nodes) {
      if (node.down() || ticksSinceMessage(node, trafficGraceTicks) > silenceTicks)
        suspects.add(node);
    }
    Predicate<NodeView> explained =
        node -> node.lost() || NodeMaintenance.expectsSilence(view, node);
    long absent = suspects.stream().filter(explained).count();
    long silent =
        suspects.stream()
            .filter(node -> !explained.test(node) && ticksSinceSignOfLife(node) > silenceTicks)
            .count();
    boolean massSilence = silent > 1 && silent * 2 > nodes.size() - absent;
    if (massSilence) lastMassSilenceTick = currentTick;
    Map<String, Contact> contactChanges = new TreeMap<>();
    for (NodeView node : suspects) {
      Contact contact = withPauseGrace(node, contact(node, massSilence));
      if (contact != node.record().getContact()) contactChanges.put(node.id(), contact);
    }
    return contactChanges;
  }

  /** A node that may still be reconnecting goes through the usual states only as its grace ends. */
  private Contact withPauseGrace(NodeView node, Contact contact) {
    long left = pauseGraceEndTick.getOrDefault(node.id(), 0L) - currentTick;
    if (left <= 0 || contact == CONTACT_UNSPECIFIED) return contact;
    if (node.down() || left > lossTicks - silenceTicks) return node.record().getContact();
    return contact == CONTACT_AWAY ? contact : CONTACT_SILENT;
  }

  private Contact contact(NodeView node, boolean massSilence) {
    if (ticksSinceMessage(node, trafficGraceTicks) <= silenceTicks)
      return lastMessageTick.containsKey(node.id())
          ? CONTACT_UNSPECIFIED
          : node.record().getContact();
    if (node.lost()) return CONTACT_LOST;
    long answered = currentTick - lastProbeAnswerTick.getOrDefault(node.id(), -silenceTicks - 1);
    if (answered <= silenceTicks && ticksSinceMessage(node, graceTicks) <= awayTicks)
      return CONTACT_AWAY;
    if (ticksSinceSignOfLife(node) <= lossTicks)
      return node.unreachable() ? node.record().getContact() : CONTACT_SILENT;
    if (massSilence) return CONTACT_DOUBTED;
    // Nodes that were cut off together do not all reconnect at the same moment.
    return currentTick - lastMassSilenceTick < graceTicks ? CONTACT_SILENT : CONTACT_LOST;
  }

  /** Ticks since any sign of life. Probe answers stop counting once the agent is away too long. */
  private long ticksSinceSignOfLife(NodeView node) {
    long quiet = ticksSinceMessage(node, graceTicks);
    Long answered = lastProbeAnswerTick.get(node.id());
    return answered == null || quiet > awayTicks ? quiet : Math.min(quiet, currentTick - answered);
  }

  private long ticksSinceMessage(NodeView node, long grace) {
    return currentTick - lastMessageTick.getOrDefault(node.id(), grace);
  }
}
