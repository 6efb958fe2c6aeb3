package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.noAnswer;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import com.github.dockerjava.transport.DockerHttpClient.Response;
import dev.muster.agent.engine.ContainerEngine.EngineStream;
import dev.muster.agent.engine.EngineException;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Runs blocking requests to the engine off the event loop, and holds their deadlines. Results
 * arrive on the event loop.
 */
public final class BlockingCallExecutor {
  static final Duration READ_DEADLINE = Duration.ofSeconds(20);
  static final Duration STOP_DEADLINE = Duration.ofMinutes(1);

  /** Long, because a first create copies the image's files into new volumes. */
  static final Duration LAUNCH_DEADLINE = Duration.ofMinutes(2);

  /** For looking up one image. Short, because a deploy waits this long for a silent registry. */
  public static final Duration LOOKUP_DEADLINE = Duration.ofSeconds(5);

  /** Generous, because registries check passwords slowly and no deploy waits for a login. */
  public static final Duration LOGIN_DEADLINE = Duration.ofSeconds(12);

  /** For listing, tagging and removing images. */
  public static final Duration IMAGE_STORE_DEADLINE = Duration.ofMinutes(1);

  private static final int THREADS_PER_LANE = 8;
  private static final Duration IDLE_THREAD_TIMEOUT = Duration.ofSeconds(2);

  /** A blocking call without a result. */
  interface Work {
    void run() throws Exception;
  }

  /** Reads a response's body as it arrives. */
  public interface BodyReader {
    void read(InputStream body) throws Exception;
  }

  private final Context context;
  private final EngineConnection docker;
  private final ExecutorService ownThreads =
      Executors.newCachedThreadPool(BlockingCallExecutor::newDaemonThread);
  private final List<ExecutorService> pools = new ArrayList<>(List.of(ownThreads));

  public BlockingCallExecutor(Context context, EngineConnection docker) {
    this.context = context;
    this.docker = docker;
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

    <T> Future<T> call(String what, Callable<T> work) {
      return new Call<>(work)
          .start(threads, deadline, docker.host() + " did not " + what, EngineException::noAnswer);
    }
  }

  Lane lane(Duration deadline) {
    return new Lane(deadline);
  }

  /** Runs a call on its own thread, so that it waits for no other. */
  public <T> Future<T> call(Duration deadline, Function<EngineConnection, T> work) {
    return call(deadline, "the engine", EngineException::noAnswer, work);
  }

  /** The same, for a call that another party, such as a registry, answers through the engine. */
  public <T> Future<T> call(
      Duration deadline,
      String party,
      Function<String, Exception> timeoutError,
      Function<EngineConnection, T> work) {
    return new Call<>(() -> work.apply(docker))
        .start(ownThreads, deadline, party + " did not answer", timeoutError);
  }

  /** Runs work without a deadline on its own thread. Cancelling interrupts the thread. */
  EngineStream stream(Work work) {
    var call = new Call<>(asCallable(work));
    Runnable cancel =
        () -> {
          call.outcome.complete(false);
          call.task.cancel(true);
        };
    return new EngineStream(call.submit(ownThreads, call.task).mapEmpty(), cancel);
  }

  /** Reads a response without a deadline. Cancelling hangs up, so the engine stops the work. */
  public EngineStream stream(Request.Builder request, BodyReader reader) {
    var opened = new CompletableFuture<Response>();
    EngineStream reading =
        stream(
            () -> {
              try (Response response = docker.execute(request.build())) {
                opened.complete(response);
                reader.read(response.getBody());
              }
            });
    Runnable hangUp =
        () -> {
          if (reading.ended().isComplete()) return;
          reading.cancel().run();
          // An interrupt unblocks a Unix socket, but a TCP socket must be closed.
          var unused = opened.thenAccept(response -> stream(response::close));
        };
    return new EngineStream(reading.ended(), hangUp);
  }

  public void close() {
    pools.forEach(ExecutorService::shutdownNow);
  }

  private final class Call<T> {
    private final CompletableFuture<T> outcome = new CompletableFuture<>();
    private final Future<T> result = Future.fromCompletionStage(outcome, context);
    private final FutureTask<Boolean> task;

    Call(Callable<T> work) {
      task = new FutureTask<>(() -> run(work), true);
    }

    /** The deadline counts from when the call gets a thread. */
    Future<T> start(
        ExecutorService threads,
        Duration deadline,
        String missed,
        Function<String, Exception> timeoutError) {
      Runnable giveUp =
          () -> {
            outcome.completeExceptionally(
                timeoutError.apply(missed + " within " + ProtoTimes.describe(deadline)));
            task.cancel(true);
          };
      Runnable setTimer =
          () -> {
            long timer = context.owner().setTimer(deadline.toMillis(), id -> giveUp.run());
            result.onComplete(done -> context.owner().cancelTimer(timer));
          };
      return submit(
          threads,
          () -> {
            context.runOnContext(turn -> setTimer.run());
            task.run();
          });
    }

    Future<T> submit(ExecutorService threads, Runnable job) {
      try {
        threads.execute(job);
      } catch (RejectedExecutionException closed) {
        outcome.completeExceptionally(noAnswer("the agent is closing"));
      }
      return result;
    }

    private void run(Callable<T> work) {
      try {
        T value = work.call();
        context.runOnContext(turn -> outcome.complete(value));
      } catch (Exception failure) {
        context.runOnContext(turn -> outcome.completeExceptionally(docker.translate(failure)));
      }
    }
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
