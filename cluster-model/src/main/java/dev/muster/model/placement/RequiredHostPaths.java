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
 * The host paths that a service's nodes must have already, because the engine would put an empty
 * folder where the user has a file or a filled one.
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

  /** Those that tasks of this spec, which is one of the service's revisions, need. */
  public static SortedMap<String, HostPathRecord> required(
      ServiceRecord service, ServiceSpec spec) {
    Map<String, HostPathRecord> known = service.getHostPathsMap();
    SortedMap<String, HostPathRecord> required = new TreeMap<>(known);
    if (!known.isEmpty()) required.keySet().retainAll(sources(spec));
    return required;
  }
}
