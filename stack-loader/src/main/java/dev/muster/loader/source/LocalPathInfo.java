package dev.muster.loader.source;

import dev.muster.api.v1.PathKind;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Describes what is at the source path of a bind mount on the user's machine.
 *
 * @param regularFile empty unless the path is a regular file, not a folder, socket or device
 * @param inaccessible the user may not enter a parent folder, so nothing is known about the path
 */
public record LocalPathInfo(
    PathKind kind, Optional<RegularFile> regularFile, boolean inaccessible) {
  static final LocalPathInfo MISSING =
      new LocalPathInfo(
          PathKind.PATH_KIND_UNSPECIFIED, Optional.empty(), /* inaccessible= */ false);

  /** A file's attributes. The mode holds only the permission bits. */
  public record RegularFile(long size, int mode, int uid, int gid, boolean readable) {}

  private static final int PERMISSIONS = 0777;

  static LocalPathInfo of(Path path) {
    if (Files.isDirectory(path))
      return new LocalPathInfo(folderKind(path), Optional.empty(), /* inaccessible= */ false);
    try {
      Map<String, Object> found = Files.readAttributes(path, "unix:size,mode,uid,gid");
      var file =
          new RegularFile(
              number(found, "size").longValue(),
              number(found, "mode").intValue() & PERMISSIONS,
              number(found, "uid").intValue(),
              number(found, "gid").intValue(),
              Files.isReadable(path));
      return new LocalPathInfo(
          PathKind.PATH_KIND_FILE,
          Files.isRegularFile(path) ? Optional.of(file) : Optional.empty(),
          /* inaccessible= */ false);
    } catch (AccessDeniedException e) {
      return new LocalPathInfo(
          PathKind.PATH_KIND_UNSPECIFIED, Optional.empty(), /* inaccessible= */ true);
    } catch (IOException e) {
      return MISSING;
    }
  }

  /**
   * A folder that the user may not list, as is common for a database's, is assumed to have content.
   */
  private static PathKind folderKind(Path folder) {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.findAny().isEmpty()
          ? PathKind.PATH_KIND_EMPTY_FOLDER
          : PathKind.PATH_KIND_FILLED_FOLDER;
    } catch (IOException e) {
      return PathKind.PATH_KIND_FILLED_FOLDER;
    }
  }

  private static Number number(Map<String, Object> attributes, String name) {
    return (Number) attributes.getOrDefault(name, 0);
  }
}
