package dev.muster.model.spec;

import static dev.muster.api.v1.DependencyCondition.DEPENDENCY_CONDITION_STARTED;
import static dev.muster.api.v1.DependencyCondition.DEPENDENCY_CONDITION_UNSPECIFIED;
import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_UNSPECIFIED;
import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_VIP;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_PAUSE;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_UNSPECIFIED;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.Protocol.PROTOCOL_TCP;
import static dev.muster.api.v1.Protocol.PROTOCOL_UNSPECIFIED;
import static dev.muster.api.v1.PublishMode.PUBLISH_MODE_INGRESS;
import static dev.muster.api.v1.PublishMode.PUBLISH_MODE_UNSPECIFIED;
import static dev.muster.api.v1.PullPolicy.PULL_POLICY_BUILD;
import static dev.muster.api.v1.PullPolicy.PULL_POLICY_NEVER;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ANY;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ON_FAILURE;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_UNSPECIFIED;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_GLOBAL;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_GLOBAL_JOB;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_REPLICATED;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_REPLICATED_JOB;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_UNSPECIFIED;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_STOP_FIRST;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_UNSPECIFIED;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.Placement;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.ServiceMode;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.UpdateOrder;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.PlacementConstraint;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Normalizes service specs and reads their settings with defaults applied. Two specs mean the same
 * exactly when their normalized forms are equal.
 */
public final class ServiceSpecs {
  private static final Duration DEFAULT_MONITOR = Duration.ofSeconds(5);

  private static final Comparator<Port> PORT_ORDER =
      comparing(Port::getPublished)
          .thenComparing(Port::getTarget)
          .thenComparing(Port::getProtocolValue)
          .thenComparing(Port::getHostIp)
          .thenComparing(Port::getModeValue)
          .thenComparing(Port::getPublishedEnd);

  private ServiceSpecs() {}

  public static ServiceSpec normalize(ServiceSpec spec) {
    return spec.toBuilder()
        .setReplicas(replicas(spec))
        .setMode(mode(spec))
        .setEndpointMode(
            spec.getEndpointMode() == ENDPOINT_MODE_UNSPECIFIED
                ? ENDPOINT_MODE_VIP
                : spec.getEndpointMode())
        .setPlacement(normalize(spec.getPlacement()))
        .clearDependencies()
        .addAllDependencies(dependencies(spec))
        .setTemplate(TaskTemplates.normalize(spec.getTemplate()))
        .clearPorts()
        .addAllPorts(ports(spec))
        .setRestartPolicy(restartPolicy(spec))
        .setUpdatePolicy(updatePolicy(spec))
        .setRollbackPolicy(rollbackPolicy(spec))
        .build();
  }

  /** Whether the specs are equivalent apart from their replicas, and so need no new revision. */
  public static boolean sameRevision(ServiceSpec one, ServiceSpec other) {
    return normalize(one.toBuilder().clearReplicas().build())
        .equals(normalize(other.toBuilder().clearReplicas().build()));
  }

  /** Whether both specs make the same containers from a given image, so that tasks can stay. */
  public static boolean sameContainers(ServiceSpec one, ServiceSpec other) {
    return mode(one) == mode(other)
        && TaskTemplates.containerFields(one.getTemplate())
            .equals(TaskTemplates.containerFields(other.getTemplate()))
        && hostPorts(one).equals(hostPorts(other));
  }

  public static int replicas(ServiceSpec spec) {
    return spec.hasReplicas() ? spec.getReplicas() : 1;
  }

  /** Whether the service's image must not come from a registry. */
  public static boolean neverPulls(ServiceSpec spec) {
    return spec.getPullPolicy() == PULL_POLICY_NEVER || spec.getPullPolicy() == PULL_POLICY_BUILD;
  }

  public static boolean isGlobal(ServiceSpec spec) {
    return mode(spec) == SERVICE_MODE_GLOBAL || mode(spec) == SERVICE_MODE_GLOBAL_JOB;
  }

  public static boolean isJob(ServiceSpec spec) {
    return mode(spec) == SERVICE_MODE_REPLICATED_JOB || mode(spec) == SERVICE_MODE_GLOBAL_JOB;
  }

  /** How many of a replicated job's tasks may run at once, if that is limited. */
  public static OptionalInt maxConcurrent(ServiceSpec spec) {
    String limit = labelValue(spec, MusterLabels.MAX_CONCURRENT);
    return limit.isEmpty() ? OptionalInt.empty() : OptionalInt.of(Integer.parseInt(limit));
  }

  public static List<String> networks(ServiceSpec spec) {
    return TaskTemplates.networks(spec.getTemplate());
  }

  /** The sources of the spec's bind mounts. */
  public static List<String> bindSources(ServiceSpec spec) {
    return spec.getTemplate().getMountsList().stream()
        .filter(mount -> mount.getType() == MOUNT_TYPE_BIND)
        .map(Mount::getSource)
        .toList();
  }

  /** The keys of the secrets and configs that the spec mounts. */
  public static Stream<String> fileKeys(ServiceSpec spec) {
    return spec.getTemplate().getFilesList().stream()
        .map(file -> ObjectNames.file(file.getKind(), file.getName()));
  }

  public static List<Dependency> dependencies(ServiceSpec spec) {
    return spec.getDependenciesList().stream()
        .map(
            given ->
                given.getCondition() == DEPENDENCY_CONDITION_UNSPECIFIED
                    ? given.toBuilder().setCondition(DEPENDENCY_CONDITION_STARTED).build()
                    : given)
        .sorted(comparing(Dependency::getService))
        .toList();
  }

  /** The value of a Muster label, taken from the service's labels or else from the containers'. */
  public static String labelValue(ServiceSpec spec, String label) {
    return spec.getLabelsOrDefault(label, spec.getTemplate().getLabelsOrDefault(label, ""));
  }

  public static List<Port> ports(ServiceSpec spec) {
    return spec.getPortsList().stream()
        .map(ServiceSpecs::normalize)
        .distinct()
        .sorted(PORT_ORDER)
        .toList();
  }

  public static List<String> spreadKeys(Placement placement) {
    return placement.getSpreadList().stream()
        .map(key -> PlacementConstraint.labelKey(key).orElse(key))
        .toList();
  }

  public static RestartPolicy restartPolicy(ServiceSpec spec) {
    RestartPolicy.Builder policy = spec.getRestartPolicy().toBuilder();
    if (policy.getCondition() == RESTART_CONDITION_UNSPECIFIED)
      policy.setCondition(RESTART_CONDITION_ANY);
    if (isJob(spec) && policy.getCondition() == RESTART_CONDITION_ANY)
      policy.setCondition(RESTART_CONDITION_ON_FAILURE);
    if (ProtoTimes.duration(policy.getWindow()).isZero()) policy.clearWindow();
    return policy.build();
  }

  public static UpdatePolicy updatePolicy(ServiceSpec spec) {
    return normalize(spec.getUpdatePolicy(), UPDATE_ORDER_STOP_FIRST);
  }

  /**
   * Whether a task that moves to another node stops before its successor starts. Unlike in an
   * update, that happens only if the spec asks for stop-first explicitly.
   */
  public static boolean stopsBeforeMoving(ServiceSpec spec) {
    return spec.getUpdatePolicy().getOrder() == UPDATE_ORDER_STOP_FIRST;
  }

  /**
   * The rollback policy. Its order defaults to the update's, so that a service which updates
   * without downtime also rolls back without it.
   */
  public static UpdatePolicy rollbackPolicy(ServiceSpec spec) {
    return normalize(spec.getRollbackPolicy(), updatePolicy(spec).getOrder());
  }

  private static ServiceMode mode(ServiceSpec spec) {
    return spec.getMode() == SERVICE_MODE_UNSPECIFIED ? SERVICE_MODE_REPLICATED : spec.getMode();
  }

  private static List<Port> hostPorts(ServiceSpec spec) {
    return ports(spec).stream().filter(PublishedPorts::hostMode).toList();
  }

  private static Placement normalize(Placement given) {
    Set<String> constraints = new TreeSet<>();
    given
        .getConstraintsList()
        .forEach(text -> constraints.add(PlacementConstraint.parse(text).toString()));
    return Placement.newBuilder()
        .addAllConstraints(constraints)
        .addAllSpread(spreadKeys(given))
        .setMaxReplicasPerNode(given.getMaxReplicasPerNode())
        .addAllPlatforms(new TreeSet<>(given.getPlatformsList()))
        .build();
  }

  private static Port normalize(Port given) {
    Port.Builder port = given.toBuilder();
    if (port.getProtocol() == PROTOCOL_UNSPECIFIED) port.setProtocol(PROTOCOL_TCP);
    if (port.getMode() == PUBLISH_MODE_UNSPECIFIED) port.setMode(PUBLISH_MODE_INGRESS);
    if (port.getHostIp().equals("0.0.0.0")) port.clearHostIp();
    if (port.getPublishedEnd() == port.getPublished()) port.clearPublishedEnd();
    return port.build();
  }

  private static UpdatePolicy normalize(UpdatePolicy given, UpdateOrder order) {
    UpdatePolicy.Builder policy = given.toBuilder().setDelay(given.getDelay());
    if (!policy.hasParallelism()) policy.setParallelism(1);
    if (!policy.hasMonitor()) policy.setMonitor(ProtoTimes.proto(DEFAULT_MONITOR));
    if (policy.getFailureAction() == FAILURE_ACTION_UNSPECIFIED)
      policy.setFailureAction(FAILURE_ACTION_PAUSE);
    if (policy.getOrder() == UPDATE_ORDER_UNSPECIFIED) policy.setOrder(order);
    return policy.build();
  }
}
