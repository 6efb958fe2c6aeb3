package dev.muster.agent.engine;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;

/** Lets a worker thread use what belongs to an event loop. */
public final class EventLoopCalls {
  private EventLoopCalls() {}

  /** Starts the call on the context, and blocks until it has a result or has failed. */
  @CanIgnoreReturnValue
  public static <T> T await(Context context, Supplier<Future<T>> call) {
    var result = new CompletableFuture<T>();
    context.runOnContext(
        turn ->
            Future.succeededFuture()
                .compose(now -> call.get())
                .onSuccess(result::complete)
                .onFailure(result::completeExceptionally));
    try {
      return result.get();
    } catch (ExecutionException failure) {
      throw new IllegalStateException(requireNonNull(failure.getCause()).getMessage(), failure);
    } catch (InterruptedException stopping) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("the agent is stopping", stopping);
    }
  }
}
