package dev.muster.model.placement;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.store.v1.HostPathRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The bind mount sources that must already exist on a service's nodes. On a node without one, the
 * engine would mount an empty folder where the user expects a file or a filled folder.
 */
public final class RequiredHostPaths {
  private RequiredHostPaths() {}

  /** The sources of the spec's bind mounts. */
  public static List<String> sources(ServiceSpec spec) {
    return spec.getTemplate().getMountsList().stream()
        .filter(mount -> mount.getType() == MOUNT_TYPE_BIND)
        .map(Mount::getSource)
        .toList();
  }

  /**
   * The recorded host paths that the spec needs. The spec is that of one of the service's
   * revisions.
   */
  public static SortedMap<String, HostPathRecord> required(
      ServiceRecord service, ServiceSpec spec) {
    Map<String, HostPathRecord> known = service.getHostPathsMap();
    SortedMap<String, HostPathRecord> required = new TreeMap<>(known);
    if (!known.isEmpty()) required.keySet().retainAll(sources(spec));
    return required;
  }
}
