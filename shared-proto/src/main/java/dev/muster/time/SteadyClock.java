package dev.muster.time;

import com.google.common.base.Ticker;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;

/**
 * A clock for timeouts and back-off. It starts at the host's time, and then only counts the time
 * that passes, whatever the host's clock is set to. Thread-safe.
 */
public final class SteadyClock implements InstantSource {
  /** Two clocks that differ by less count as the same. */
  public static final Duration TOLERANCE = Duration.ofSeconds(1);

  public static final SteadyClock SYSTEM =
      new SteadyClock(InstantSource.system(), Ticker.systemTicker());

  /**
   * The host's time.
   *
   * @param jumps how far the host's clock has jumped in all, and so is ahead of the steady one. It
   *     stays exactly the same until the next jump.
   */
  public record Reading(Instant hostTime, Duration jumps) {}

  private final InstantSource host;
  private final Ticker ticker;
  private final Instant origin;
  private final long originNanos;
  private Duration jumps = Duration.ZERO;

  public SteadyClock(InstantSource host, Ticker ticker) {
    this.host = host;
    this.ticker = ticker;
    origin = host.instant();
    originNanos = ticker.read();
  }

  /** This process's steady time. Compare it only with other values of its own. */
  public static Instant now() {
    return SYSTEM.instant();
  }

  @Override
  public Instant instant() {
    return origin.plusNanos(ticker.read() - originNanos);
  }

  public synchronized Reading read() {
    // The thread may be paused at any point, and that must not pass for a jump.
    Instant earliest = instant().plus(jumps);
    Instant hostTime = host.instant();
    Instant latest = instant().plus(jumps);
    if (hostTime.isBefore(earliest.minus(TOLERANCE)) || hostTime.isAfter(latest.plus(TOLERANCE)))
      jumps = jumps.plus(Duration.between(latest, hostTime));
    return new Reading(hostTime, jumps);
  }

  /** Converts a time that the host's clock has given since its last jump. */
  public Instant fromHostTime(Instant hostTime) {
    return hostTime.minus(read().jumps());
  }
}
