package dev.muster.agent.tasks;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Folder;
import dev.muster.api.v1.FolderEntry;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.rules.FolderConfigRules;
import dev.muster.store.v1.NodeFacts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Writes one secret or config, with the mode and owner that its container should see. The caller
 * keeps other users out of the parent folder.
 *
 * @param hostUid the mount's owner as the host sees it, which differs under userns-remap
 */
record SecretOrConfigFileWriter(FileMount mount, int hostUid, int hostGid) {
  private static final int ALL_READ = 0444;
  private static final int OTHERS_READ = 0004;
  private static final int OWNER_ALL = 0700;

  /** The writer for the task's file at this index. */
  static SecretOrConfigFileWriter of(TaskTemplate task, int index, NodeFacts engine) {
    FileMount mount = task.getFiles(index);
    boolean remapped = !task.getContainer().getUsernsMode().equals("host");
    return new SecretOrConfigFileWriter(
        mount,
        mount.getUid() + (remapped ? engine.getRemappedUid() : 0),
        mount.getGid() + (remapped ? engine.getRemappedGid() : 0));
  }

  void writeFile(Path file, ByteString content) throws IOException {
    write(file, content, mount.getMode());
  }

  /** Files get the mount's mode. Folders also get execute permission for everyone who may read. */
  void writeFolder(Path root, Folder folder) throws IOException {
    Optional<String> error = FolderConfigRules.validate(folder);
    if (error.isPresent()) throw new IOException(error.get());
    int executable = mount.getMode() | (mount.getMode() & ALL_READ) >> 2;
    makeFolder(root, executable);
    for (FolderEntry entry : folder.getEntriesList()) {
      Path path = root.resolve(entry.getPath());
      switch (entry.getKindCase()) {
        case CONTENT ->
            write(path, entry.getContent(), entry.getExecutable() ? executable : mount.getMode());
        case LINK -> Files.createSymbolicLink(path, Path.of(entry.getLink()));
        case KIND_NOT_SET -> makeFolder(path, executable);
      }
    }
  }

  /** Sets the owner of the file, or of the folder and its contents, without following links. */
  void setOwner(Path root) throws IOException {
    try (Stream<Path> all = Files.walk(root)) {
      for (Path path : all.toList()) {
        Files.setAttribute(path, "unix:gid", hostGid, NOFOLLOW_LINKS);
        Files.setAttribute(path, "unix:uid", hostUid, NOFOLLOW_LINKS);
      }
    } catch (IOException e) {
      // A non-root agent cannot give a file to root, but root can usually read it anyway.
      boolean readable = hostUid == 0 || (mount.getMode() & OTHERS_READ) != 0;
      if (mount.getUid() != 0 || mount.getGid() != 0 || !readable) throw e;
    }
  }

  private static void write(Path file, ByteString content, int mode) throws IOException {
    Files.write(file, content.toByteArray(), CREATE_NEW, WRITE, SYNC);
    Files.setAttribute(file, "unix:mode", mode);
  }

  /**
   * The owner gets full access, so a non-root agent can fill and delete the folder. The container's
   * mount is read-only regardless.
   */
  private static void makeFolder(Path folder, int mode) throws IOException {
    Files.setAttribute(Files.createDirectory(folder), "unix:mode", mode | OWNER_ALL);
  }
}
