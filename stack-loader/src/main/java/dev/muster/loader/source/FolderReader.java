package dev.muster.loader.source;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.attribute.PosixFilePermission.OWNER_EXECUTE;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.Folder;
import dev.muster.api.v1.FolderEntry;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.rules.InputLimits;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.util.stream.Stream;

/**
 * Reads a secret or config whose source is a folder. Symbolic links stay links, as under a bind
 * mount, so nothing outside the folder is read. Times, owners and all modes but the executable bit
 * are dropped, so that every checkout of the same files gives the same content.
 */
final class FolderReader {
  private static final char UNDECODABLE = '\uFFFD';

  private FolderReader() {}

  /**
   * If the folder has too many entries or bytes, reads only enough for the caller to detect that.
   */
  static Folder read(Path given, SourceLocation from) {
    try {
      return read(given.toRealPath(), given, from);
    } catch (UncheckedIOException e) {
      throw unreadable(given, from, requireNonNull(e.getCause()));
    } catch (IOException e) {
      throw unreadable(given, from, e);
    }
  }

  private static Folder read(Path root, Path given, SourceLocation from) throws IOException {
    Folder.Builder folder = Folder.newBuilder();
    int remainingBytes = InputLimits.CONTENT_BYTES + 1;
    try (Stream<Path> all = Files.walk(root)) {
      for (Path path : all.skip(1).limit(InputLimits.FOLDER_ENTRIES + 1).sorted().toList()) {
        FolderEntry.Builder entry = folder.addEntriesBuilder();
        entry.setPath(root.relativize(path).toString());
        var found = Files.readAttributes(path, PosixFileAttributes.class, NOFOLLOW_LINKS);
        if (found.isSymbolicLink()) entry.setLink(Files.readSymbolicLink(path).toString());
        if (found.isRegularFile()) {
          try (InputStream in = Files.newInputStream(path)) {
            entry.setContent(ByteString.copyFrom(in.readNBytes(remainingBytes)));
          }
          entry.setExecutable(found.permissions().contains(OWNER_EXECUTE));
          remainingBytes -= entry.getContent().size();
        }
        String displayPath = given + "/" + entry.getPath();
        if (found.isOther())
          throw new InvalidInputException(
              from, displayPath + " is a socket, pipe or device, which cannot be sent");
        if ((entry.getPath() + entry.getLink()).indexOf(UNDECODABLE) >= 0)
          throw new InvalidInputException(
              from, "the name of " + displayPath + " is not UTF-8; rename it");
      }
    }
    return folder.build();
  }

  private static InvalidInputException unreadable(
      Path folder, SourceLocation from, Throwable cause) {
    return new InvalidInputException(
        from,
        cause instanceof AccessDeniedException denied
            ? "cannot read " + denied.getFile() + ": permission denied"
            : "cannot read " + folder + ": " + cause.getMessage());
  }
}
