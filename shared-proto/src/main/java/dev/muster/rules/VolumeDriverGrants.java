package dev.muster.rules;

import dev.muster.store.v1.VolumeDriver;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Finds the grants that a deployer needs for a volume's driver and options. A manager judges what a
 * spec declares and nodes report, and an agent what its engine has when it mounts the volume.
 */
public final class VolumeDriverGrants {
  public static final String READ_ONLY = ":ro";

  private static final String PATH = "path:";
  private static final String DRIVER = "driver:";
  private static final String DRIVER_OPTS = "driver_opts:";
  private static final Set<String> BIND_FLAGS = Set.of("bind", "rbind");

  // "rw" undoes "ro", and the recursive flags bring in the mounts below, which stay writable.
  private static final Set<String> READ_ONLY_BIND_FLAGS =
      Set.of("bind", "ro", "defaults", "nosuid", "nodev", "noexec", "noatime", "relatime");

  private VolumeDriverGrants() {}

  /**
   * The local driver passes its options to mount(2), so they can name anything on the host. Only
   * they can make a bind read-only, since the volume outlasts the mount that created it.
   */
  public static List<String> needed(VolumeDriver driver) {
    if (!driver.getName().isEmpty()) return List.of(DRIVER + driver.getName());
    if (driver.getOptionsCount() == 0) return List.of();
    String type = driver.getOptionsOrDefault("type", "");
    String device = driver.getOptionsOrDefault("device", "");
    String options = driver.getOptionsOrDefault("o", "");
    List<String> flags = List.of(options.split(",", -1));
    String asBind = path(device, flags.contains("ro") && READ_ONLY_BIND_FLAGS.containsAll(flags));
    String asFileSystem = DRIVER_OPTS + type + ":" + device;
    // A placeholder may come to any flags.
    if (options.contains("{{")) return List.of(asBind, asFileSystem);
    if (!Collections.disjoint(flags, BIND_FLAGS)) return List.of(asBind);
    return type.equals("tmpfs") ? List.of() : List.of(asFileSystem);
  }

  /** The grant for a host path. */
  public static String path(String path, boolean onlyReads) {
    // A writable path whose own name ends in ":ro" must not pass for a read-only one.
    String plain = path.endsWith(READ_ONLY) ? path + ":rw" : path;
    return PATH + (onlyReads ? plain + READ_ONLY : plain);
  }

  /** Whether the grant is of a kind that a volume's driver and options can need. */
  public static boolean appliesToVolumes(String grant) {
    return Stream.of(PATH, DRIVER, DRIVER_OPTS).anyMatch(grant::startsWith);
  }

  /** A path that may be written may be read too. */
  public static boolean isCovered(String grant, Collection<String> granted) {
    return granted.contains(grant)
        || (grant.startsWith(PATH)
            && grant.endsWith(READ_ONLY)
            && granted.contains(grant.substring(0, grant.length() - READ_ONLY.length())));
  }
}
