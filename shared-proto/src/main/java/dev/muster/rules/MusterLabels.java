package dev.muster.rules;

import java.util.Optional;
import java.util.Set;

/** The labels that Muster reads from specs, or sets on its containers and networks. */
public final class MusterLabels {
  public static final String PREFIX = "muster.";

  /** The cluster's id. Only this label decides whether Muster may touch a container or network. */
  public static final String CLUSTER = "muster.cluster";

  /** Swarm's label for a stack's name, which other tools read. */
  public static final String STACK = "com.docker.stack.namespace";

  /** On a node: the id that it had in Swarm, which constraints on {@code node.id} match too. */
  public static final String SWARM_NODE_ID = "com.docker.swarm.node.id";

  /** Set by users: how long a task is left running after it leaves the ingress. */
  public static final String DRAIN = "muster.drain";

  /** Set by users: the PROXY protocol version with which the ingress passes on client addresses. */
  public static final String PROXY_PROTOCOL = "muster.proxy-protocol";

  /** Set by users, to "proxy": the agent's proxy, not the kernel, carries the published ports. */
  public static final String INGRESS = "muster.ingress";

  /**
   * Set by users: the addresses and ranges whose clients may use the published ports. With a dot
   * and a published port's number appended, the list for that port alone.
   */
  public static final String ALLOW_FROM = "muster.allow-from";

  /** Set by users: how many replicas, or what percentage, an update replaces before it waits. */
  public static final String CANARY = "muster.canary";

  /** Set by users: how long a canary must run without a failure to be promoted. */
  public static final String PROMOTE_AFTER = "muster.promote-after";

  /** Set by users: whether a slot's data ties it to its node. */
  public static final String DATA = "muster.data";

  /** A value of {@link #DATA}: every node sees the same data, which must still have one writer. */
  private static final String DATA_SHARED = "shared";

  /**
   * A value of {@link #DATA}: a task may start anywhere at any time, on empty data or beside
   * another task of its slot.
   */
  public static final String DATA_DISPOSABLE = "disposable";

  /** Set by users, to "true": deploy even if the registry lacks or refuses the image for now. */
  public static final String WAIT_FOR_IMAGE = "muster.wait-for-image";

  /** Set by users, or from Docker's MaxConcurrent: how many of a job's tasks may run at once. */
  public static final String MAX_CONCURRENT = "muster.max-concurrent";

  /** Set by users: how long each step of a hook may take. */
  public static final String HOOK_TIMEOUT = "muster.hook-timeout";

  private MusterLabels() {}

  /** Why a user may not set the label to this value; empty if they may. */
  public static Optional<String> validate(String label, String value) {
    if (ScheduleLabels.includes(label)) return ScheduleLabels.validate(label, value);
    if (!label.startsWith(PREFIX)) return Optional.empty();
    if (isAllowFrom(label)) return sourcesError(value);
    return switch (label) {
      case CANARY ->
          errorUnless(
              value.matches("[1-9]\\d{0,8}|([1-9]\\d?|100)%"),
              "is a number of replicas from 1 up, or a share from 1% to 100%");
      case DRAIN, PROMOTE_AFTER ->
          errorUnless(Durations.parse(value).isPresent(), "is not a duration such as 30s");
      case HOOK_TIMEOUT ->
          errorUnless(
              Durations.parse(value).filter(limit -> !limit.isZero()).isPresent(),
              "is not a duration above zero, such as 10m");
      case INGRESS -> errorUnless(value.equals("proxy"), "can only be proxy");
      case PROXY_PROTOCOL -> errorUnless(Set.of("v1", "v2").contains(value), "is v1 or v2");
      case MAX_CONCURRENT -> errorUnless(value.matches("[1-9]\\d{0,8}"), "is a number from 1 up");
      case WAIT_FOR_IMAGE ->
          errorUnless(Set.of("true", "false").contains(value), "is true or false");
      case DATA ->
          errorUnless(
              Set.of(DATA_SHARED, DATA_DISPOSABLE).contains(value),
              "is " + DATA_SHARED + " or " + DATA_DISPOSABLE);
      default ->
          Optional.of(
              "is reserved for Muster, whose labels are "
                  + String.join(
                      ", ",
                      ALLOW_FROM,
                      CANARY,
                      DATA,
                      DRAIN,
                      HOOK_TIMEOUT,
                      INGRESS,
                      MAX_CONCURRENT,
                      PROMOTE_AFTER,
                      PROXY_PROTOCOL,
                      ScheduleLabels.SCHEDULE,
                      WAIT_FOR_IMAGE));
    };
  }

  /** Whether the label is {@link #ALLOW_FROM}, for all ports or for one. */
  public static boolean isAllowFrom(String label) {
    return label.equals(ALLOW_FROM) || label.startsWith(ALLOW_FROM + ".");
  }

  private static Optional<String> sourcesError(String value) {
    try {
      var unused = AllowedSources.parse(value);
      return Optional.empty();
    } catch (IllegalArgumentException error) {
      return Optional.of("is not a list of sources: " + error.getMessage());
    }
  }

  static Optional<String> errorUnless(boolean valid, String error) {
    return valid ? Optional.empty() : Optional.of(error);
  }
}
