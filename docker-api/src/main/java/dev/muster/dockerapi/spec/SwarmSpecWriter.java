package dev.muster.dockerapi.spec;

import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_DNSRR;

import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Placement;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.SwarmService;
import dev.muster.store.v1.SwarmTask;
import java.util.Map;
import java.util.TreeMap;

/**
 * Converts a revision to a Docker service spec: the spec that a Docker client sent, or else the
 * spec that `docker stack deploy` would have sent.
 */
public final class SwarmSpecWriter {
  private SwarmSpecWriter() {}

  public static SwarmService of(ServiceView service, RevisionRecord revision) {
    SwarmService.Builder out =
        revision.hasSent() ? revision.getSent().toBuilder() : write(service.stack(), revision);
    // Scaling through either API changes a revision in place, so the sent count may be stale.
    int replicas = ServiceSpecs.replicas(revision.getSpec());
    SwarmService.Mode.Builder mode = out.getModeBuilder();
    if (mode.hasReplicated()) mode.getReplicatedBuilder().setReplicas(replicas);
    if (mode.hasReplicatedJob() && mode.getReplicatedJob().getTotalCompletions() != replicas)
      mode.setReplicatedJob(job(revision.getSpec()));
    return out.build();
  }

  public static Map<String, String> withStack(String stack, Map<String, String> labels) {
    Map<String, String> all = new TreeMap<>(labels);
    if (!stack.isEmpty()) all.put(MusterLabels.STACK, stack);
    return all;
  }

  /** Converts a port. A range from which Muster chooses is shown as "any free port". */
  public static SwarmService.Port port(Port port) {
    return SwarmService.Port.newBuilder()
        .setProtocol(PublishedPorts.protocol(port))
        .setTargetPort(port.getTarget())
        .setPublishedPort(port.getPublishedEnd() == 0 ? port.getPublished() : 0)
        .setPublishMode(PublishedPorts.hostMode(port) ? "host" : "ingress")
        .build();
  }

  static SwarmService.Update.Builder update(UpdatePolicy normal) {
    return SwarmService.Update.newBuilder()
        .setParallelism(normal.getParallelism())
        .setDelay(nanos(normal.getDelay()))
        .setFailureAction(DockerEnumNames.of(normal.getFailureAction()))
        .setMonitor(nanos(normal.getMonitor()))
        .setMaxFailureRatio(normal.getMaxFailureRatio())
        .setOrder(DockerEnumNames.of(normal.getOrder()));
  }

  static long nanos(com.google.protobuf.Duration duration) {
    return ProtoTimes.duration(duration).toNanos();
  }

  private static SwarmService.Builder write(String stack, RevisionRecord revision) {
    ServiceSpec spec = revision.getSpec();
    SwarmService.Builder out =
        SwarmService.newBuilder()
            .setName(spec.getName())
            .putAllLabels(withStack(stack, spec.getLabelsMap()))
            .removeLabels(MusterLabels.MAX_CONCURRENT)
            .putLabels(SwarmSpecReader.IMAGE_LABEL, spec.getTemplate().getImage())
            .setMode(mode(spec))
            .setTaskTemplate(task(stack, spec));
    out.getTaskTemplateBuilder().getContainerSpecBuilder().setImage(image(revision));
    if (spec.hasUpdatePolicy()) out.setUpdateConfig(update(ServiceSpecs.updatePolicy(spec)));
    if (spec.hasRollbackPolicy()) out.setRollbackConfig(update(ServiceSpecs.rollbackPolicy(spec)));
    out.getEndpointSpecBuilder()
        .setMode(spec.getEndpointMode() == ENDPOINT_MODE_DNSRR ? "dnsrr" : "vip")
        .addAllPorts(spec.getPortsList().stream().map(SwarmSpecWriter::port).toList());
    return out;
  }

  private static String image(RevisionRecord revision) {
    String image = revision.getSpec().getTemplate().getImage();
    String digest = revision.getImage().getDigest();
    if (image.contains("@")) return image;
    String tagged = image.lastIndexOf(':') > image.lastIndexOf('/') ? image : image + ":latest";
    return digest.isEmpty() ? tagged : tagged + "@" + digest;
  }

  private static SwarmService.Mode mode(ServiceSpec spec) {
    SwarmService.Mode.Builder mode = SwarmService.Mode.newBuilder();
    var everywhere = SwarmService.Global.getDefaultInstance();
    int replicas = ServiceSpecs.replicas(spec);
    if (ServiceSpecs.isGlobal(spec))
      return (ServiceSpecs.isJob(spec) ? mode.setGlobalJob(everywhere) : mode.setGlobal(everywhere))
          .build();
    if (ServiceSpecs.isJob(spec)) mode.setReplicatedJob(job(spec));
    else mode.getReplicatedBuilder().setReplicas(replicas);
    return mode.build();
  }

  private static SwarmService.ReplicatedJob job(ServiceSpec spec) {
    int replicas = ServiceSpecs.replicas(spec);
    return SwarmService.ReplicatedJob.newBuilder()
        .setMaxConcurrent(ServiceSpecs.maxConcurrent(spec).orElse(replicas))
        .setTotalCompletions(replicas)
        .build();
  }

  private static SwarmTask task(String stack, ServiceSpec spec) {
    SwarmTask.Builder task =
        SwarmContainerSpecWriter.write(stack, spec.getTemplate())
            .setForceUpdate(0)
            .setRuntime("container");
    for (NetworkAttachment on : spec.getTemplate().getNetworksList())
      task.addNetworksBuilder()
          .setTarget(DockerIds.ofNetwork(on.getNetwork()))
          .addAllAliases(on.getAliasesList());
    if (spec.hasRestartPolicy()) task.setRestartPolicy(restart(ServiceSpecs.restartPolicy(spec)));
    Placement given = spec.getPlacement();
    SwarmTask.Placement.Builder placement =
        task.getPlacementBuilder()
            .addAllConstraints(given.getConstraintsList())
            .setMaxReplicas(given.getMaxReplicasPerNode());
    for (String key : given.getSpreadList())
      placement.addPreferencesBuilder().getSpreadBuilder().setSpreadDescriptor(key);
    given.getPlatformsList().forEach(platform -> placement.addPlatforms(platform(platform)));
    return task.build();
  }

  /** Parses a platform such as "linux/arm64". */
  public static SwarmTask.Platform platform(String text) {
    String[] parts = (text + "/").split("/", -1);
    return SwarmTask.Platform.newBuilder().setOs(parts[0]).setArchitecture(parts[1]).build();
  }

  private static SwarmTask.Restart restart(RestartPolicy normal) {
    SwarmTask.Restart.Builder out =
        SwarmTask.Restart.newBuilder()
            .setCondition(DockerEnumNames.of(normal.getCondition()))
            .setMaxAttempts(normal.getMaxAttempts());
    if (normal.hasDelay()) out.setDelay(nanos(normal.getDelay()));
    if (normal.hasWindow()) out.setWindow(nanos(normal.getWindow()));
    return out.build();
  }
}
