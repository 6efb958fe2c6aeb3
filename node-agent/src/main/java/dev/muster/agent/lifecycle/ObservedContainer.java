package dev.muster.agent.lifecycle;

import dev.muster.api.v1.Port;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * One of this cluster's containers, as its engine last described it.
 *
 * @param attempt which of its task's containers it is, from 1
 * @param healthLimit how long after its start its health check must have decided
 * @param healthOutput what the check said last
 * @param addresses by network, with an empty one while it does not run
 * @param ports its host-mode ports, as bound
 * @param unnamedVolumes the names of its slot's, by path
 * @param sockets empty where the agent cannot see into it, or has not asked
 */
public record ObservedContainer(
    String id,
    int attempt,
    State state,
    Instant startTime,
    Optional<Exit> exit,
    Duration healthLimit,
    String healthOutput,
    Map<String, String> addresses,
    List<Port> ports,
    Map<String, String> unnamedVolumes,
    Optional<Sockets> sockets) {
  /**
   * The TCP ports on which it listens for other hosts, and those of them with a connection open.
   */
  public record Sockets(Set<Integer> listening, Set<Integer> inUse) {}

  /** A container without a health check is healthy whenever it runs. */
  public enum State {
    CREATED,
    CHECKING,
    HEALTHY,
    UNHEALTHY,
    EXITED
  }

  /** How a container ended. The error is the engine's, and mostly empty. */
  public record Exit(Instant time, int code, boolean outOfMemory, String error) {}

  public boolean runs() {
    return state != State.CREATED && state != State.EXITED;
  }
}
