package dev.muster.agent.images;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.rules.ProtoTimes;
import java.time.Instant;

/** Why an image could not be had. The message is the engine's or the registry's own. */
final class PullException extends Exception {
  private static final long serialVersionUID = 1;

  private final Cause kind;
  private final String words;

  PullException(Cause kind, String words) {
    super(words, null, false, false);
    this.kind = kind;
    this.words = words;
  }

  /** The failure itself, or else one that gives its words. */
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
    return words;
  }

  /** As a first occurrence. */
  Problem problem(Instant now) {
    return Problem.newBuilder()
        .setCause(kind)
        .setMessage(words)
        .setCount(1)
        .setFirstTime(ProtoTimes.timestamp(now))
        .setLastTime(ProtoTimes.timestamp(now))
        .build();
  }
}
