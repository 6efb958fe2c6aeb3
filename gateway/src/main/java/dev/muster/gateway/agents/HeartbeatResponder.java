package dev.muster.gateway.agents;

import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Heartbeat;
import java.util.ArrayDeque;
import java.util.Queue;

/** Replies to agents' heartbeats, which is most of a gateway's work in a large, idle cluster. */
final class HeartbeatResponder {
  // With more agents than this, replies are batched and only every second heartbeat gets one.
  // Agents then tolerate a gateway pause that is one heartbeat shorter.
  static final int BATCHING_THRESHOLD = 100;

  private record PendingReply(AgentSession session, Heartbeat beat) {
    void send() {
      session.send(GatewayMessage.newBuilder().setHeartbeat(beat));
    }
  }

  private final Queue<PendingReply> pending = new ArrayDeque<>();

  void onHeartbeat(AgentSession session, Heartbeat beat, int connected) {
    if (connected <= BATCHING_THRESHOLD) new PendingReply(session, beat).send();
    else if (!beat.getNeedsNoAnswer()) pending.add(new PendingReply(session, beat));
  }

  /** Sends the queued replies. A batch costs far less than the same replies written singly. */
  void flush() {
    for (PendingReply next = pending.poll(); next != null; next = pending.poll()) next.send();
  }
}
