package dev.muster.loader.diagnostics;

/**
 * A file and line, for error messages and for resolving relative paths.
 *
 * @param line counted from one; zero for the file as a whole, as when it cannot be read
 * @param folder the base of the file's relative paths; empty for the stack's own folder
 */
public record SourceLocation(String file, int line, String folder) {
  public SourceLocation(String file, int line) {
    this(file, line, "");
  }

  /** This location without its line, for use as a key that identifies the file. */
  public SourceLocation wholeFile() {
    return new SourceLocation(file, 0, folder);
  }

  @Override
  public String toString() {
    return line == 0 ? file : file + ":" + line;
  }
}
