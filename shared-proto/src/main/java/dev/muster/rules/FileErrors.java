package dev.muster.rules;

import java.io.EOFException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;

/** Describes a file error for the user. The JDK's own message is often only the path. */
public final class FileErrors {
  private FileErrors() {}

  /** The reason, without the path. */
  public static String describe(IOException error) {
    if (error instanceof NoSuchFileException) return "there is no such file or folder";
    if (error instanceof AccessDeniedException) return "this user may not";
    if (error instanceof FileAlreadyExistsException) return "a file is in the way";
    if (error instanceof FileSystemException known && known.getReason() != null)
      return known.getReason();
    if (error.getMessage() != null) return error.getMessage();
    return error instanceof EOFException ? "it ends too early" : error.toString();
  }
}
