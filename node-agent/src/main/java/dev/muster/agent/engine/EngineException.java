package dev.muster.agent.engine;

import static java.util.Objects.requireNonNull;

import dev.muster.agent.lifecycle.EngineError;

/** A call to the engine failed. */
public final class EngineException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final EngineError.Kind kind;

  public EngineException(EngineError.Kind kind, String message) {
    super(message, null, false, false);
    this.kind = kind;
  }

  /** Converts any failure to an {@link EngineError}. An unexpected exception counts as REFUSED. */
  public static EngineError toEngineError(Throwable failure) {
    return failure instanceof EngineException known
        ? new EngineError(known.kind, requireNonNull(known.getMessage()))
        : new EngineError(EngineError.Kind.REFUSED, failure.toString());
  }
}
