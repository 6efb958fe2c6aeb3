package dev.muster.cli.copy;

import java.io.IOException;

/** Guards the names that pass through Java's strings, which cannot hold just any bytes. */
final class FileNames {
  private static final char UNDECODABLE = 0xFFFD;

  private FileNames() {}

  /** Returns the name, unless decoding has changed it. */
  static String requireIntact(String name) throws IOException {
    if (name.indexOf(UNDECODABLE) < 0) return name;
    throw new IOException(
        "the name '" + name + "' or this locale is not UTF-8; copy a tar archive with - instead");
  }
}
