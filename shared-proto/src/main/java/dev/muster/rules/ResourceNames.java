package dev.muster.rules;

import dev.muster.api.v1.FileKind;
import java.util.Set;
import java.util.random.RandomGenerator;
import java.util.regex.Pattern;

/** What things may be called. Names end up in container names, DNS and URLs. */
public final class ResourceNames {
  /** What {@link #valid} accepts, for error messages. */
  public static final String RULE =
      "use up to 63 letters, digits, '_', '-' or '.', beginning with a letter or digit";

  /** Every engine has these. They have no name service, and a container on one is on no other. */
  public static final Set<String> ENGINE_NETWORKS = Set.of("bridge", "host", "none");

  private static final Pattern NAME = Pattern.compile("[a-zA-Z0-9][a-zA-Z0-9_.-]{0,62}");
  private static final long ID_DRAW = Long.parseLong("1000000000", Character.MAX_RADIX);
  private static final int ID_LENGTH = 25;

  private ResourceNames() {}

  /** For stacks, nodes and services' whole names. */
  public static boolean valid(String name) {
    return NAME.matcher(name).matches();
  }

  /** The whole name of a stack's service, network or volume. */
  public static String scoped(String stack, String name) {
    return stack + "_" + name;
  }

  /** A task's name, and its container's. */
  public static String task(String service, int slot, String taskId) {
    return service + "." + slot + "." + taskId;
  }

  /** What tells a secret from a config of the same name, as in "secret/shop_key". */
  public static String file(FileKind kind, String name) {
    return word(kind) + "/" + name;
  }

  public static String word(FileKind kind) {
    return kind == FileKind.FILE_KIND_CONFIG ? "config" : "secret";
  }

  /** An id in the shape of Swarm's, which its tools expect. */
  public static String newId(RandomGenerator random) {
    var id = new StringBuilder();
    // A secure generator takes long over each draw, so one gives many letters.
    while (id.length() < ID_LENGTH)
      id.append(
          Long.toString(ID_DRAW + random.nextLong(ID_DRAW), Character.MAX_RADIX).substring(1));
    return id.substring(0, ID_LENGTH);
  }
}
