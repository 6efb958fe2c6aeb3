package dev.muster.agent.lifecycle;

import dev.muster.api.v1.Port;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * One of this cluster's containers, as the engine last described it.
 *
 * @param attempt which of its task's containers this is, from 1
 * @param healthTimeout the longest time from its start until its health check passes or fails
 * @param healthOutput the output of the latest health check
 * @param addresses by network; each address is empty while the container is not running
 * @param ports its host-mode ports, as bound
 * @param unnamedVolumes the names given to its slot's unnamed volumes, by path
 * @param sockets empty if the agent cannot read them, or did not ask for them
 */
public record ObservedContainer(
    String id,
    int attempt,
    State state,
    Instant startTime,
    Optional<Exit> exit,
    Duration healthTimeout,
    String healthOutput,
    Map<String, String> addresses,
    List<Port> ports,
    Map<String, String> unnamedVolumes,
    Optional<Sockets> sockets) {
  /** The container's non-loopback listening TCP ports, and which of them have open connections. */
  public record Sockets(Set<Integer> listening, Set<Integer> inUse) {}

  /** A container without a health check is healthy whenever it runs. */
  public enum State {
    CREATED,
    CHECKING,
    HEALTHY,
    UNHEALTHY,
    EXITED
  }

  /** How a container exited. The error comes from the engine, and is usually empty. */
  public record Exit(Instant time, int code, boolean outOfMemory, String error) {}

  /**
   * The container with its start by the agent's steady clock. The engine gives the host's time,
   * which can be converted only until the host's clock jumps, so an earlier result is kept.
   */
  public ObservedContainer withSteadyStart(
      Optional<ObservedContainer> earlier, UnaryOperator<Instant> fromHostTime) {
    Instant start =
        earlier
            .filter(known -> known.id.equals(id) && known.isRunning())
            .map(ObservedContainer::startTime)
            .orElseGet(() -> fromHostTime.apply(startTime));
    return new ObservedContainer(
        id,
        attempt,
        state,
        start,
        exit,
        healthTimeout,
        healthOutput,
        addresses,
        ports,
        unnamedVolumes,
        sockets);
  }

  public boolean isRunning() {
    return state != State.CREATED && state != State.EXITED;
  }
}
