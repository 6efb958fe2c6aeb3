package dev.muster.rules;

import dev.muster.api.v1.PathKind;

/** Describes in messages what a host has at a path. */
public final class PathKindMessages {
  private PathKindMessages() {}

  /** A phrase that can follow "has", as in "node2 has an empty folder". */
  public static String describe(PathKind kind) {
    return switch (kind) {
      case PATH_KIND_FILE -> "a file";
      case PATH_KIND_FILLED_FOLDER -> "a filled folder";
      case PATH_KIND_EMPTY_FOLDER -> "an empty folder";
      case PATH_KIND_UNSPECIFIED, UNRECOGNIZED -> "nothing";
    };
  }
}
