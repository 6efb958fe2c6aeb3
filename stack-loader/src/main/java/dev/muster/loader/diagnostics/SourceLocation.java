package dev.muster.loader.diagnostics;

/**
 * A line of a file.
 *
 * @param line counted from one; zero for a file that could not be read at all
 * @param folder where the file's relative paths start; empty for the stack's own folder
 */
public record SourceLocation(String file, int line, String folder) {
  public SourceLocation(String file, int line) {
    this(file, line, "");
  }

  /** Equal for all places that were read from one file, with one folder. */
  public SourceLocation wholeFile() {
    return new SourceLocation(file, 0, folder);
  }

  @Override
  public String toString() {
    return line == 0 ? file : file + ":" + line;
  }
}
