package dev.muster.agent.tasks;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.images.ImageManager;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.network.DataPlaneController;
import java.util.function.Consumer;

/**
 * The parts of a host that tasks act on, which tests can replace. The image manager and the ingress
 * come as factories, because they need callbacks into the workload.
 */
public record NodeDrivers(
    String address,
    ContainerEngine engine,
    ImageManagerFactory images,
    IngressFactory ingress,
    DataPlaneController.KernelConfig kernel,
    TaskFiles files) {
  /** Creates the node's image manager. */
  public interface ImageManagerFactory {
    ImageManager open(Consumer<String> onTaskChanged);
  }

  /** Creates the node's ingress. */
  public interface IngressFactory {
    Ingress open(Runnable onChange, Consumer<String> onTaskDrained);
  }
}
