package dev.muster.agent.dns;

import dev.muster.agent.network.plan.DnsTable;
import java.io.File;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A small separate process that serves a node's DNS, so that names still resolve while the agent is
 * down. It polls the agent's {@link DnsStateFiles}. It exits when the node has no network left, or
 * once the process of another Muster build has taken over.
 */
public final class DnsServerProcess {
  // The agent answers on a new address until this process's next poll.
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);
  private static final int POLLS_BETWEEN_ADDRESS_CHECKS = 25;
  private static final Duration HANDOVER_TIMEOUT = Duration.ofSeconds(4);

  private final DnsStateFiles files;
  private final int build = build();
  private volatile DnsStateFiles.Settings settings =
      new DnsStateFiles.Settings(0, 0, Set.of(), List.of());
  private @Nullable FileTime settingsVersion;
  private int agentBuild = build;
  private @Nullable DnsSocketServer responder;
  private DnsTable table = DnsTable.EMPTY;
  private @Nullable FileTime tableVersion;
  private String failure = "";

  private DnsServerProcess(DnsStateFiles files) {
    this.files = files;
  }

  /**
   * The first argument is the agent's folder. With {@code --stay} after it, the process never exits
   * by itself, which suits running it in its own container.
   */
  public static void main(String[] args) throws IOException, InterruptedException {
    boolean stay = List.of(args).contains("--stay");
    var process = new DnsServerProcess(new DnsStateFiles(Path.of(args[0])));
    while (stay && !Files.isDirectory(process.files.folder()))
      Thread.sleep(POLL_INTERVAL.toMillis());
    process.run(stay);
  }

  /** A number that differs between builds and installations of Muster. */
  static int build() {
    File code = location(DnsServerProcess.class);
    return Objects.hash(code.getPath(), code.length(), code.lastModified()) & Integer.MAX_VALUE;
  }

  /** The jar or folder that the class comes from. */
  static File location(Class<?> type) {
    return new File(
        URI.create(type.getProtectionDomain().getCodeSource().getLocation().toString()));
  }

  private void run(boolean stay) throws IOException, InterruptedException {
    try (FileChannel locks = files.openLocks()) {
      boolean needed = reloadSettings();
      // Lock only once listening, since the previous build's process stops when it sees the lock.
      locks.lock(build, 1, true);
      for (long poll = 1; stay || needed; poll++) {
        Thread.sleep(POLL_INTERVAL.toMillis());
        needed =
            reloadSettings()
                && (agentBuild == build || !DnsStateFiles.isRunning(locks, agentBuild))
                && (poll % POLLS_BETWEEN_ADDRESS_CHECKS != 0
                    || settings.addresses().stream().anyMatch(DnsServerProcess::isLocal));
      }
    }
    if (responder == null) return;
    for (long left = HANDOVER_TIMEOUT.toMillis(); left > 0 && !responder.isIdle(); left--)
      Thread.sleep(1);
    responder.close();
  }

  /** Applies the agent's settings if they have changed. False if the state file is gone. */
  private boolean reloadSettings() throws IOException {
    try {
      FileTime version = files.version();
      if (version.equals(settingsVersion)) return true;
      agentBuild = files.build();
      settings = files.settings();
      if (responder == null) {
        // Load the table's classes now, before an upgrade can replace the jar.
        var unused = table();
        responder =
            new DnsSocketServer(
                settings.port(), true, this::table, () -> settings.upstreamServers());
      }
      responder.listenOn(settings.addresses());
      settingsVersion = version;
    } catch (NoSuchFileException gone) {
      if (responder != null) responder.listenOn(Set.of());
      return false;
    } catch (IOException e) {
      logFailure(e);
    }
    return true;
  }

  /**
   * Checks the file on every query, since the agent reports a change as applied once it is saved.
   */
  private synchronized DnsTable table() {
    try {
      FileTime version = files.version();
      if (!version.equals(tableVersion)) {
        tableVersion = version;
        table = files.table();
      }
    } catch (IOException e) {
      tableVersion = null;
      logFailure(e);
    }
    return table;
  }

  private synchronized void logFailure(IOException cause) {
    if (!cause.toString().equals(failure)) System.err.println("Going on as before: " + cause);
    failure = cause.toString();
  }

  private static boolean isLocal(String address) {
    try (var socket = new DatagramSocket(new InetSocketAddress(address, 0))) {
      return socket.isBound();
    } catch (IOException e) {
      return false;
    }
  }
}
