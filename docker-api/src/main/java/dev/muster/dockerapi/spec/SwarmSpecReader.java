package dev.muster.dockerapi.spec;

import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_DNSRR;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_GLOBAL;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_GLOBAL_JOB;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_REPLICATED_JOB;
import static dev.muster.dockerapi.spec.DockerEnumNames.parseEnum;

import dev.muster.api.v1.EndpointMode;
import dev.muster.api.v1.FailureAction;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Placement;
import dev.muster.api.v1.Protocol;
import dev.muster.api.v1.PublishMode;
import dev.muster.api.v1.RestartCondition;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.UpdateOrder;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.ApiException;
import dev.muster.model.command.SingleServicePlanner;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.rules.CpuArchitectures;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.PlacementConstraint;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.SwarmService;
import dev.muster.store.v1.SwarmTask;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Converts a Docker service spec to Muster's spec, after {@link SwarmDefaults} has completed it.
 * Throws an {@link ApiException} for invalid values.
 */
public final class SwarmSpecReader {
  /** The label in which `docker stack deploy` records the image as the stack file names it. */
  public static final String IMAGE_LABEL = "com.docker.stack.image";

  private static final Pattern TAG_AND_DIGEST = Pattern.compile(".*:[^/:@]+@(sha256:[0-9a-f]{64})");

  private final SwarmService sent;
  private final SwarmReferenceResolver references;
  private final String stack;
  private final ServiceSpec.Builder spec = ServiceSpec.newBuilder();
  private final List<String> warnings;

  private SwarmSpecReader(
      SwarmService sent, SwarmReferenceResolver references, List<String> warnings) {
    this.sent = sent;
    this.references = references;
    this.warnings = warnings;
    stack = stack(sent.getLabelsMap());
  }

  /** Adds a warning to the list for each field that is stored but has no effect. */
  public static ServiceSpec read(
      SwarmService sent, SwarmReferenceResolver references, List<String> warnings) {
    return new SwarmSpecReader(sent, references, warnings).read();
  }

  /** The stack to which an object with these labels belongs, or empty. */
  public static String stack(Map<String, String> labels) {
    return labels.getOrDefault(MusterLabels.STACK, "");
  }

  /** The digest to which the client resolved the tag, or empty. A stack file's own is not one. */
  public static String pin(SwarmService sent) {
    String image = sent.getTaskTemplate().getContainerSpec().getImage();
    Matcher parts = TAG_AND_DIGEST.matcher(image);
    boolean added = parts.matches() && !image.equals(sent.getLabelsOrDefault(IMAGE_LABEL, ""));
    return added ? parts.group(1) : "";
  }

  /** Removes the stack label, which Muster adds itself wherever Docker's client would. */
  public static Map<String, String> withoutStack(String stack, Map<String, String> labels) {
    Map<String, String> own = new TreeMap<>(labels);
    own.remove(MusterLabels.STACK, stack);
    return own;
  }

  private ServiceSpec read() {
    SwarmTask task = sent.getTaskTemplate();
    spec.setName(sent.getName())
        .putAllLabels(withoutStack(stack, sent.getLabelsMap()))
        .removeLabels(IMAGE_LABEL);
    spec.setTemplate(new SwarmContainerSpecReader(stack, references, this::warnIgnored).read(task));
    mode(sent.getMode());
    placement(task.getPlacement());
    task.getNetworksList().forEach(this::readAttachment);
    if (sent.hasEndpointSpec()) endpoint(sent.getEndpointSpec());
    if (task.hasRestartPolicy()) readRestartPolicy(task.getRestartPolicy());
    if (sent.hasUpdateConfig())
      spec.setUpdatePolicy(readUpdatePolicy("UpdateConfig", sent.getUpdateConfig()));
    if (sent.hasRollbackConfig())
      spec.setRollbackPolicy(readUpdatePolicy("RollbackConfig", sent.getRollbackConfig()));
    if (spec.getRollbackPolicy().getFailureAction() == FAILURE_ACTION_ROLLBACK)
      throw ApiException.invalid("RollbackConfig.FailureAction: use pause or continue");
    String image = spec.getTemplate().getImage();
    if (!pin(sent).isEmpty())
      spec.getTemplateBuilder().setImage(image.substring(0, image.lastIndexOf('@')));
    return spec.build();
  }

  private void mode(SwarmService.Mode mode) {
    if (mode.hasReplicated()) spec.setReplicas(mode.getReplicated().getReplicas());
    if (mode.hasGlobal()) spec.setMode(SERVICE_MODE_GLOBAL);
    if (mode.hasGlobalJob()) spec.setMode(SERVICE_MODE_GLOBAL_JOB);
    if (!mode.hasReplicatedJob()) return;
    SwarmService.ReplicatedJob job = mode.getReplicatedJob();
    spec.setMode(SERVICE_MODE_REPLICATED_JOB).setReplicas(job.getTotalCompletions());
    // As in Swarm, zero is no limit.
    if (job.getMaxConcurrent() > 0 && job.getMaxConcurrent() < job.getTotalCompletions())
      spec.putLabels(MusterLabels.MAX_CONCURRENT, Integer.toString(job.getMaxConcurrent()));
  }

  private void placement(SwarmTask.Placement given) {
    Placement.Builder placement =
        spec.getPlacementBuilder()
            .addAllConstraints(given.getConstraintsList())
            .setMaxReplicasPerNode(given.getMaxReplicas());
    for (SwarmTask.Preference preference : given.getPreferencesList()) {
      String key = preference.getSpread().getSpreadDescriptor();
      // Swarm accepts any text here, and passes over what is not a label.
      if (PlacementConstraint.labelKey(key).isPresent()) placement.addSpread(key);
      else
        warnIgnored(
            "the preference '" + key + "'",
            "only node.labels.NAME and engine.labels.NAME can be spread over");
    }
    for (SwarmTask.Platform platform : given.getPlatformsList()) {
      String os = platform.getOs().isEmpty() ? "linux" : platform.getOs();
      String architecture = CpuArchitectures.registryName(platform.getArchitecture());
      placement.addPlatforms(architecture.isEmpty() ? os : os + "/" + architecture);
    }
  }

  private void readAttachment(SwarmTask.Attachment on) {
    String network = references.network(on.getTarget());
    NetworkAttachment.Builder attachment =
        spec.getTemplateBuilder()
            .addNetworksBuilder()
            .setNetwork(network)
            .setExternal(!references.ownedBy(stack, network));
    if (!ObjectNames.ENGINE_NETWORKS.contains(network))
      attachment.addAllAliases(on.getAliasesList());
    if (on.getDriverOptsCount() > 0)
      warnIgnored("Networks.DriverOpts", "Muster sets its networks' options itself");
  }

  private void endpoint(SwarmService.Endpoint endpoint) {
    EndpointMode mode = parseEnum("EndpointSpec.Mode", endpoint.getMode(), EndpointMode.values());
    if (mode == ENDPOINT_MODE_DNSRR) spec.setEndpointMode(mode);
    List<String> networks = TaskTemplates.networks(spec.getTemplate());
    if (endpoint.getPortsCount() > 0 && (networks.contains("host") || networks.contains("none"))) {
      warnIgnored("EndpointSpec.Ports", "nothing is published from the network " + networks.get(0));
      return;
    }
    for (SwarmService.Port port : endpoint.getPortsList()) {
      spec.addPortsBuilder()
          .setTarget(port.getTargetPort())
          .setPublished(port.getPublishedPort())
          .setProtocol(
              parseEnum("EndpointSpec.Ports.Protocol", port.getProtocol(), Protocol.values()))
          .setMode(
              parseEnum(
                  "EndpointSpec.Ports.PublishMode", port.getPublishMode(), PublishMode.values()));
    }
    if (networks.isEmpty() && !spec.getPortsList().stream().allMatch(PublishedPorts::hostMode))
      spec.getTemplateBuilder()
          .addNetworksBuilder()
          .setNetwork(SingleServicePlanner.INGRESS_NETWORK)
          .setExternal(true);
  }

  private void readRestartPolicy(SwarmTask.Restart given) {
    RestartPolicy.Builder policy =
        spec.getRestartPolicyBuilder()
            .setMaxAttempts(given.getMaxAttempts())
            .setCondition(
                parseEnum(
                    "RestartPolicy.Condition", given.getCondition(), RestartCondition.values()));
    if (given.hasDelay()) policy.setDelay(toDuration(given.getDelay()));
    if (given.getWindow() > 0) policy.setWindow(toDuration(given.getWindow()));
  }

  private static UpdatePolicy readUpdatePolicy(String field, SwarmService.Update given) {
    var onFailure =
        parseEnum(field + ".FailureAction", given.getFailureAction(), FailureAction.values());
    UpdatePolicy.Builder policy =
        UpdatePolicy.newBuilder()
            .setParallelism(given.getParallelism())
            .setMaxFailureRatio(given.getMaxFailureRatio())
            .setFailureAction(onFailure)
            .setOrder(parseEnum(field + ".Order", given.getOrder(), UpdateOrder.values()));
    if (given.getDelay() > 0) policy.setDelay(toDuration(given.getDelay()));
    if (given.getMonitor() > 0) policy.setMonitor(toDuration(given.getMonitor()));
    return policy.build();
  }

  static com.google.protobuf.Duration toDuration(long nanos) {
    return ProtoTimes.proto(Duration.ofNanos(nanos));
  }

  private void warnIgnored(String field, String why) {
    warnings.add(sent.getName() + ": " + field + " has no effect: " + why);
  }
}
