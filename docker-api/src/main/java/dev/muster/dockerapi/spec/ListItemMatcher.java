package dev.muster.dockerapi.spec;

import com.google.protobuf.Message;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Port;
import java.util.List;

/**
 * Matches mounts, ports, files and networks across two lists, for {@link SpecEditMerger}. Position
 * cannot be used, because clients sort the lists.
 */
final class ListItemMatcher {
  private ListItemMatcher() {}

  /** Whether a Docker client would consider the two items the same. */
  static boolean isSameItem(Message one, Message other) {
    return identity(one).equals(identity(other));
  }

  /** Whether an item that the client added is an edited version of an item that it removed. */
  static boolean isEditOf(Message added, Message removed) {
    if (added instanceof Port port && removed instanceof Port old)
      return port.getProtocol() == old.getProtocol()
          && (port.getTarget() == old.getTarget()
              || (port.getPublished() != 0 && port.getPublished() == old.getPublished()));
    return added instanceof Mount mount
        && removed instanceof Mount old
        && mount.getType() == old.getType()
        && !mount.getSource().isEmpty()
        && mount.getSource().equals(old.getSource());
  }

  private static Object identity(Message item) {
    if (item instanceof Port port) return SwarmSpecWriter.port(port);
    if (item instanceof Mount mount)
      return List.of(mount.getType(), mount.getSource(), mount.getTarget());
    if (item instanceof FileMount file)
      return List.of(file.getKind(), file.getName(), file.getTarget());
    return item instanceof NetworkAttachment on ? on.getNetwork() : item;
  }
}
