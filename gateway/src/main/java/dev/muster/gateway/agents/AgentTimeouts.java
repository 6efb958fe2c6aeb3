package dev.muster.gateway.agents;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * The intervals and timeouts that the gateway applies to agents.
 *
 * @param tick the failure detector's tick. Silence is counted in ticks, so a pause of the gateway
 *     does not count against the nodes.
 * @param silentAfter the silence after which a node gets no more traffic. A few heartbeats are
 *     enough, since no task is restarted at this point.
 * @param lostAfter the silence after which a node's tasks are replaced; long enough to reconnect
 * @param awayLimit replaces both thresholds while the silent agent's host still answers probes
 * @param grace added to both thresholds while agents reconnect: after the gateway starts or was
 *     paused, or after most nodes were silent at once
 * @param replyTimeout how long an agent has to reply to a request; its own timeout is shorter
 * @param connectWait how long a request waits for any agent to connect, as just after a restart
 */
public record AgentTimeouts(
    Duration tick,
    Duration silentAfter,
    Duration lostAfter,
    Duration awayLimit,
    Duration grace,
    Duration replyTimeout,
    Duration connectWait) {
  public static AgentTimeouts withLostAfter(Duration lostAfter) {
    return new AgentTimeouts(
        /* tick= */ Duration.ofMillis(100),
        /* silentAfter= */ Collections.min(List.of(Duration.ofSeconds(2), lostAfter)),
        lostAfter,
        /* awayLimit= */ Collections.max(List.of(Duration.ofSeconds(90), lostAfter)),
        /* grace= */ Duration.ofSeconds(15),
        /* replyTimeout= */ Duration.ofSeconds(15),
        /* connectWait= */ Duration.ofSeconds(5));
  }
}
