package dev.muster.agent.tasks;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.images.ImageManager;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.network.DataPlaneController;
import java.util.function.Consumer;

/**
 * The parts of a node that tasks act on. Images and ingress are made with the callbacks that they
 * need.
 */
public record NodeDrivers(
    String address,
    ContainerEngine engine,
    ImagesSource images,
    IngressSource ingress,
    DataPlaneController.Means kernel,
    TaskFiles files) {
  /** Makes the node's images. */
  public interface ImagesSource {
    ImageManager open(Consumer<String> onTaskChanged);
  }

  /** Makes the node's ingress. */
  public interface IngressSource {
    Ingress open(Runnable onChange, Consumer<String> onTaskDrained);
  }
}
