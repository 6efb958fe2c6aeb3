package dev.muster.dockerapi.spec;

import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_DNSRR;
import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_VIP;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_CONTINUE;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_PAUSE;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static dev.muster.api.v1.Protocol.PROTOCOL_TCP;
import static dev.muster.api.v1.Protocol.PROTOCOL_UDP;
import static dev.muster.api.v1.PublishMode.PUBLISH_MODE_HOST;
import static dev.muster.api.v1.PublishMode.PUBLISH_MODE_INGRESS;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ANY;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_NONE;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ON_FAILURE;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_GLOBAL;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_GLOBAL_JOB;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_REPLICATED_JOB;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_START_FIRST;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_STOP_FIRST;

import dev.muster.api.v1.EndpointMode;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Placement;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.ApiException;
import dev.muster.model.command.SingleServicePlanner;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.rules.CpuArchitectures;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.ResourceNames;
import dev.muster.store.v1.SwarmService;
import dev.muster.store.v1.SwarmTask;
import java.time.Duration;
import java.util.ArrayList;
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

  private static final Pattern TAG_AND_DIGEST =
      Pattern.compile("(.*:[^/:@]+)@(sha256:[0-9a-f]{64})");

  private final SwarmService sent;
  private final ReferenceResolver references;
  private final String stack;
  private final ServiceSpec.Builder spec = ServiceSpec.newBuilder();
  private final List<String> warnings = new ArrayList<>();

  private SwarmSpecReader(SwarmService sent, ReferenceResolver references) {
    this.sent = sent;
    this.references = references;
    stack = sent.getLabelsOrDefault(MusterLabels.STACK, "");
  }

  public static ParsedServiceSpec read(SwarmService sent, ReferenceResolver references) {
    return new SwarmSpecReader(sent, references).read();
  }

  /** Removes the stack label, which Muster adds itself wherever Docker's client would. */
  public static Map<String, String> withoutStack(String stack, Map<String, String> labels) {
    Map<String, String> own = new TreeMap<>(labels);
    own.remove(MusterLabels.STACK, stack);
    return own;
  }

  private ParsedServiceSpec read() {
    SwarmTask task = sent.getTaskTemplate();
    spec.setName(sent.getName())
        .putAllLabels(withoutStack(stack, sent.getLabelsMap()))
        .removeLabels(IMAGE_LABEL);
    spec.setTemplate(new ContainerSpecReader(stack, references, this::warnIgnored).read(task));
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
    String digest = splitImage();
    return new ParsedServiceSpec(stack, spec.build(), digest, List.copyOf(warnings));
  }

  /** Splits off a digest that the client added, as the pin. A stack file's own digest stays. */
  private String splitImage() {
    String image = spec.getTemplate().getImage();
    Matcher parts = TAG_AND_DIGEST.matcher(image);
    if (!parts.matches() || image.equals(sent.getLabelsOrDefault(IMAGE_LABEL, ""))) return "";
    spec.getTemplateBuilder().setImage(parts.group(1));
    return parts.group(2);
  }

  private void mode(SwarmService.Mode mode) {
    if (mode.hasReplicated()) spec.setReplicas(mode.getReplicated().getReplicas());
    if (mode.hasGlobal()) spec.setMode(SERVICE_MODE_GLOBAL);
    if (mode.hasGlobalJob()) spec.setMode(SERVICE_MODE_GLOBAL_JOB);
    if (!mode.hasReplicatedJob()) return;
    SwarmService.ReplicatedJob job = mode.getReplicatedJob();
    spec.setMode(SERVICE_MODE_REPLICATED_JOB).setReplicas(job.getTotalCompletions());
    if (job.getMaxConcurrent() < job.getTotalCompletions())
      warnIgnored("Mode.ReplicatedJob.MaxConcurrent", "all of a job's tasks run at once");
  }

  private void placement(SwarmTask.Placement given) {
    Placement.Builder placement =
        spec.getPlacementBuilder()
            .addAllConstraints(given.getConstraintsList())
            .setMaxReplicasPerNode(given.getMaxReplicas());
    given
        .getPreferencesList()
        .forEach(one -> placement.addSpread(one.getSpread().getSpreadDescriptor()));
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
    if (!ResourceNames.ENGINE_NETWORKS.contains(network))
      attachment.addAllAliases(on.getAliasesList());
    if (on.getDriverOptsCount() > 0)
      warnIgnored("Networks.DriverOpts", "Muster sets its networks' options itself");
  }

  private void endpoint(SwarmService.Endpoint endpoint) {
    EndpointMode mode =
        DockerEnumNames.parse(
            "EndpointSpec.Mode", endpoint.getMode(), ENDPOINT_MODE_VIP, ENDPOINT_MODE_DNSRR);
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
              DockerEnumNames.parse(
                  "EndpointSpec.Ports.Protocol", port.getProtocol(), PROTOCOL_TCP, PROTOCOL_UDP))
          .setMode(
              DockerEnumNames.parse(
                  "EndpointSpec.Ports.PublishMode",
                  port.getPublishMode(),
                  PUBLISH_MODE_INGRESS,
                  PUBLISH_MODE_HOST));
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
                DockerEnumNames.parse(
                    "RestartPolicy.Condition",
                    given.getCondition(),
                    RESTART_CONDITION_ANY,
                    RESTART_CONDITION_ON_FAILURE,
                    RESTART_CONDITION_NONE));
    if (given.hasDelay()) policy.setDelay(toDuration(given.getDelay()));
    if (given.getWindow() > 0) policy.setWindow(toDuration(given.getWindow()));
  }

  private static UpdatePolicy readUpdatePolicy(String field, SwarmService.Update given) {
    UpdatePolicy.Builder policy =
        UpdatePolicy.newBuilder()
            .setParallelism(given.getParallelism())
            .setMaxFailureRatio(given.getMaxFailureRatio())
            .setFailureAction(
                DockerEnumNames.parse(
                    field + ".FailureAction",
                    given.getFailureAction(),
                    FAILURE_ACTION_PAUSE,
                    FAILURE_ACTION_CONTINUE,
                    FAILURE_ACTION_ROLLBACK))
            .setOrder(
                DockerEnumNames.parse(
                    field + ".Order",
                    given.getOrder(),
                    UPDATE_ORDER_STOP_FIRST,
                    UPDATE_ORDER_START_FIRST));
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
