package dev.muster.console.client;

import java.time.Instant;
import java.util.Optional;

/**
 * The latest answer to a call that the nodes must be asked for.
 *
 * @param value empty before the first answer, and after a failure
 * @param failure why the last call failed; empty if it did not
 */
public record NodeQueryResult<A>(Optional<A> value, Instant time, String failure) {
  /** What to say in place of a value that is missing. */
  public String absence() {
    return failure.isEmpty() ? "Asking the nodes…" : "This cannot be measured now: " + failure;
  }
}
