package dev.muster.agent.docker;

import dev.muster.rules.DockerSocketPaths;
import dev.muster.time.SteadyClock;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The socket on which this host's gateway serves Docker's API to tasks. A new manager gets tasks
 * before its gateway has started, so a create may have to wait for the socket. Thread-safe.
 */
public final class GatewayApiSocket {
  // Well within a create's deadline. The wait needs a limit, since a gateway may have no socket.
  private static final Duration GATEWAY_START_TIMEOUT = Duration.ofSeconds(30);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  private enum Role {
    UNKNOWN,
    MANAGER,
    WORKER
  }

  private final Path folder;
  private final Duration timeout;
  private volatile Role role = Role.UNKNOWN;
  private volatile @Nullable Instant waitDeadline;

  public GatewayApiSocket(Path folder) {
    this(folder, GATEWAY_START_TIMEOUT);
  }

  GatewayApiSocket(Path folder, Duration timeout) {
    this.folder = folder;
    this.timeout = timeout;
  }

  /** Sets whether this node is a manager, and so whether the socket is expected to appear. */
  public void setManager(boolean manager) {
    role = manager ? Role.MANAGER : Role.WORKER;
    if (!manager) waitDeadline = null;
  }

  boolean isManager() {
    return role == Role.MANAGER;
  }

  Path folder(boolean readOnly) {
    return readOnly ? DockerSocketPaths.readOnlyFolder(folder) : folder;
  }

  /** The folder of the agent's own socket, if this node is no manager and serves one. */
  Optional<Path> workerFolder() {
    return Optional.of(DockerSocketPaths.nodeSocketFolderBeside(folder))
        .filter(own -> role != Role.MANAGER && Files.exists(own.resolve(DockerSocketPaths.NAME)));
  }

  Path path() {
    return folder.resolve(DockerSocketPaths.NAME);
  }

  /** Whether a new container should get the socket. Blocks while the gateway is starting. */
  boolean awaitAvailable() throws InterruptedIOException {
    while (role != Role.WORKER) {
      if (Files.exists(path())) {
        waitDeadline = null;
        return true;
      }
      if (role == Role.UNKNOWN || overdue()) return false;
      try {
        Thread.sleep(POLL_INTERVAL.toMillis());
      } catch (InterruptedException interrupted) {
        Thread.currentThread().interrupt();
        throw new InterruptedIOException("interrupted while waiting for " + path());
      }
    }
    return false;
  }

  private boolean overdue() {
    Instant until = waitDeadline;
    if (until == null) waitDeadline = SteadyClock.now().plus(timeout);
    return until != null && SteadyClock.now().isAfter(until);
  }
}
