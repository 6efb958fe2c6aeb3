package dev.muster.rules;

import java.time.Duration;

/** The timing of usage samples, on which agents and gateways must agree. */
public final class SamplingIntervals {
  /** How often an agent samples unasked, and so the distance between a history's points. */
  public static final Duration STEP = Duration.ofSeconds(10);

  public static final Duration HISTORY = Duration.ofMinutes(15);

  /** How long an agent waits for new readings before it goes on with those that it has. */
  public static final Duration READ_WAIT = Duration.ofSeconds(1);

  private SamplingIntervals() {}
}
