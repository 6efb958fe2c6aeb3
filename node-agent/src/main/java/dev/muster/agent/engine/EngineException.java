package dev.muster.agent.engine;

import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static java.util.Objects.requireNonNull;

import dev.muster.agent.lifecycle.EngineError;
import io.vertx.core.Future;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A call to the engine failed. */
public final class EngineException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final EngineError.Kind kind;
  private final int status;

  public EngineException(EngineError.Kind kind, String message) {
    this(kind, 0, message, null);
  }

  public EngineException(
      EngineError.Kind kind, int status, String message, @Nullable Throwable cause) {
    super(message, cause, false, false);
    this.kind = kind;
    this.status = status;
  }

  public static EngineException refused(String message) {
    return new EngineException(EngineError.Kind.REFUSED, message);
  }

  public static EngineException noAnswer(String message) {
    return new EngineException(EngineError.Kind.NO_ANSWER, message);
  }

  /** The HTTP status of the engine's error response, or 0 if there was none. */
  public int status() {
    return status;
  }

  /** Whether the failure is an error response with one of these statuses. */
  public static boolean hasStatus(Throwable failure, int... statuses) {
    return failure instanceof EngineException known
        && IntStream.of(statuses).anyMatch(status -> status == known.status);
  }

  /** Takes an error response with one of these statuses for success. */
  public static Future<Void> tolerate(Future<?> call, int... statuses) {
    return call.<Void>mapEmpty()
        .recover(error -> hasStatus(error, statuses) ? succeededFuture() : failedFuture(error));
  }

  @Override
  public String getMessage() {
    return requireNonNull(super.getMessage());
  }

  /** Converts any failure to an {@link EngineError}. An unexpected exception counts as REFUSED. */
  public static EngineError toEngineError(Throwable failure) {
    return failure instanceof EngineException known
        ? new EngineError(known.kind, known.getMessage())
        : new EngineError(EngineError.Kind.REFUSED, failure.toString());
  }
}
