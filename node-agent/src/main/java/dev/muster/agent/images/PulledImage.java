package dev.muster.agent.images;

import dev.muster.rules.ImageName;
import java.time.Instant;
import java.util.Set;

/**
 * An image that this agent brought to its engine.
 *
 * @param names those that it was pulled by, in full
 * @param used when a task here last began or ceased to want it
 */
record PulledImage(String id, Set<String> names, Instant used) {
  /** Whether any of these ids, digests and full names stands for it. */
  boolean among(Set<String> marks) {
    return marks.contains(id)
        || names.stream().anyMatch(name -> marks.contains(name) || marks.contains(digest(name)));
  }

  /** Whether a name that the engine lists comes of this agent's pulls, and not of a user. */
  boolean explains(String listed) {
    try {
      ImageName name = ImageName.parse(listed);
      if (name.digest().isEmpty()) return names.contains(name.toString());
      return isOf(name);
    } catch (IllegalArgumentException unreadable) {
      return false;
    }
  }

  /** Whether it was pulled from the name's repository. */
  boolean isOf(ImageName name) {
    return names.stream().anyMatch(own -> ImageName.parse(own).path().equals(name.path()));
  }

  /** What follows the "@", or else the whole name. */
  static String digest(String name) {
    return name.substring(name.indexOf('@') + 1);
  }
}
