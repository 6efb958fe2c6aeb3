package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_PULL_FAILED;

import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.rules.ProtoTimes;
import java.time.Instant;

/**
 * A failure to resolve or pull an image, with a typed cause and usually the engine's own message.
 */
final class PullException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Cause kind;

  PullException(Cause kind, String message) {
    super(message, null, false, false);
    this.kind = kind;
  }

  /** Finds the cause of any failure. An unexpected exception counts as a general pull failure. */
  static PullException of(Throwable failure) {
    if (failure instanceof PullException known) return known;
    if (failure instanceof EngineException error && error.status() != 0)
      return PullErrorClassifier.toException(error.status(), error.getMessage());
    EngineError error = EngineException.toEngineError(failure);
    boolean down = error.kind() == EngineError.Kind.NO_ANSWER;
    return new PullException(down ? CAUSE_ENGINE_UNAVAILABLE : CAUSE_PULL_FAILED, error.message());
  }

  static PullException notOnNode() {
    return new PullException(
        CAUSE_IMAGE_NOT_FOUND,
        "the node does not have it, and the service's pull_policy allows no pull");
  }

  Cause kind() {
    return kind;
  }

  /** This failure as a problem that has occurred once. */
  Problem toProblem(Instant now) {
    return Problem.newBuilder()
        .setCause(kind)
        .setMessage(getMessage())
        .setCount(1)
        .setFirstTime(ProtoTimes.timestamp(now))
        .setLastTime(ProtoTimes.timestamp(now))
        .build();
  }
}
