package dev.muster.cli.copy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Writes a local file or folder as a tar archive. It follows no link. */
final class ArchiveWriter {
  private static final int PERMISSION_BITS = 07777;
  private static final int SET_ID_BITS = 06000;

  private final TarArchiveOutputStream tar;
  private final boolean keepOwners;
  private final Consumer<String> warn;
  // The name under which each file with several hard links was written.
  private final Map<Object, String> firstNames = new HashMap<>();

  ArchiveWriter(OutputStream out, boolean keepOwners, Consumer<String> warn) {
    tar = new TarArchiveOutputStream(out, UTF_8.name());
    tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
    tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
    this.keepOwners = keepOwners;
    this.warn = warn;
  }

  /**
   * After a failure the archive has no end marker, so the node unpacks none of it.
   *
   * @param name the root's name in the archive, or empty for only the folder's contents
   */
  @SuppressWarnings("UnusedException") // The walk wraps the failure only to get it out of a stream.
  void write(Path root, String name) throws IOException {
    try (Stream<Path> paths = Files.walk(root)) {
      for (Iterator<Path> each = paths.iterator(); each.hasNext(); ) {
        Path path = each.next();
        String entryName = Path.of(name).resolve(root.relativize(path)).toString();
        if (!entryName.isEmpty()) add(path, FileNames.requireIntact(entryName), path.equals(root));
      }
    } catch (UncheckedIOException e) {
      throw requireNonNull(e.getCause());
    }
    tar.finish();
  }

  private void add(Path path, String name, boolean isRoot) throws IOException {
    var file = Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS);
    if (file.isOther()) {
      if (isRoot) throw new IOException("it is neither a file nor a folder");
      warn.accept(path + " is neither a file nor a folder, and is left out");
      return;
    }
    TarArchiveEntry entry = entryFor(path, name, file);
    entry.setMode(unixAttribute(path, "mode") & PERMISSION_BITS);
    entry.setModTime(file.lastModifiedTime());
    if (keepOwners) {
      entry.setUserId(Integer.toUnsignedLong(unixAttribute(path, "uid")));
      entry.setGroupId(Integer.toUnsignedLong(unixAttribute(path, "gid")));
    } else {
      // Someone else's set-id program must not become root's.
      entry.setMode(entry.getMode() & ~SET_ID_BITS);
    }
    tar.putArchiveEntry(entry);
    if (entry.getSize() > 0) Files.copy(path, tar);
    tar.closeArchiveEntry();
  }

  private TarArchiveEntry entryFor(Path path, String name, BasicFileAttributes file)
      throws IOException {
    if (file.isDirectory()) return new TarArchiveEntry(name + "/");
    if (file.isSymbolicLink())
      return link(
          name,
          TarConstants.LF_SYMLINK,
          FileNames.requireIntact(Files.readSymbolicLink(path).toString()));
    if (unixAttribute(path, "nlink") > 1) {
      String first = firstNames.putIfAbsent(file.fileKey(), name);
      if (first != null) return link(name, TarConstants.LF_LINK, first);
    }
    var entry = new TarArchiveEntry(name);
    entry.setSize(file.size());
    return entry;
  }

  private static TarArchiveEntry link(String name, byte kind, String target) {
    var entry = new TarArchiveEntry(name, kind);
    entry.setLinkName(target);
    return entry;
  }

  private static int unixAttribute(Path path, String name) throws IOException {
    return (Integer) Files.getAttribute(path, "unix:" + name, NOFOLLOW_LINKS);
  }
}
