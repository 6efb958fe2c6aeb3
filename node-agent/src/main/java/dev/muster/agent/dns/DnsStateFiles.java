package dev.muster.agent.dns;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.muster.agent.network.plan.DnsTable;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.Set;

/**
 * The only channel between an agent and its {@link DnsServerProcess}: a file with the settings and
 * the DNS table, and a lock file that shows which builds of the process are running. Every method
 * blocks.
 */
record DnsStateFiles(Path folder) {
  private static final ObjectInputFilter PLAIN_DATA =
      ObjectInputFilter.Config.createFilter(
          "java.lang.*;java.util.*;java.net.*;dev.muster.agent.**;!*");

  /**
   * The settings of the DNS process.
   *
   * @param build the agent's {@link DnsServerProcess#build}
   * @param upstreamServers the upstream servers, for names outside the cluster
   */
  record Settings(
      int build, int port, Set<String> addresses, List<InetSocketAddress> upstreamServers)
      implements Serializable {}

  /** Replaces the file atomically. It is not synced, since no container survives a host crash. */
  void write(Settings settings, DnsTable table) throws IOException {
    Path temporary = folder.resolve("names.draft");
    try (var out =
        new ObjectOutputStream(new BufferedOutputStream(Files.newOutputStream(temporary)))) {
      out.writeInt(settings.build());
      out.writeObject(settings);
      out.writeObject(table);
    }
    // The file system's own clock is too coarse to tell two writes apart.
    Files.setLastModifiedTime(temporary, FileTime.from(Instant.now()));
    Files.move(temporary, file(), StandardCopyOption.ATOMIC_MOVE);
  }

  void delete() throws IOException {
    Files.deleteIfExists(file());
  }

  boolean exists() {
    return Files.exists(file());
  }

  /** A value that differs after every write. */
  FileTime version() throws IOException {
    return Files.getLastModifiedTime(file());
  }

  /** The build that wrote the file. Every build can read this field, whatever the rest holds. */
  int build() throws IOException {
    try (ObjectInputStream in = open()) {
      return in.readInt();
    }
  }

  Settings settings() throws IOException {
    return read(Settings.class);
  }

  DnsTable table() throws IOException {
    return read(DnsTable.class);
  }

  /** Opens the lock file. A running process holds a shared lock on the byte at its build number. */
  FileChannel openLocks() throws IOException {
    return FileChannel.open(folder.resolve("names.lock"), CREATE, READ, WRITE);
  }

  /** Whether another process holds the lock for that build. */
  static boolean isRunning(FileChannel locks, int build) throws IOException {
    try (FileLock free = locks.tryLock(build, 1, false)) {
      return free == null;
    }
  }

  Path log() {
    return folder.resolve("names.log");
  }

  private <T> T read(Class<T> kind) throws IOException {
    try (ObjectInputStream in = open()) {
      in.skipNBytes(Integer.BYTES);
      Object part = in.readObject();
      return kind.cast(kind.isInstance(part) ? part : in.readObject());
    } catch (ClassNotFoundException | ClassCastException e) {
      throw new IOException(file() + " is another release's", e);
    }
  }

  private ObjectInputStream open() throws IOException {
    var in = new ObjectInputStream(new BufferedInputStream(Files.newInputStream(file())));
    in.setObjectInputFilter(PLAIN_DATA);
    return in;
  }

  private Path file() {
    return folder.resolve("names");
  }
}
