package dev.muster.agent.images;

import dev.muster.rules.ImageName;
import java.time.Instant;
import java.util.Set;

/**
 * An image that this agent pulled, and may therefore remove.
 *
 * @param names the full names that it was pulled by
 * @param lastUsed when a task on this node last started or stopped needing it
 */
record PulledImage(String id, Set<String> names, Instant lastUsed) {
  /** Whether any of these ids, digests and full names refers to this image. */
  boolean isAmong(Set<String> references) {
    return references.contains(id)
        || names.stream()
            .anyMatch(name -> references.contains(name) || references.contains(digest(name)));
  }

  /** Whether a name that the engine lists comes from this agent's pulls rather than from a user. */
  boolean ownsName(String listed) {
    try {
      ImageName name = ImageName.parse(listed);
      if (name.digest().isEmpty()) return names.contains(name.toString());
      return isFromRepository(name);
    } catch (IllegalArgumentException unreadable) {
      return false;
    }
  }

  /** Whether this image was pulled from the name's repository. */
  boolean isFromRepository(ImageName name) {
    return names.stream().anyMatch(own -> ImageName.parse(own).path().equals(name.path()));
  }

  /** What follows the "@", or else the whole name. */
  static String digest(String name) {
    return name.substring(name.indexOf('@') + 1);
  }
}
