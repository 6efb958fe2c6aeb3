package dev.muster.agent.docker;

import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.MusterLabels;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The labels that a node puts on its containers and networks, to tell its cluster's from others.
 */
record OwnershipLabels(String clusterId, String nodeId) {
  static final String TASK = "muster.task";
  static final String ATTEMPT = "muster.attempt";

  /** The slot's unnamed volumes, as a JSON object of names by path. */
  static final String VOLUMES = "muster.volumes";

  static final String SERVICE_ID = "com.docker.swarm.service.id";
  static final String TASK_NAME = "com.docker.swarm.task.name";
  static final String FIXED_SETTINGS = "muster.shape";
  static final String STACK = MusterLabels.STACK;

  /** Muster's labels are added last, so that a user's labels cannot override them. */
  Map<String, String> ofContainer(
      ContainerCreateSpec plan, int attempt, Map<String, String> volumes) {
    Template template = plan.template();
    Map<String, String> labels = new TreeMap<>(template.getTask().getLabelsMap());
    if (!template.getStack().isEmpty()) labels.put(STACK, template.getStack());
    labels.put("com.docker.swarm.node.id", nodeId);
    labels.put(SERVICE_ID, template.getServiceId());
    labels.put("com.docker.swarm.service.name", template.getService());
    labels.put("com.docker.swarm.task", "");
    labels.put("com.docker.swarm.task.id", plan.task().getId());
    labels.put(TASK_NAME, plan.name());
    labels.put(MusterLabels.CLUSTER, clusterId);
    labels.put(TASK, plan.task().getId());
    labels.put(ATTEMPT, Integer.toString(attempt));
    labels.put(VOLUMES, new JsonObject(new TreeMap<>(volumes)).encode());
    return labels;
  }

  Map<String, String> ofNetwork(NetworkAssignment network) {
    Map<String, String> labels = new TreeMap<>(network.getSpec().getLabelsMap());
    if (!network.getStack().isEmpty()) labels.put(STACK, network.getStack());
    labels.put(FIXED_SETTINGS, fixedSettings(network));
    labels.put(MusterLabels.CLUSTER, clusterId);
    return labels;
  }

  /** The settings that the engine cannot change on an existing network, as a label value. */
  static String fixedSettings(NetworkAssignment network) {
    return String.join(
        ",",
        Integer.toString(network.getVni()),
        network.getGateway(),
        network.getGateway().isEmpty() ? network.getSpec().getSubnet() : network.getSubnet(),
        Boolean.toString(network.getSpec().getInternal()));
  }

  /** The engine's label filter that matches this cluster. */
  String filter() {
    return MusterLabels.CLUSTER + "=" + clusterId;
  }

  boolean belongsToCluster(@Nullable Map<String, ?> labels) {
    return labels != null && clusterId.equals(labels.get(MusterLabels.CLUSTER));
  }
}
