package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.refused;

import dev.muster.agent.engine.ExecSession;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.FileCopy;
import dev.muster.protocol.v1.ExecInput;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.function.Function;

/** Starts a node's copies, and bounds them, since each holds a thread or room on the disk. */
final class FileCopyLimiter {
  /**
   * The bounds.
   *
   * @param idle how long an upload may send nothing
   * @param unpack how long the check or the unpacking of a small archive may take
   */
  record Limits(int atOnce, Duration idle, Duration unpack) {
    static final Limits DEFAULT = new Limits(8, Duration.ofMinutes(5), Duration.ofMinutes(2));

    /** A second more for each MiB, which the slowest disk should manage. */
    Duration unpackDeadline(long bytes) {
      return unpack.plusSeconds(bytes >> 20);
    }
  }

  private record Refused(Future<Integer> exitCode) implements ExecSession {
    @Override
    public Future<Void> sendInput(ExecInput input) {
      return Future.succeededFuture();
    }

    @Override
    public void close() {}
  }

  private final Context context;
  private final BlockingCallExecutor executor;
  private final Path spoolFolder;
  private final Limits limits;
  private final Semaphore places;

  FileCopyLimiter(Context context, BlockingCallExecutor executor, Path spoolFolder, Limits limits) {
    this.context = context;
    this.executor = executor;
    this.spoolFolder = spoolFolder;
    this.limits = limits;
    places = new Semaphore(limits.atOnce());
  }

  ExecSession start(
      ContainerFiles files, FileCopy copy, Function<ExecResponse, Future<Void>> sink) {
    if (!places.tryAcquire()) {
      String reason =
          "its node has %d copies under way, and takes no more; try again when one has ended";
      return new Refused(Future.failedFuture(refused(reason.formatted(limits.atOnce()))));
    }
    ExecSession session =
        copy.getToTask()
            ? new CopyToContainer(context, executor, files, copy, spoolFolder, limits, sink)
            : new CopyFromContainer(context, executor, files, copy, sink);
    session.exitCode().onComplete(done -> places.release());
    return session;
  }
}
