package dev.muster.rules;

import dev.muster.api.v1.FileKind;
import java.util.Set;
import java.util.random.RandomGenerator;
import java.util.regex.Pattern;

/**
 * Validates and builds the names and ids of stacks, services, tasks and nodes. The rules are strict
 * because names end up in container names, DNS and URLs.
 */
public final class ObjectNames {
  /** What {@link #isValid} accepts, for error messages. */
  public static final String RULE =
      "use up to 63 letters, digits, '_', '-' or '.', beginning with a letter or digit";

  /**
   * Docker's built-in networks. They have no DNS, and a container on one can join no other network.
   */
  public static final Set<String> ENGINE_NETWORKS = Set.of("bridge", "host", "none");

  private static final String STACK_TARGET = "stack:";
  private static final Pattern NAME = Pattern.compile("[a-zA-Z0-9][a-zA-Z0-9_.-]{0,62}");
  private static final long ID_CHUNK_RANGE = Long.parseLong("1000000000", Character.MAX_RADIX);
  private static final int ID_LENGTH = 25;

  private ObjectNames() {}

  /** Whether the name is valid for a stack or a node, or as a service's full name. */
  public static boolean isValid(String name) {
    return NAME.matcher(name).matches();
  }

  /** The full name of a stack's service, network or volume. */
  public static String scoped(String stack, String name) {
    return stack + "_" + name;
  }

  /** The target that means this stack, even if a service has the same name. */
  public static String stackTarget(String stack) {
    return STACK_TARGET + stack;
  }

  /** The name in a target, without the prefix that {@link #stackTarget} adds. */
  public static String nameIn(String target) {
    return isStackTarget(target) ? target.substring(STACK_TARGET.length()) : target;
  }

  public static boolean isStackTarget(String target) {
    return target.startsWith(STACK_TARGET) && target.length() > STACK_TARGET.length();
  }

  /** The name of a task and of its container. */
  public static String task(String service, int slot, String taskId) {
    return service + "." + slot + "." + taskId;
  }

  /**
   * The record name of a secret or config, as in "secret/shop_key". The two kinds may share a name.
   */
  public static String file(FileKind kind, String name) {
    return kindName(kind) + "/" + name;
  }

  public static String kindName(FileKind kind) {
    return kind == FileKind.FILE_KIND_CONFIG ? "config" : "secret";
  }

  /** A random id in Swarm's format, which Swarm's tools expect. */
  public static String newId(RandomGenerator random) {
    var id = new StringBuilder();
    // A secure generator is slow per call, so each call yields many characters.
    while (id.length() < ID_LENGTH)
      id.append(
          Long.toString(ID_CHUNK_RANGE + random.nextLong(ID_CHUNK_RANGE), Character.MAX_RADIX)
              .substring(1));
    return id.substring(0, ID_LENGTH);
  }
}
