package dev.muster.agent.engine;

import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ResourceNames;
import dev.muster.rules.TemplateExpander;
import dev.muster.rules.TemplateVariables;
import java.nio.file.Path;
import java.util.List;

/**
 * What a task's containers are made from.
 *
 * @param networks the cluster's own that it attaches to
 * @param files where the host has its secrets and configs, in the template's order
 */
public record ContainerPlan(
    TaskAssignment task, Template template, List<NetworkAssignment> networks, List<Path> files) {
  /** The name of the task, and of each of its containers in turn. */
  public String name() {
    return ResourceNames.task(template.getService(), task.getSlot(), task.getId());
  }

  /** With Swarm's templates filled in. Throws an {@link EngineException} if they cannot be. */
  public ContainerPlan expanded(String nodeId) {
    try {
      TaskTemplate filled =
          TemplateExpander.expand(
              template.getTask(),
              TemplateVariables.of(template, task.getSlot(), task.getId(), nodeId));
      return with(filled);
    } catch (IllegalArgumentException fault) {
      throw new EngineException(EngineError.Kind.REFUSED, String.valueOf(fault.getMessage()));
    }
  }

  public ContainerPlan with(TaskTemplate changed) {
    return new ContainerPlan(task, template.toBuilder().setTask(changed).build(), networks, files);
  }
}
