package dev.muster.agent.lifecycle;

import dev.muster.api.v1.LogLine;
import java.time.Instant;
import java.util.List;

/**
 * What there is to learn about a container that has ended or turned unhealthy.
 *
 * @param lines the end of its output
 * @param engineStart when its engine last came up
 */
public record ExitDetails(List<LogLine> lines, Instant engineStart) {
  /** How many lines a problem shows. */
  public static final int LINES = 10;
}
