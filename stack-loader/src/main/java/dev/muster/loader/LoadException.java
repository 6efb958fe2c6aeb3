package dev.muster.loader;

import java.util.List;

/**
 * Thrown when the stack files have errors. The message lists them all, one per line, as "FILE:LINE:
 * cause".
 */
public final class LoadException extends Exception {
  private static final long serialVersionUID = 1;

  LoadException(List<String> errors) {
    super(String.join("\n", errors));
  }
}
