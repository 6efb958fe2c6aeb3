package dev.muster.agent.images;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.rules.ProtoTimes;
import java.time.Instant;

/**
 * A failure to resolve or pull an image, with a typed cause and usually the engine's own message.
 */
final class PullException extends Exception {
  private static final long serialVersionUID = 1;

  private final Cause kind;
  private final String message;

  PullException(Cause kind, String message) {
    super(message, null, false, false);
    this.kind = kind;
    this.message = message;
  }

  /** Wraps any other kind of exception as a general pull failure. */
  static PullException of(Throwable failure) {
    return failure instanceof PullException known
        ? known
        : new PullException(Cause.CAUSE_PULL_FAILED, failure.toString());
  }

  Cause kind() {
    return kind;
  }

  @Override
  public String getMessage() {
    return message;
  }

  /** This failure as a problem that has occurred once. */
  Problem toProblem(Instant now) {
    return Problem.newBuilder()
        .setCause(kind)
        .setMessage(message)
        .setCount(1)
        .setFirstTime(ProtoTimes.timestamp(now))
        .setLastTime(ProtoTimes.timestamp(now))
        .build();
  }
}
