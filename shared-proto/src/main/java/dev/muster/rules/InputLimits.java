package dev.muster.rules;

/** Size limits on user input, set well above real use. */
public final class InputLimits {
  public static final int FILE_BYTES = 4 << 20;
  public static final int SERVICES_PER_STACK = 1_000;
  public static final int REPLICAS = 50_000;
  public static final int PORTS_PER_SERVICE = 2_048;

  /** The size of one secret or config. */
  public static final int CONTENT_BYTES = 1 << 20;

  /** Files, folders and links in a secret or config that is a folder. */
  public static final int FOLDER_ENTRIES = 1_000;

  private InputLimits() {}
}
