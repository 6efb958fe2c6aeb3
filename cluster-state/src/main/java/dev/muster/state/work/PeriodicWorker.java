package dev.muster.state.work;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A background thread that runs one step whenever it is woken, and at least once per period. */
public final class PeriodicWorker {
  private static final Logger LOG = LoggerFactory.getLogger(PeriodicWorker.class);
  // A member's restart causes brief failures, so a warning is logged only after this many in a row.
  private static final int QUIET_FAILURES = 10;

  /** Thrown by a step that has nothing to work on for now. It does not count as a failure. */
  public static final class IdleException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public IdleException() {
      super("there is nothing to work on for now", null, false, false);
    }
  }

  /** The work that is repeated. */
  public interface Step {
    /**
     * Runs the step. A step that throws is retried after one period.
     *
     * @param due whether the period has passed, or the last run failed
     */
    void run(boolean due) throws InterruptedException;
  }

  private final Semaphore wakeUps = new Semaphore(0);
  private final String job;
  private final Duration period;
  private final Step step;
  private final Thread thread;
  private volatile boolean stopped;

  /**
   * Creates a worker, which does nothing until it is started.
   *
   * @param job describes the work in log messages, as in "copying the ledger to Hazelcast"
   */
  public PeriodicWorker(String threadName, String job, Duration period, Step step) {
    this.job = job;
    this.period = period;
    this.step = step;
    thread = new Thread(this::repeat, threadName);
    thread.setDaemon(true);
  }

  public void start() {
    thread.start();
  }

  public void wake() {
    if (wakeUps.availablePermits() == 0) wakeUps.release();
  }

  public void stop() {
    stopped = true;
    thread.interrupt();
  }

  /** Blocks until the thread has ended. Call {@link #stop} first. */
  public void awaitStop() {
    Uninterruptibles.joinUninterruptibly(thread);
  }

  private void repeat() {
    try {
      long dueAt = System.nanoTime();
      while (!stopped) {
        boolean unused = wakeUps.tryAcquire(dueAt - System.nanoTime(), TimeUnit.NANOSECONDS);
        boolean due = System.nanoTime() - dueAt >= 0;
        if (due) dueAt = System.nanoTime() + period.toNanos();
        runUntilDone(due);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void runUntilDone(boolean due) throws InterruptedException {
    for (int failures = 0; !stopped; failures++) {
      try {
        step.run(due || failures > 0);
        if (failures > QUIET_FAILURES) LOG.info("Recovered: {}", job);
        return;
      } catch (IdleException idle) {
        return;
      } catch (RuntimeException e) {
        if (failures == QUIET_FAILURES) LOG.warn("Trouble {}, still trying: {}", job, e.toString());
        else LOG.debug("Trouble {}", job, e);
        Thread.sleep(period.toMillis());
      }
    }
  }
}
