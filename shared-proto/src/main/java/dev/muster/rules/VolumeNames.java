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
  private static final int SHORT_ID = 8;

  private VolumeNames() {}

  /** Whether a user may give a new volume this name. */
  public static boolean isValid(String name) {
    return VALID.matcher(name).matches() && !isStaging(name);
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
    return STAGING + clusterId.replaceAll("\\W", "") + "." + operationId;
  }

  public static boolean isStaging(String name) {
    return name.startsWith(STAGING);
  }

  /** The name under which a move or an import keeps the volume that it replaces. */
  public static String setAside(String volume, String operationId) {
    return volume + ".before-" + operationId.substring(0, SHORT_ID);
  }
}
