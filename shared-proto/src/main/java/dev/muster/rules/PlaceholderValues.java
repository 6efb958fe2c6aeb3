package dev.muster.rules;

import dev.muster.protocol.v1.Template;
import java.util.HashMap;
import java.util.Map;

/**
 * Derives one task's placeholder values from its assignment, so that the gateway and the agent
 * expand placeholders in the same way.
 */
public final class PlaceholderValues {
  private PlaceholderValues() {}

  public static PlaceholderExpander.Values of(
      Template template, int slot, String taskId, String nodeId) {
    Map<String, String> labels = new HashMap<>(template.getServiceLabelsMap());
    if (!template.getStack().isEmpty()) labels.put(MusterLabels.STACK, template.getStack());
    String[] platform = (template.getNodePlatform() + "/").split("/", -1);
    return new PlaceholderExpander.Values(
        template.getServiceId(),
        template.getService(),
        labels,
        taskId,
        ObjectNames.task(template.getService(), slot, taskId),
        template.getGlobal() ? nodeId : Integer.toString(slot),
        nodeId,
        template.getNodeName(),
        platform[0],
        CpuArchitectures.kernelName(platform[1]));
  }
}
