package dev.muster.cli.copy;

import static dev.muster.api.v1.FileType.FILE_TYPE_FILE;
import static dev.muster.api.v1.FileType.FILE_TYPE_FOLDER;
import static dev.muster.api.v1.FileType.FILE_TYPE_LINK;
import static dev.muster.api.v1.FileType.FILE_TYPE_SPECIAL;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.muster.api.v1.FileType;
import dev.muster.rules.FileErrors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AtomicMoveNotSupportedException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;

/**
 * Unpacks an untrusted archive in a private folder, and moves the files into place once all have
 * arrived. It never writes through a link, be it the archive's or one that is there already.
 */
final class ArchiveExtractor implements AutoCloseable {
  // Without the set-id bits, which would lend the user's rights to the container's programs.
  private static final int KEPT_MODE_BITS = 01777;

  private record Attributes(int mode, FileTime time, int user, int group) {}

  private final Path staging;
  private final Path root;
  private final boolean keepOwners;
  private final Consumer<String> warn;
  private final Thread cleanUpAtExit = new Thread(this::cleanUp);
  // By path from the root, children first. They are set last, as a folder may be read-only.
  private final Map<Path, Attributes> folders = new TreeMap<>(Comparator.reverseOrder());

  /** The private folder is made in this one, so that the files only have to be renamed. */
  ArchiveExtractor(Path folder, boolean keepOwners, Consumer<String> warn) throws IOException {
    staging = Files.createTempDirectory(folder, ".muster-partial-");
    root = staging.resolve("copy");
    this.keepOwners = keepOwners;
    this.warn = warn;
    Runtime.getRuntime().addShutdownHook(cleanUpAtExit);
  }

  /**
   * Reads the archive into the private folder.
   *
   * @param hasRoot whether each entry's name begins with that of the file or folder being copied
   * @param type what that must be
   */
  void stage(InputStream archive, boolean hasRoot, FileType type) throws IOException {
    if (type == FILE_TYPE_FOLDER) Files.createDirectory(root);
    var tar = new TarArchiveInputStream(archive, UTF_8.name());
    for (var entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
      Path path = stagedPath(FileNames.requireIntact(entry.getName()), hasRoot);
      if (path.equals(root) && typeOf(entry) != type)
        throw new IOException("it changed while it was copied");
      add(entry, path, tar, hasRoot);
    }
  }

  /** Merges the files with what is at the destination. A conflict is found before any moves. */
  void moveTo(Path destination) throws IOException {
    requireNoConflict(root, destination);
    merge(root, destination);
    for (var folder : folders.entrySet())
      apply(folder.getValue(), destination.resolve(folder.getKey()));
  }

  @Override
  public void close() {
    cleanUp();
    Runtime.getRuntime().removeShutdownHook(cleanUpAtExit);
  }

  private void add(TarArchiveEntry entry, Path path, InputStream content, boolean hasRoot)
      throws IOException {
    var attributes =
        new Attributes(
            entry.getMode() & KEPT_MODE_BITS,
            entry.getLastModifiedTime(),
            (int) entry.getLongUserId(),
            (int) entry.getLongGroupId());
    FileType type = typeOf(entry);
    if (entry.isLink()) {
      Path original = stagedPath(entry.getLinkName(), hasRoot);
      if (!Files.isRegularFile(original, NOFOLLOW_LINKS))
        throw unsafe(entry.getName(), "is a hard link to no file of the archive");
      Files.createLink(path, original);
    } else if (type == FILE_TYPE_FOLDER) {
      if (!Files.isDirectory(path, NOFOLLOW_LINKS)) Files.createDirectory(path);
      folders.put(root.relativize(path), attributes);
    } else if (type == FILE_TYPE_LINK) {
      Files.createSymbolicLink(path, Path.of(FileNames.requireIntact(entry.getLinkName())));
      setOwner(attributes, path);
    } else if (type == FILE_TYPE_FILE) {
      // This fails if anything is there, and so cannot follow a link.
      Files.copy(content, path);
      apply(attributes, path);
    } else {
      warn.accept(entry.getName() + " is neither a file nor a folder, and is left out");
    }
  }

  private static FileType typeOf(TarArchiveEntry entry) {
    if (entry.isSymbolicLink()) return FILE_TYPE_LINK;
    if (entry.isDirectory()) return FILE_TYPE_FOLDER;
    return entry.isBlockDevice() || entry.isCharacterDevice() || entry.isFIFO()
        ? FILE_TYPE_SPECIAL
        : FILE_TYPE_FILE;
  }

  /** Where an entry goes. Each of its parents must be a folder that an earlier entry has made. */
  private Path stagedPath(String name, boolean hasRoot) throws IOException {
    List<String> parts = Stream.of(name.split("/", -1)).filter(it -> !it.matches("\\.?")).toList();
    if (parts.contains("..")) throw unsafe(name, "leads out of its folder");
    Path path = root;
    for (String part : hasRoot && !parts.isEmpty() ? parts.subList(1, parts.size()) : parts) {
      if (!Files.isDirectory(path, NOFOLLOW_LINKS))
        throw unsafe(name, "lies behind a link, or in no folder of the archive");
      path = path.resolve(part);
    }
    return path;
  }

  private static IOException unsafe(String name, String reason) {
    return new IOException("the archive's entry '" + name + "' " + reason);
  }

  private static void requireNoConflict(Path staged, Path destination) throws IOException {
    if (!Files.exists(destination, NOFOLLOW_LINKS)) return;
    boolean isFolder = Files.isDirectory(staged, NOFOLLOW_LINKS);
    if (isFolder != Files.isDirectory(destination, NOFOLLOW_LINKS))
      throw new IOException(
          destination + (isFolder ? " is in the way of a folder" : " is a folder, and no file"));
    if (!isFolder) return;
    try (DirectoryStream<Path> children = Files.newDirectoryStream(staged)) {
      for (Path child : children)
        requireNoConflict(child, destination.resolve(child.getFileName()));
    }
  }

  private void merge(Path staged, Path destination) throws IOException {
    if (Files.isDirectory(destination, NOFOLLOW_LINKS)) {
      // The user's own folder keeps its mode.
      folders.remove(root.relativize(staged));
      try (Stream<Path> children = Files.list(staged)) {
        for (Path child : children.toList()) merge(child, destination.resolve(child.getFileName()));
      }
      return;
    }
    try {
      Files.move(staged, destination, StandardCopyOption.ATOMIC_MOVE);
    } catch (AtomicMoveNotSupportedException e) {
      throw new IOException(destination + " is on another file system; copy to it by itself", e);
    }
  }

  private void apply(Attributes attributes, Path path) throws IOException {
    setOwner(attributes, path);
    Files.setLastModifiedTime(path, attributes.time());
    Files.setAttribute(path, "unix:mode", attributes.mode());
  }

  private void setOwner(Attributes attributes, Path path) throws IOException {
    if (!keepOwners) return;
    Files.setAttribute(path, "unix:uid", attributes.user(), NOFOLLOW_LINKS);
    Files.setAttribute(path, "unix:gid", attributes.group(), NOFOLLOW_LINKS);
  }

  private void cleanUp() {
    try {
      MoreFiles.deleteRecursively(staging, RecursiveDeleteOption.ALLOW_INSECURE);
    } catch (IOException e) {
      warn.accept("cannot remove " + staging + ": " + FileErrors.describe(e));
    }
  }
}
