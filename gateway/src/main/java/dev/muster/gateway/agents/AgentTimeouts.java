package dev.muster.gateway.agents;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * The durations of the gateway's dealings with agents.
 *
 * @param look between looks at each node. Silence is counted in these looks, so a pause of the
 *     gateway's own is not held against the nodes.
 * @param silence until a node gets no more traffic: a few heartbeats, since nothing restarts for it
 * @param loss of silence, until its tasks are replaced: longer than a hiccup and a new connection
 * @param absence in place of both, for as long as the silent agent's host answers
 * @param grace added to both after the gateway starts or has doubted itself, while agents reconnect
 * @param answer for an agent to answer a question, which it bounds more tightly itself
 * @param arrival that a question waits for any agent, as just after a restart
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
