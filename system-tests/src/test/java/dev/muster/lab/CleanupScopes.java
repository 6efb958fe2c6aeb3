package dev.muster.lab;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Supplier;

/** Closes each resource at the end of the test, class or run that started it. */
final class CleanupScopes {
  private final Deque<Deque<AutoCloseable>> open = new ArrayDeque<>();

  synchronized void begin() {
    open.push(new ArrayDeque<>());
  }

  @CanIgnoreReturnValue
  synchronized <T extends AutoCloseable> T own(T resource) {
    open.getFirst().push(resource);
    return resource;
  }

  /** Gives all that this makes to the whole run. */
  synchronized <T> T forTheRun(Supplier<T> maker) {
    open.push(open.getLast());
    try {
      return maker.get();
    } finally {
      open.pop();
    }
  }

  /** Closes everything, newest first, even if some of it fails to close. */
  synchronized void end() {
    var failure = new IllegalStateException("the lab could not clean up");
    Deque<AutoCloseable> resources = open.getFirst();
    while (!resources.isEmpty()) {
      try {
        resources.pop().close();
      } catch (Exception | AssertionError e) {
        failure.addSuppressed(e);
      }
    }
    open.pop();
    if (failure.getSuppressed().length > 0) throw failure;
  }
}
