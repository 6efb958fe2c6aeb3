package dev.muster.rules;

import java.util.Set;
import java.util.regex.Pattern;

/**
 * The words that a mount's options may be. An agent joins them with commas for its engine, so any
 * other text could pass for another option.
 */
public final class MountOptions {
  public static final Set<String> PROPAGATIONS =
      Set.of("private", "rprivate", "shared", "rshared", "slave", "rslave");
  public static final Set<String> SELINUX_LABELS = Set.of("z", "Z");
  public static final Set<String> TMPFS_DEFAULTS =
      Set.of("rw", "noexec", "nosuid", "nodev", "defaults");

  /** The options of a tmpfs that are neither a default nor a field of the mount. */
  public static final Pattern TMPFS_OPTION =
      Pattern.compile(
          "exec|suid|dev|a?sync|(no|rel|strict)?atime|(no)?diratime|[ug]id=\\d{1,10}|nr_(inodes|blocks)=\\d{1,18}[kmg]?|size=\\d{1,3}%");

  private static final Pattern TMPFS_FIELD =
      Pattern.compile("ro|size=\\d{1,18}[kmgKMG]?|mode=[0-7]{1,5}");

  private MountOptions() {}

  public static boolean isTmpfsOption(String option) {
    return TMPFS_DEFAULTS.contains(option)
        || TMPFS_OPTION.matcher(option).matches()
        || TMPFS_FIELD.matcher(option).matches();
  }
}
