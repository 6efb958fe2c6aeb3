package dev.muster.lab;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.concurrent.Callable;

/**
 * Rethrows checked exceptions as unchecked, so that tests need not declare the lab's own failures.
 */
final class Unchecked {
  private Unchecked() {}

  @CanIgnoreReturnValue
  static <T> T call(Callable<T> action) {
    try {
      return action.call();
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      if (e instanceof InterruptedException) Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
