package dev.muster.agent.docker;

import com.github.dockerjava.api.exception.DockerException;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs blocking engine calls off the event loop, and maps failures to {@link EngineException}. */
final class BlockingCallExecutor {
  private static final int THREADS_PER_LANE = 8;

  private static final Duration IDLE_THREAD_TIMEOUT = Duration.ofSeconds(2);

  /** A blocking call without a result. */
  interface Work {
    void run() throws Exception;
  }

  private final Context context;
  private final String host;
  private final ExecutorService streams =
      Executors.newCachedThreadPool(BlockingCallExecutor::newDaemonThread);
  private final List<ExecutorService> pools = new ArrayList<>(List.of(streams));

  BlockingCallExecutor(Context context, String host) {
    this.context = context;
    this.host = host;
  }

  /** A thread pool and a deadline for one kind of call, so hung calls do not delay other kinds. */
  final class Lane {
    private final ThreadPoolExecutor threads =
        new ThreadPoolExecutor(
            THREADS_PER_LANE,
            THREADS_PER_LANE,
            IDLE_THREAD_TIMEOUT.toMillis(),
            TimeUnit.MILLISECONDS,
            new LinkedBlockingQueue<>(),
            BlockingCallExecutor::newDaemonThread);
    private final Duration deadline;

    private Lane(Duration deadline) {
      this.deadline = deadline;

      pools.add(threads);
    }

    /** Lets idle threads exit and free their stacks, for a lane that is rarely used. */
    Lane allowIdleTimeout() {
      threads.allowCoreThreadTimeOut(true);
      return this;
    }

    Future<Void> run(String what, Work work) {
      return call(what, asCallable(work)).mapEmpty();
    }

    /** The deadline counts from when the call gets a thread. */
    <T> Future<T> call(String what, Callable<T> work) {
      var result = new CompletableFuture<T>();
      var task = new FutureTask<>(() -> complete(result, work), what);
      Runnable giveUp =
          () -> {
            result.completeExceptionally(
                noAnswer(host + " did not " + what + " within " + ProtoTimes.describe(deadline)));
            task.cancel(true);
          };
      Runnable timed =
          () -> {
            long timer = context.owner().setTimer(deadline.toMillis(), id -> giveUp.run());
            task.run();
            context.owner().cancelTimer(timer);
          };
      return submit(threads, timed, result);
    }
  }

  Lane lane(Duration deadline) {
    return new Lane(deadline);
  }

  /** Runs work without a deadline on its own thread. Cancelling interrupts the thread. */
  ContainerEngine.EngineStream stream(Work work) {
    var result = new CompletableFuture<Boolean>();
    var task = new FutureTask<>(() -> complete(result, asCallable(work)), true);
    Runnable cancel =
        () -> {
          result.complete(false);
          task.cancel(true);
        };
    return new ContainerEngine.EngineStream(submit(streams, task, result).mapEmpty(), cancel);
  }

  void close() {
    pools.forEach(ExecutorService::shutdownNow);
  }

  private <T> Future<T> submit(
      ExecutorService threads, Runnable task, CompletableFuture<T> result) {
    try {
      threads.execute(task);
    } catch (RejectedExecutionException closed) {
      result.completeExceptionally(noAnswer("the agent is closing"));
    }
    return Future.fromCompletionStage(result, context);
  }

  private <T> void complete(CompletableFuture<T> result, Callable<T> work) {
    try {
      result.complete(work.call());
    } catch (Exception failure) {
      result.completeExceptionally(translate(failure));
    }
  }

  private Exception translate(Exception failure) {
    if (failure instanceof DockerException error) {
      return new EngineException(EngineError.Kind.REFUSED, DockerHttpRequests.errorMessage(error));
    }
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof IOException) {
        return noAnswer(
            "cannot reach "
                + host
                + ": "
                + Objects.requireNonNullElse(cause.getMessage(), cause.toString()));
      }
    }
    return failure;
  }

  private static EngineException noAnswer(String message) {
    return new EngineException(EngineError.Kind.NO_ANSWER, message);
  }

  private static Callable<Boolean> asCallable(Work work) {
    return () -> {
      work.run();
      return true;
    };
  }

  private static Thread newDaemonThread(Runnable work) {
    var thread = new Thread(work, "muster-engine");
    thread.setDaemon(true);
    return thread;
  }
}
