package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.noAnswer;
import static dev.muster.agent.engine.EngineException.refused;
import static dev.muster.api.v1.FileType.FILE_TYPE_FOLDER;

import com.google.protobuf.ByteString;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.ExecSession;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.FileCopy;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.rules.FileErrors;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/**
 * Unpacks an archive in a container. The archive is spooled to disk and checked first, because the
 * engine replaces each file as it arrives, and would leave half of one if the transfer were cut.
 */
final class CopyToContainer implements ExecSession {
  // Left free for the agent's journal and the host.
  private static final long RESERVED_BYTES = 256L << 20;
  private static final short GZIP_MAGIC = 0x1f8b;

  private record Destination(ContainerFiles.Found found, ContainerMounts mounts) {
    ContainerPath folder() {
      return found.type() == FILE_TYPE_FOLDER ? found.path() : found.path().parent();
    }
  }

  private final Vertx vertx;
  private final FileCopyLimiter.Limits limits;
  private final BlockingCallExecutor executor;
  private final ContainerFiles files;
  private final Path spoolFolder;
  private final Promise<Integer> exitCode = Promise.promise();
  private final Future<Destination> destination;
  private final Future<FileChannel> spool;
  private long received;
  private long idleTimer = -1;
  private boolean unpacking;

  CopyToContainer(
      Context context,
      BlockingCallExecutor executor,
      ContainerFiles files,
      FileCopy copy,
      Path spoolFolder,
      FileCopyLimiter.Limits limits,
      Function<ExecResponse, Future<Void>> sink) {
    this.vertx = context.owner();
    this.limits = limits;
    this.executor = executor;
    this.files = files;
    this.spoolFolder = spoolFolder;
    destination = executor.call(BlockingCallExecutor.READ_DEADLINE, docker -> destination(copy));
    spool =
        destination
            .compose(found -> sink.apply(found.found().toResponse()))
            .compose(
                sent -> executor.call(BlockingCallExecutor.READ_DEADLINE, docker -> openSpool()))
            .onFailure(exitCode::tryFail);
    awaitInput();
    exitCode.future().onComplete(done -> vertx.cancelTimer(idleTimer));
    exitCode.future().onComplete(done -> spool.onSuccess(file -> executor.stream(file::close)));
  }

  @Override
  public Future<Integer> exitCode() {
    return exitCode.future();
  }

  @Override
  public Future<Void> sendInput(ExecInput input) {
    return spool.compose(file -> accept(input, file)).onFailure(exitCode::tryFail).otherwiseEmpty();
  }

  /** A whole archive is unpacked to its end, even if the client has gone. */
  @Override
  public void close() {
    if (!unpacking) exitCode.tryFail(noAnswer("the agent let go of it"));
  }

  private Future<Void> accept(ExecInput input, FileChannel file) {
    if (exitCode.future().isComplete()) return Future.succeededFuture();
    vertx.cancelTimer(idleTimer);
    if (input.hasEnd()) {
      unpacking = true;
      return unpack(file, destination.result()).onSuccess(done -> exitCode.tryComplete(0));
    }
    received += input.getStdin().size();
    return executor.stream(() -> append(input.getStdin(), file))
        .ended()
        .onSuccess(written -> awaitInput());
  }

  private void awaitInput() {
    if (exitCode.future().isComplete()) return;
    String reason =
        "nothing was copied, as no data arrived for " + ProtoTimes.describe(limits.idle());
    idleTimer =
        vertx.setTimer(limits.idle().toMillis(), fired -> exitCode.tryFail(refused(reason)));
  }

  private Destination destination(FileCopy copy) {
    ContainerMounts mounts = files.mounts();
    var found = new Destination(files.find(copy.getPath(), true, mounts), mounts);
    mounts.requireWritable(found.found().path());
    return found;
  }

  /** The file has no name once it is open, so a killed agent leaves nothing behind. */
  private FileChannel openSpool() {
    try {
      return FileChannel.open(
          Files.createTempFile(spoolFolder, "copy", ".tar"),
          StandardOpenOption.READ,
          StandardOpenOption.WRITE,
          StandardOpenOption.DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw cannotSpool(FileErrors.describe(e));
    }
  }

  private void append(ByteString bytes, FileChannel file) {
    // The files will need as much room again, most likely on the same disk.
    try {
      if (spoolFolder.toFile().getUsableSpace() < RESERVED_BYTES + file.size())
        throw cannotSpool("its disk is nearly full");
      bytes.writeTo(Channels.newOutputStream(file));
    } catch (IOException e) {
      throw cannotSpool(FileErrors.describe(e));
    }
  }

  private EngineException cannotSpool(String reason) {
    return refused("the node cannot keep the archive in " + spoolFolder + ": " + reason);
  }

  private Future<Void> unpack(FileChannel file, Destination target) {
    return executor
        .call(
            limits.unpackDeadline(received),
            "the node's disk",
            missed -> refused("nothing was copied, as " + missed),
            docker -> check(file, target))
        .compose(
            bytes ->
                executor
                    .call(
                        limits.unpackDeadline(Math.max(bytes, received)),
                        docker -> handOver(file, target))
                    .recover(
                        cause ->
                            Future.failedFuture(
                                noAnswer(
                                    "part of it may have been copied: " + cause.getMessage()))))
        .mapEmpty();
  }

  /** Returns the size of the archive's files. */
  private long check(FileChannel file, Destination target) {
    var bytes = new AtomicLong();
    try {
      ByteBuffer magic = ByteBuffer.allocate(Short.BYTES);
      file.read(magic, 0);
      InputStream archive = rewound(file);
      TarValidator.read(
          magic.getShort(0) == GZIP_MAGIC ? new GZIPInputStream(archive) : archive,
          entry -> {
            requireFits(entry, target);
            bytes.addAndGet(entry.getRealSize());
          });
    } catch (IOException e) {
      throw refused("nothing was copied, as this is no whole tar archive: " + e.getMessage());
    }
    if (spoolFolder.toFile().getUsableSpace() < RESERVED_BYTES + bytes.get())
      throw refused("nothing was copied, as the node's disk has no room for the files");
    return bytes.get();
  }

  private boolean handOver(FileChannel file, Destination target) {
    try {
      files.unpack(target.folder(), rewound(file));
      return true;
    } catch (IOException e) {
      throw cannotSpool(FileErrors.describe(e));
    }
  }

  /** Refuses what the engine would only notice with part of the archive unpacked, or not at all. */
  private static void requireFits(TarArchiveEntry entry, Destination target) {
    ContainerPath path = target.folder().resolve(entry.getName());
    if (!path.isWithin(target.folder()))
      throw refused("the archive's entry '" + entry.getName() + "' leaves " + target.folder());
    target.mounts().requireWritable(path);
    if (!entry.isDirectory() && target.mounts().isMountPoint(path))
      throw refused(path + " is mounted, and cannot be replaced");
  }

  /** Closing the result leaves the file open. */
  private static InputStream rewound(FileChannel file) throws IOException {
    return new BufferedInputStream(Channels.newInputStream(file.position(0))) {
      @Override
      public void close() {}
    };
  }
}
