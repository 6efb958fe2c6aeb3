package dev.muster.agent.lifecycle;

import dev.muster.api.v1.LogLine;
import java.time.Instant;
import java.util.List;

/**
 * What the agent collects about a container that has exited or turned unhealthy.
 *
 * @param lines the last lines of the container's output
 * @param engineStart when the engine last started; an earlier exit is blamed on the engine
 */
public record ExitDetails(List<LogLine> lines, Instant engineStart) {
  /** How many lines a problem shows. */
  public static final int LINES = 10;
}
