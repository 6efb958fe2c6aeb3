package dev.muster.dockerapi.spec;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.ApiException;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.SwarmContainer;
import dev.muster.store.v1.SwarmMount;
import dev.muster.store.v1.SwarmService;
import dev.muster.store.v1.SwarmTask;
import java.util.List;

/** Fills in Swarm's defaults, so that a spec reads back as it would from a swarm. */
public final class SwarmDefaults {
  private SwarmDefaults() {}

  /**
   * Applies the defaults that every spec is stored with. Throws an {@link ApiException} if the spec
   * refers to a missing network, secret or config.
   */
  public static SwarmService of(SwarmService sent, SwarmReferenceResolver references) {
    SwarmService.Builder spec = sent.toBuilder().clearNetworks();
    SwarmTask.Builder task = spec.getTaskTemplateBuilder();
    if (task.getRuntime().isEmpty()) task.setRuntime("container");
    if (!task.getRuntime().equals("container"))
      throw ApiException.invalid("TaskTemplate.Runtime: Muster runs only containers");
    if (!task.hasContainerSpec())
      throw ApiException.invalid("TaskTemplate.ContainerSpec is missing");
    if (!task.hasForceUpdate()) task.setForceUpdate(0);
    if (task.getNetworksCount() == 0) task.addAllNetworks(sent.getNetworksList());
    task.getNetworksBuilderList()
        .forEach(on -> on.setTarget(DockerIds.ofNetwork(references.network(on.getTarget()))));
    // Keep both lists: old clients read the service's networks, and new clients only the task's.
    if (sent.getNetworksCount() > 0) spec.addAllNetworks(task.getNetworksList());
    if (task.hasRestartPolicy()) restart(task.getRestartPolicyBuilder());
    container(task.getContainerSpecBuilder(), references);
    mode(spec.getModeBuilder());
    if (spec.hasUpdateConfig()) update(spec.getUpdateConfigBuilder());
    if (spec.hasRollbackConfig()) update(spec.getRollbackConfigBuilder());
    if (spec.hasEndpointSpec()) endpoint(spec.getEndpointSpecBuilder());
    return spec.build();
  }

  /** Applies "insertDefaults". The restart delay is left unset, since Muster's is not fixed. */
  public static SwarmService withDefaults(SwarmService current) {
    SwarmService.Builder spec = current.toBuilder();
    SwarmTask.Builder task = spec.getTaskTemplateBuilder();
    SwarmContainer.Builder container = task.getContainerSpecBuilder();
    if (!container.hasStopGracePeriod())
      container.setStopGracePeriod(
          TaskTemplates.gracePeriod(TaskTemplate.getDefaultInstance()).toNanos());
    container.getDnsConfigBuilder();
    task.getResourcesBuilder();
    task.getPlacementBuilder();
    restart(task.getRestartPolicyBuilder());
    UpdatePolicy defaultPolicy = ServiceSpecs.updatePolicy(ServiceSpec.getDefaultInstance());
    if (!spec.hasUpdateConfig()) spec.setUpdateConfig(SwarmSpecWriter.update(defaultPolicy));
    if (!spec.hasRollbackConfig())
      spec.setRollbackConfig(
          SwarmSpecWriter.update(defaultPolicy).setOrder(spec.getUpdateConfig().getOrder()));
    for (var config : List.of(spec.getUpdateConfigBuilder(), spec.getRollbackConfigBuilder())) {
      if (config.getMonitor() == 0)
        config.setMonitor(ProtoTimes.duration(defaultPolicy.getMonitor()).toNanos());
    }
    endpoint(spec.getEndpointSpecBuilder());
    return spec.build();
  }

  /**
   * Removes the update and rollback policies that a client only read with "insertDefaults" and sent
   * back. If they counted as the user's own, their order would govern how tasks move.
   */
  public static SwarmService withoutEchoedDefaults(SwarmService sent, SwarmService current) {
    SwarmService withAllDefaults = withDefaults(current);
    if (!sent.getUpdateConfig().equals(withAllDefaults.getUpdateConfig())
        || !sent.getRollbackConfig().equals(withAllDefaults.getRollbackConfig())) return sent;
    SwarmService.Builder spec = sent.toBuilder();
    if (!current.hasUpdateConfig()) spec.clearUpdateConfig();
    if (!current.hasRollbackConfig()) spec.clearRollbackConfig();
    return spec.build();
  }

  private static void container(
      SwarmContainer.Builder container, SwarmReferenceResolver references) {
    if (container.getIsolation().isEmpty()) container.setIsolation("default");
    for (SwarmMount.Builder mount : container.getMountsBuilderList()) {
      if (mount.getType().isEmpty()) mount.setType("bind");
    }
    for (var secret : container.getSecretsBuilderList()) {
      String name = references.file(FILE_KIND_SECRET, secret.getSecretId(), secret.getSecretName());
      secret.setSecretName(name).setSecretId(DockerIds.ofFile(FILE_KIND_SECRET, name));
    }
    for (var config : container.getConfigsBuilderList()) {
      String name = references.file(FILE_KIND_CONFIG, config.getConfigId(), config.getConfigName());
      config.setConfigName(name).setConfigId(DockerIds.ofFile(FILE_KIND_CONFIG, name));
    }
  }

  private static void restart(SwarmTask.Restart.Builder policy) {
    if (policy.getCondition().isEmpty()) policy.setCondition("any");
    if (!policy.hasMaxAttempts()) policy.setMaxAttempts(0);
  }

  private static void mode(SwarmService.Mode.Builder mode) {
    int given = mode.getAllFields().size();
    if (given > 1) throw ApiException.invalid("Mode: must specify only one service mode");
    if ((given == 0 || mode.hasReplicated()) && !mode.getReplicated().hasReplicas())
      mode.getReplicatedBuilder().setReplicas(1);
    if (!mode.hasReplicatedJob()) return;
    var job = mode.getReplicatedJobBuilder();
    if (!job.hasMaxConcurrent()) job.setMaxConcurrent(1);
    if (!job.hasTotalCompletions()) job.setTotalCompletions(job.getMaxConcurrent());
  }

  private static void update(SwarmService.Update.Builder config) {
    if (!config.hasParallelism()) config.setParallelism(0);
    if (!config.hasMaxFailureRatio()) config.setMaxFailureRatio(0);
    if (config.getFailureAction().isEmpty()) config.setFailureAction("pause");
    if (config.getOrder().isEmpty()) config.setOrder("stop-first");
  }

  private static void endpoint(SwarmService.Endpoint.Builder endpoint) {
    if (endpoint.getMode().isEmpty()) endpoint.setMode("vip");
    for (var port : endpoint.getPortsBuilderList()) {
      if (port.getProtocol().isEmpty()) port.setProtocol("tcp");
      if (port.getPublishMode().isEmpty()) port.setPublishMode("ingress");
    }
  }
}
