package dev.muster.gateway.agents;

import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Heartbeat;
import java.util.ArrayDeque;
import java.util.Queue;

/** Answers the agents' heartbeats, which is most of what a large cluster's gateway does at rest. */
final class HeartbeatResponder {
  // Beyond it, only every second heartbeat is answered, and agents bear a pause of the gateway's
  // for one beat less.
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

  /** Many answers in a row cost far less than as many that are written one at a time. */
  void answerTheCrowd() {
    for (Owed next = owed.poll(); next != null; next = owed.poll()) next.send();
  }
}
