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
 * All that passes between an agent and its {@link DnsServerProcess}: a file with the names, and
 * locks that tell which builds of that process run. Every method blocks.
 */
record DnsStateFiles(Path folder) {
  private static final ObjectInputFilter PLAIN_DATA =
      ObjectInputFilter.Config.createFilter(
          "java.lang.*;java.util.*;java.net.*;dev.muster.agent.**;!*");

  /**
   * How to answer.
   *
   * @param build the {@link DnsServerProcess#build} of the agent
   * @param hostServers where questions go that are not the cluster's
   */
  record Settings(int build, int port, Set<String> addresses, List<InetSocketAddress> hostServers)
      implements Serializable {}

  /** It need not outlast a crash of the host, which no container does. */
  void write(Settings settings, DnsTable table) throws IOException {
    Path draft = folder.resolve("names.draft");
    try (var out = new ObjectOutputStream(new BufferedOutputStream(Files.newOutputStream(draft)))) {
      out.writeInt(settings.build());
      out.writeObject(settings);
      out.writeObject(table);
    }
    // The file system's own clock is too coarse to tell two writes apart.
    Files.setLastModifiedTime(draft, FileTime.from(Instant.now()));
    Files.move(draft, file(), StandardCopyOption.ATOMIC_MOVE);
  }

  void delete() throws IOException {
    Files.deleteIfExists(file());
  }

  boolean exists() {
    return Files.exists(file());
  }

  /** Differs after every write. */
  FileTime version() throws IOException {
    return Files.getLastModifiedTime(file());
  }

  /** Any build can read this much of another's file. */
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

  /** The process that answers holds a shared lock on the byte that its build numbers. */
  FileChannel openLocks() throws IOException {
    return FileChannel.open(folder.resolve("names.lock"), CREATE, READ, WRITE);
  }

  /** Whether another process has locked that build's byte. */
  static boolean runs(FileChannel locks, int build) throws IOException {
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
