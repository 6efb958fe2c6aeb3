package dev.muster.agent.tasks;

import dev.muster.agent.engine.Engine;
import dev.muster.agent.engine.EngineWatch;
import dev.muster.agent.images.Images;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.mesh.Router;
import io.micrometer.core.instrument.Counter;
import io.vertx.core.Context;
import io.vertx.core.Vertx;

/** What all of a node's tasks share. */
record Surroundings(
    Context context,
    Engine engine,
    EngineWatch watch,
    Images images,
    Ingress ingress,
    Router router,
    Networks networks,
    TaskFiles files,
    Journal journal,
    LogArchive logs,
    Counter restarts) {
  Vertx vertx() {
    return context.owner();
  }
}
