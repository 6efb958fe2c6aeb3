package dev.muster.cli.demo;

import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import dev.muster.cli.CommandException;
import dev.muster.cli.HomeLocator;
import dev.muster.rules.DurableFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;

/** The demo's folder in the home. A lock lets only one demo command use it at a time. */
final class DemoFolder implements AutoCloseable {
  private final Path home;
  private final FileChannel lock;

  private DemoFolder(Path home, FileChannel lock) {
    this.home = home;
    this.lock = lock;
  }

  /** Rejects a home whose cluster the demo did not create: stopping the demo removes all stacks. */
  static DemoFolder open(Path home) throws IOException {
    Path folder = home.resolve("demo");
    if (Files.exists(home.resolve("format")) && !Files.isDirectory(folder))
      throw foreignClusterError(home);
    Files.createDirectories(
        folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    FileChannel lock = FileChannel.open(folder.resolve("lock"), CREATE, WRITE);
    if (lock.tryLock() != null) return new DemoFolder(home, lock);
    lock.close();
    throw failure("another `muster demo` is at work in " + home);
  }

  static CommandException foreignClusterError(Path home) {
    return failure(
        home
            + " holds a cluster that is not the demo's. Set MUSTER_HOME to another folder for the demo.");
  }

  Path home() {
    return home;
  }

  Path file(String name) {
    return home.resolve("demo").resolve(name);
  }

  Optional<String> read(String name) throws IOException {
    return Files.exists(file(name)) ? Optional.of(Files.readString(file(name))) : Optional.empty();
  }

  void write(String name, String text) throws IOException {
    DurableFiles.write(file(name), text.getBytes(UTF_8));
  }

  /**
   * Deletes the saved node name and address. Otherwise a later {@code muster up} would run as
   * "demo", at an address that no other host can join.
   */
  void clearNodeSettings() throws IOException {
    Files.deleteIfExists(home.resolve("name"));
    Files.deleteIfExists(home.resolve("advertise"));
  }

  /** Lets root's commands pass over this home for that of the service. */
  void markStopped() throws IOException {
    DurableFiles.write(home.resolve(HomeLocator.STOPPED_DEMO_FILE), new byte[0]);
  }

  /** Copies one of the demo's resources from the jar into this folder. */
  Path unpack(String name) throws IOException {
    try (InputStream resource = requireNonNull(DemoFolder.class.getResourceAsStream(name), name)) {
      Files.copy(resource, file(name), StandardCopyOption.REPLACE_EXISTING);
    }
    return file(name);
  }

  @Override
  public void close() throws IOException {
    lock.close();
  }
}
