package dev.muster.rules;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The names of the volumes that Muster or an engine chooses, which all sides must recognise. */
public final class VolumeNames {
  public static final String RULE =
      "2 to 200 letters, digits, '_', '.' or '-', starting with a letter or digit";

  private static final Pattern VALID = Pattern.compile("[a-zA-Z0-9][a-zA-Z0-9_.-]{1,199}");
  private static final Pattern ANONYMOUS = Pattern.compile("\\p{XDigit}{64}");
  private static final Pattern UNNAMED =
      Pattern.compile("(.+\\.\\d+)\\.[\\w-]{0,32}\\.[0-9a-f]{12}");
  private static final String STAGING = "muster-staging.";
  private static final String TOMBSTONE = "muster-moved.";
  private static final int SHORT_ID = 8;
  private static final Pattern SET_ASIDE = Pattern.compile("(.+)\\.before-\\w{" + SHORT_ID + "}");

  private VolumeNames() {}

  /** Whether a user may give a new volume this name. */
  public static boolean isValid(String name) {
    return VALID.matcher(name).matches() && !isInternal(name);
  }

  public static boolean isNamedByEngine(String name) {
    return ANONYMOUS.matcher(name).matches();
  }

  /** The slot, as in "shop_db.1", if an agent has named this volume after it. */
  public static Optional<String> slotOfUnnamed(String name) {
    Matcher parts = UNNAMED.matcher(name);
    return parts.matches() ? Optional.of(parts.group(1)) : Optional.empty();
  }

  /** The volume that holds the unfinished files of a move or an import. */
  public static String staging(String clusterId, String operationId) {
    return internal(STAGING, clusterId, operationId);
  }

  /** The empty volume that a move leaves on its source. */
  public static String tombstone(String clusterId, String moveId) {
    return internal(TOMBSTONE, clusterId, moveId);
  }

  /** Whether the name is that of a staging volume or a tombstone. */
  public static boolean isInternal(String name) {
    return name.startsWith(STAGING) || name.startsWith(TOMBSTONE);
  }

  /** The name under which a move or an import keeps the volume that it replaces. */
  public static String setAside(String volume, String operationId) {
    return volume + ".before-" + operationId.substring(0, SHORT_ID);
  }

  /** The name that the data had before, if the volume's name is one of {@link #setAside}. */
  public static Optional<String> formerName(String name) {
    Matcher parts = SET_ASIDE.matcher(name);
    return parts.matches() ? Optional.of(parts.group(1)) : Optional.empty();
  }

  private static String internal(String prefix, String clusterId, String operationId) {
    return prefix + clusterId.replaceAll("\\W", "") + "." + operationId;
  }
}
