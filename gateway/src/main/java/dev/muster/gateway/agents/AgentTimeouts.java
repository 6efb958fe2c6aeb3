package dev.muster.gateway.agents;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * The intervals and timeouts that the gateway applies to agents.
 *
 * @param look the failure detector's tick. Silence is counted in ticks, so a pause of the gateway does not count against the nodes.
 * @param silence the silence after which a node gets no more traffic. A few heartbeats are enough, since no task is restarted at this point.
 * @param loss the silence after which a node's tasks are replaced; long enough to reconnect
 * @param absence replaces both thresholds while the silent agent's host still answers probes
 * @param grace added to both thresholds while agents reconnect: after the gateway starts, or after most nodes were silent at once
 * @param answer how long an agent has to reply to a request; its own timeout is shorter
 * @param arrival how long a request waits for any agent to connect, as just after a restart
 */
public record AgentTimeouts(
    Duration look,
    Duration silence,
    Duration loss,
    Duration absence,
    Duration grace,
    Duration answer,
    Duration arrival) {
  public static AgentTimeouts losingAfter(Duration loss) {
    return new AgentTimeouts(
        /* look= */ Duration.ofMillis(100),
        /* silence= */ Collections.min(List.of(Duration.ofSeconds(2), loss)),
        loss,
        /* absence= */ Collections.max(List.of(Duration.ofSeconds(90), loss)),
        /* grace= */ Duration.ofSeconds(15),
        /* answer= */ Duration.ofSeconds(15),
        /* arrival= */ Duration.ofSeconds(5));
  }
}
