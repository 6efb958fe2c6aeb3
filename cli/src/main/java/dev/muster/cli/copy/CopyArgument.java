package dev.muster.cli.copy;

import static dev.muster.api.v1.FileType.FILE_TYPE_FOLDER;
import static dev.muster.api.v1.FileType.FILE_TYPE_SPECIAL;
import static dev.muster.api.v1.FileType.FILE_TYPE_UNSPECIFIED;
import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.CopyPath;
import java.nio.file.Path;
import java.util.Objects;

/**
 * One side of a copy, as the user wrote it.
 *
 * @param target the task or service; empty for this machine
 */
record CopyArgument(String target, String path) {
  /** A local name with a colon must begin with a slash or a dot. */
  static CopyArgument parse(String text) {
    int colon = text.indexOf(':');
    if (colon < 0 || text.startsWith("/") || text.startsWith("."))
      return new CopyArgument("", text);
    if (colon == 0 || colon == text.length() - 1)
      throw usageError("'" + text + "' lacks a part of TARGET:PATH");
    return new CopyArgument(text.substring(0, colon), text.substring(colon + 1));
  }

  boolean isLocal() {
    return target.isEmpty();
  }

  /** Whether it stands for a tar archive on a standard stream. */
  boolean isStream() {
    return isLocal() && path.equals("-");
  }

  boolean mustBeFolder() {
    return path.endsWith("/") || meansContents();
  }

  /** Whether a source stands for what its folder holds, rather than for the folder. */
  boolean meansContents() {
    return path.equals(".") || path.endsWith("/.") || name().isEmpty();
  }

  /** The path's last part. Empty for the root. */
  String name() {
    Path whole = isLocal() ? Path.of(path).toAbsolutePath() : Path.of("/", path);
    return Objects.toString(whole.normalize().getFileName(), "");
  }

  /**
   * Applies the rules of {@code docker cp} to this source.
   *
   * @param found what is at the destination
   * @return the copy's name in the destination, if that is a folder, and otherwise in its parent.
   *     Empty if the source's contents go straight into the folder
   */
  String nameOfCopy(boolean isFolder, CopyArgument destination, CopyPath found) {
    if (found.getType() == FILE_TYPE_FOLDER) return meansContents() ? "" : name();
    if (found.getType() == FILE_TYPE_SPECIAL)
      throw failure(destination + " is neither a file nor a folder");
    boolean exists = found.getType() != FILE_TYPE_UNSPECIFIED;
    if (exists && isFolder)
      throw failure("cannot copy the folder " + this + " onto the file " + destination);
    if (!isFolder && destination.mustBeFolder()) throw failure("there is no folder " + destination);
    return found.getName();
  }

  @Override
  public String toString() {
    return isLocal() ? path : target + ":" + path;
  }
}
