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
 * What the user's machine has at the source of a bind mount.
 *
 * @param regularFile set for a plain file, as against a folder, a socket or a device
 * @param hidden it lies in a folder that this user may not enter, so nothing is known of it
 */
public record LocalPathInfo(PathKind kind, Optional<RegularFile> regularFile, boolean hidden) {
  static final LocalPathInfo MISSING =
      new LocalPathInfo(PathKind.PATH_KIND_UNSPECIFIED, Optional.empty(), /* hidden= */ false);

  /** Its mode holds only the permissions. */
  public record RegularFile(long size, int mode, int uid, int gid, boolean readable) {}

  private static final int PERMISSIONS = 0777;

  static LocalPathInfo of(Path path) {
    if (Files.isDirectory(path))
      return new LocalPathInfo(folderKind(path), Optional.empty(), /* hidden= */ false);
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
          /* hidden= */ false);
    } catch (AccessDeniedException e) {
      return new LocalPathInfo(
          PathKind.PATH_KIND_UNSPECIFIED, Optional.empty(), /* hidden= */ true);
    } catch (IOException e) {
      return MISSING;
    }
  }

  /** One that this user may not list, as a database's often is, has been put to use. */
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
