package dev.muster.agent.tasks;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineMonitor;
import dev.muster.agent.images.ImageManager;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.network.DataPlaneController;
import dev.muster.protocol.v1.Template;
import io.vertx.core.Context;
import java.util.function.Consumer;

/** The collaborators that all of a node's task runners share. */
record TaskRunnerContext(
    Context context,
    ContainerEngine engine,
    EngineMonitor monitor,
    ImageManager images,
    Ingress ingress,
    DataPlaneController dataPlane,
    EngineNetworkReconciler networks,
    TaskSecretAndConfigFiles files,
    JournalWriter journal,
    LogArchive logs,
    Consumer<Template> onRestart) {}
