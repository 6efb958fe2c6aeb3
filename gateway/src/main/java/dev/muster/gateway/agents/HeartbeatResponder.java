package dev.muster.gateway.agents;

import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Heartbeat;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Replies to agents' heartbeats, which is most of a gateway's work in a large, idle cluster.
 */
final class HeartbeatResponder {
  // With more agents than this, replies are batched and only every second heartbeat gets one.
  // Agents then tolerate a gateway pause that is one heartbeat shorter.
  static final int CROWD = 100;

  private record Owed(AgentSession session, Heartbeat beat) {
    void send() {
      session.send(GatewayMessage.newBuilder().setHeartbeat(beat));
    }
  }

  private final Queue<Owed> owed = new ArrayDeque<>();

  void take(AgentSession session, Heartbeat beat, int connected) {
    if (connected <= CROWD) new Owed(session, beat).send();
    else if (!beat.getNeedsNoAnswer()) owed.add(new Owed(session, beat));
  }

  /**
   * Sends the queued replies. A batch costs far less than the same replies written singly.
   */
  void answerTheCrowd() {
    for (Owed next = owed.poll(); next != null; next = owed.poll()) next.send();
  }
}
