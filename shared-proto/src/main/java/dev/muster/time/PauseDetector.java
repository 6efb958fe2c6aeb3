package dev.muster.time;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.time.InstantSource;

/**
 * Notices that a periodic job has not run for a while, as after SIGSTOP, a long garbage collection
 * or a blocked thread. One thread runs the job, and any thread may ask.
 *
 * <p>It goes by the host's clock, since no other runs while the machine is suspended. So a jump of
 * that clock counts as a pause too.
 */
public final class PauseDetector {
  private final InstantSource clock;
  private final long thresholdMillis;
  private volatile long lastRun;
  private volatile long lastPauseEnd;

  /** A gap between two runs counts as a pause from the threshold on. */
  public PauseDetector(InstantSource clock, Duration threshold) {
    this.clock = clock;
    thresholdMillis = threshold.toMillis();
    lastRun = clock.millis();
    lastPauseEnd = lastRun;
  }

  /** Records a run of the job, and returns whether it ends a pause. */
  @CanIgnoreReturnValue
  public boolean recordRun() {
    long now = clock.millis();
    boolean paused = Math.abs(now - lastRun) >= thresholdMillis;
    if (paused) lastPauseEnd = now;
    lastRun = now;
    return paused;
  }

  /** Whether the job has run without a pause for all of this time, up to now. */
  public boolean hasRunSteadilyFor(Duration time) {
    long now = clock.millis();
    return Math.abs(now - lastRun) < thresholdMillis && now - lastPauseEnd >= time.toMillis();
  }
}
