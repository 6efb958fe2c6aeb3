package dev.muster.agent.volumes;

import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_BASE;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_CHANGES;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_LINKS;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_LIVE;

import com.google.common.io.ByteStreams;
import com.google.protobuf.ByteString;
import dev.muster.api.v1.VolumeChunk;
import dev.muster.protocol.v1.ArchiveKind;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Packs and unpacks a volume's folder with GNU tar. Access control lists travel as the extended
 * attributes that they are, since tar's own form for them names users. Every method blocks.
 */
record VolumeArchiver(ChildProcesses children) {
  /** Below the message size that a gRPC client accepts by default. */
  static final int CHUNK_BYTES = 128 << 10;

  private static final int CHUNKS_HELD_BACK = 2;

  // SELinux labels and btrfs's settings are the host's, not the data's.
  private static final List<String> TAR =
      List.of(
          "tar",
          "--file=-",
          "--record-size=64K",
          "--numeric-owner",
          "--xattrs",
          "--xattrs-include=*",
          "--xattrs-exclude=security.selinux",
          "--xattrs-exclude=btrfs.*");

  /**
   * Passes on the archive. Its end is held back until tar has succeeded, so that the archive of a
   * failed run never looks whole.
   *
   * @param snapshot where a base leaves its list of files, for the changes to start from
   */
  void pack(Path folder, ArchiveKind kind, Optional<Path> snapshot, Consumer<VolumeChunk> sink)
      throws IOException {
    List<ChildProcesses.Child> programs = children.pipeline(folder, packCommands(kind, snapshot));
    ChildProcesses.Child tar = programs.get(programs.size() - 1);
    Deque<ByteString> held = new ArrayDeque<>();
    try (InputStream archive = tar.process().getInputStream()) {
      byte[] buffer = new byte[CHUNK_BYTES];
      for (int length; (length = archive.readNBytes(buffer, 0, CHUNK_BYTES)) > 0; ) {
        held.add(ByteString.copyFrom(buffer, 0, length));
        if (held.size() > CHUNKS_HELD_BACK)
          sink.accept(VolumeChunk.newBuilder().setData(held.remove()).build());
      }
    }
    if (kind == ARCHIVE_KIND_LIVE || kind == ARCHIVE_KIND_BASE) {
      // One means that files have changed while they were read.
      if (tar.exitCode() > 1) throw tar.failure();
    } else {
      for (ChildProcesses.Child program : programs) program.requireSuccess();
    }
    held.forEach(data -> sink.accept(VolumeChunk.newBuilder().setData(data).build()));
    sink.accept(VolumeChunk.newBuilder().setLast(true).build());
  }

  /**
   * Unpacks an archive that is not trusted. Tar keeps to a folder that has no symbolic links at the
   * start, so that is how each run finds it.
   */
  void unpack(Path folder, ArchiveKind kind, Supplier<VolumeChunk> source) throws IOException {
    if (kind == ARCHIVE_KIND_CHANGES || kind == ARCHIVE_KIND_LINKS) {
      children.run(folder, "find", ".", "-type", "l", "-delete");
    } else {
      delete(folder);
      Files.createDirectories(folder);
      Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
    }
    List<String> command =
        tar(
            "--extract",
            "--read-full-records",
            "--same-owner",
            "--same-permissions",
            "--warning=no-timestamp",
            "--warning=no-unknown-keyword");
    if (kind == ARCHIVE_KIND_BASE || kind == ARCHIVE_KIND_CHANGES) command.add("--incremental");
    ChildProcesses.Child tar = children.start(folder, command);
    try {
      new ArchiveReceiver(source, tar, Files.getFileStore(folder)).run();
    } finally {
      tar.process().destroyForcibly().onExit().join();
    }
    flush(folder);
  }

  /** The same for two folders exactly if their archives would unpack to the same. */
  String digest(Path folder) throws IOException {
    ChildProcesses.Child tar = children.start(folder, create("--sort=name", "."));
    try (InputStream archive = tar.process().getInputStream()) {
      String digest = ArchiveDigest.of(archive);
      ByteStreams.exhaust(archive);
      tar.requireSuccess();
      return digest;
    }
  }

  /** Returns once all that was written to the folder's file system is on disk. */
  void flush(Path folder) throws IOException {
    children.run(folder, "sync", "--file-system", ".");
  }

  void delete(Path folder) throws IOException {
    children.run(Path.of("/"), "rm", "-rf", "--one-file-system", "--", folder.toString());
  }

  private static List<List<String>> packCommands(ArchiveKind kind, Optional<Path> snapshot)
      throws IOException {
    return switch (kind) {
      case ARCHIVE_KIND_UNSPECIFIED, ARCHIVE_KIND_LIVE -> List.of(create("."));
      case ARCHIVE_KIND_BASE -> {
        Files.deleteIfExists(snapshot.orElseThrow());
        yield List.of(
            create("--listed-incremental=" + snapshot.orElseThrow(), "--ignore-failed-read", "."));
      }
      case ARCHIVE_KIND_CHANGES -> {
        // Tar rewrites the list, and this step may have to be repeated.
        Path copy =
            Files.copy(
                snapshot.orElseThrow(),
                Path.of(snapshot.orElseThrow() + "~"),
                StandardCopyOption.REPLACE_EXISTING);
        yield List.of(create("--listed-incremental=" + copy, "--no-check-device", "."));
      }
      case ARCHIVE_KIND_LINKS ->
          List.of(
              List.of("find", ".", "(", "-type", "d", "-o", "-type", "l", ")", "-print0"),
              create("--no-recursion", "--null", "--files-from=-"));
      case UNRECOGNIZED -> throw new IOException("its agent must be upgraded first");
    };
  }

  private static List<String> create(String... arguments) {
    List<String> command =
        tar("--create", "--format=posix", "--sparse", "--warning=no-file-ignored");
    command.addAll(List.of(arguments));
    return command;
  }

  private static List<String> tar(String... arguments) {
    List<String> command = new ArrayList<>(TAR);
    command.addAll(List.of(arguments));
    return command;
  }
}
