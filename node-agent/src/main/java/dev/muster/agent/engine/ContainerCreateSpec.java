package dev.muster.agent.engine;

import static dev.muster.agent.engine.EngineException.refused;

import dev.muster.api.v1.TaskTemplate;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.PlaceholderExpander;
import dev.muster.rules.PlaceholderValues;
import java.nio.file.Path;
import java.util.List;

/**
 * Everything that is needed to create a task's containers.
 *
 * @param networks the networks that the task attaches to and that the cluster manages
 * @param files the host paths of the task's secrets and configs, in the template's order
 */
public record ContainerCreateSpec(
    TaskAssignment task, Template template, List<NetworkAssignment> networks, List<Path> files) {
  /** The task's name, which each of its containers also gets. */
  public String name() {
    return ObjectNames.task(template.getService(), task.getSlot(), task.getId());
  }

  /** Fills in Swarm's placeholders, or throws an {@link EngineException} if one is invalid. */
  public ContainerCreateSpec expandPlaceholders(String nodeId) {
    try {
      TaskTemplate filled =
          PlaceholderExpander.expand(
              template.getTask(),
              PlaceholderValues.of(template, task.getSlot(), task.getId(), nodeId));
      return withTaskTemplate(filled);
    } catch (IllegalArgumentException error) {
      throw refused(String.valueOf(error.getMessage()));
    }
  }

  /** Adds the mounts of the unnamed volumes that the task takes from others. */
  public ContainerCreateSpec withPartnersVolumes() {
    return withTaskTemplate(
        template.getTask().toBuilder().addAllMounts(task.getBindings().getVolumesList()).build());
  }

  public ContainerCreateSpec withTaskTemplate(TaskTemplate changed) {
    return new ContainerCreateSpec(
        task, template.toBuilder().setTask(changed).build(), networks, files);
  }
}
