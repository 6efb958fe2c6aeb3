package dev.muster.agent.tasks;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.images.ImageManager;
import dev.muster.agent.images.ImageTransfers;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.network.DataPlaneController;
import dev.muster.streams.TransferStream;
import io.vertx.core.Future;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * The parts of a host that tasks act on, which tests can replace. The image manager and the ingress
 * come as factories, because they need callbacks into the workload.
 *
 * @param images takes the callback for a task whose image has changed state
 * @param ingress takes the callbacks for a change of listeners, and for a task that has drained
 */
public record NodeDrivers(
    String address,
    ContainerEngine engine,
    Function<Consumer<String>, ImageManager> images,
    ImageTransfers imageTransfers,
    Function<TransferStream, Future<Void>> volumeTransfers,
    BiFunction<Runnable, Consumer<String>, Ingress> ingress,
    DataPlaneController.KernelConfig kernel,
    TaskSecretAndConfigFiles files) {}
