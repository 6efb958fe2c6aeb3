package dev.muster.agent.volumes;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import dev.muster.agent.docker.EngineVolumeAdmin;
import dev.muster.agent.engine.EventLoopCalls;
import dev.muster.api.v1.VolumeChunk;
import dev.muster.protocol.v1.VolumeMessage;
import dev.muster.protocol.v1.VolumeResult;
import dev.muster.streams.TransferStream;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.WorkerExecutor;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Serves the gateway's transfers that are about volumes, each on a worker thread that reads or
 * writes one chunk at a time. Use it from the agent's event loop.
 */
public final class VolumeTransfers {
  private static final int THREADS = 32;
  private static final Duration KEEP_ALIVE = Duration.ofSeconds(30);

  private final Context context;
  private final EngineVolumeAdmin engine;
  private final String clusterId;
  private final WorkerExecutor workers;
  // A step that is repeated must wait until the programs of its last attempt have ended.
  private final LoadingCache<String, Lock> stagingLocks =
      CacheBuilder.newBuilder().weakValues().build(CacheLoader.from(() -> new ReentrantLock()));

  public VolumeTransfers(Context context, EngineVolumeAdmin engine, String clusterId) {
    this.context = context;
    this.engine = engine;
    this.clusterId = clusterId;
    workers =
        context.owner().createSharedWorkerExecutor("muster-volumes", THREADS, 7, TimeUnit.DAYS);
  }

  /** The gateway ends the call, since hanging up first could lose the result. */
  public Future<Void> serve(TransferStream stream) {
    var children = new ChildProcesses();
    long timer =
        context
            .owner()
            .setPeriodic(
                KEEP_ALIVE.toMillis(),
                id -> {
                  // A program that hangs on a bad disk must let the transfer time out.
                  if (children.hasAdvanced())
                    stream.write(VolumeMessage.newBuilder().setWorking(true));
                });
    stream.closed().onComplete(done -> children.close());
    return stream
        .read()
        .map(
            first ->
                new VolumeOperation(engine, clusterId, first.getVolume().getRequest(), children))
        .compose(
            operation ->
                workers.executeBlocking(
                    () -> run(operation, new StreamPeer(context, stream)), /* ordered= */ false))
        .otherwise(cause -> VolumeResult.newBuilder().setError(describe(cause)).build())
        .andThen(
            done -> {
              context.owner().cancelTimer(timer);
              children.close();
            })
        .compose(result -> stream.write(VolumeMessage.newBuilder().setResult(result)))
        .eventually(stream::awaitEnd);
  }

  private VolumeResult run(VolumeOperation operation, VolumeOperation.Peer peer)
      throws IOException {
    if (operation.request().getStaging().isEmpty()) return operation.run(peer);
    Lock lock = stagingLocks.getUnchecked(operation.request().getStaging());
    lock.lock();
    try {
      return operation.run(peer);
    } finally {
      lock.unlock();
    }
  }

  private static String describe(Throwable cause) {
    return cause instanceof FileSystemException || cause.getMessage() == null
        ? cause.toString()
        : cause.getMessage();
  }

  private record StreamPeer(Context context, TransferStream stream)
      implements VolumeOperation.Peer {
    @Override
    public void send(VolumeChunk chunk) {
      EventLoopCalls.await(context, () -> stream.write(VolumeMessage.newBuilder().setChunk(chunk)));
    }

    @Override
    public void ready() {
      EventLoopCalls.await(
          context, () -> stream.write(VolumeMessage.newBuilder().setWorking(true)));
    }

    /** A sender's sign of life counts as an empty chunk. */
    @Override
    public VolumeChunk receive() {
      return EventLoopCalls.await(context, stream::read).getVolume().getChunk();
    }
  }
}
