package dev.muster.agent;

import static java.util.Objects.requireNonNull;

import dev.muster.agent.docker.DockerEngine;
import dev.muster.agent.docker.EngineConnection;
import dev.muster.agent.docker.GatewayApiSocket;
import dev.muster.agent.docker.UnnamedVolumeNamer;
import dev.muster.agent.images.ImageManager;
import dev.muster.agent.images.ImageTransfers;
import dev.muster.agent.images.PulledImageList;
import dev.muster.agent.images.ShippedImageStore;
import dev.muster.agent.ingress.IngressProxy;
import dev.muster.agent.network.DataPlaneController;
import dev.muster.agent.network.LinuxKernelNetwork;
import dev.muster.agent.network.WireGuardHost;
import dev.muster.agent.network.plan.WireGuardLink;
import dev.muster.agent.session.GatewayConnector;
import dev.muster.agent.session.NodeRoleUpdate;
import dev.muster.agent.session.SessionSupervisor;
import dev.muster.agent.tasks.AgentMetrics;
import dev.muster.agent.tasks.ContainerAttacher;
import dev.muster.agent.tasks.JournalFile;
import dev.muster.agent.tasks.LogArchive;
import dev.muster.agent.tasks.NodeDrivers;
import dev.muster.agent.tasks.NodeWorkloadManager;
import dev.muster.agent.tasks.TaskSecretAndConfigFiles;
import dev.muster.agent.volumes.VolumeTransfers;
import dev.muster.protocol.v1.JournalRecord;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.KeyFolder;
import io.micrometer.core.instrument.Gauge;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One node's agent: wires the engine, the workload and the gateway session together. Containers
 * keep running when the agent stops, and it adopts them when it starts again.
 */
public final class Agent extends VerticleBase {
  private final AgentConfig config;
  private final CertificateIdentity identity;
  private final GatewayApiSocket apiSocket;
  private final AgentMetrics metrics;
  private final Consumer<NodeRoleUpdate> onRoleUpdate;
  private final @Nullable Function<Context, NodeDrivers> driversOverride;
  private final Promise<Void> connected = Promise.promise();
  private final Promise<Void> removed = Promise.promise();
  private @Nullable EngineConnection docker;
  private volatile @Nullable NodeWorkloadManager workload;
  private volatile @Nullable SessionSupervisor sessions;

  /**
   * The listener gets each change to the node's role or the managers, on the agent's event loop.
   */
  public Agent(AgentConfig config, AgentMetrics metrics, Consumer<NodeRoleUpdate> onRoleUpdate) {
    this(config, metrics, onRoleUpdate, null);
  }

  /** Lets tests supply their own drivers in place of the configured Docker engine. */
  Agent(
      AgentConfig config,
      AgentMetrics metrics,
      Consumer<NodeRoleUpdate> onRoleUpdate,
      @Nullable Function<Context, NodeDrivers> drivers) {
    this.onRoleUpdate = onRoleUpdate;
    this.config = config;
    this.identity = config.credentials().identity();
    this.apiSocket = new GatewayApiSocket(config.apiFolder());
    this.metrics = metrics;
    this.driversOverride = drivers;
  }

  /**
   * Completes once the first assignments have arrived and the gateway knows whether the node's
   * engine is up.
   */
  public Future<Void> connected() {
    return connected.future();
  }

  /** Whether the agent has a session with a gateway. Thread-safe. */
  public boolean isConnected() {
    return sessions != null && sessions.isConnected();
  }

  /** Thread-safe. */
  public boolean isEngineUp() {
    return workload != null && workload.isEngineUp();
  }

  /** Points the agent at these gateways, as in "192.0.2.10:7377". Thread-safe. */
  public void setGateways(List<String> addresses) {
    context.runOnContext(turn -> requireNonNull(sessions).setGateways(addresses));
  }

  /**
   * Gives the body of a call that creates a container its addresses on the cluster's networks.
   * Thread-safe.
   */
  public Future<JsonObject> attach(JsonObject request) {
    return withAttacher((attacher, gateway) -> attacher.attach(request, gateway::leaseAttachments));
  }

  /** The same for a call that connects the inspected container to a network. */
  public Future<JsonObject> connect(String network, JsonObject container, JsonObject request) {
    return withAttacher(
        (attacher, gateway) ->
            attacher.connect(network, container, request, gateway::leaseAttachments));
  }

  /** Checks a call that disconnects the inspected container from a network. Thread-safe. */
  public Future<JsonObject> disconnect(String network, JsonObject container, JsonObject request) {
    return withAttacher((attacher, gateway) -> attacher.disconnect(network, container, request));
  }

  /** The engine's name for a network, which may differ from the cluster's. Thread-safe. */
  public String engineNetworkName(String network) {
    NodeWorkloadManager node = workload;
    return node == null ? network : node.attacher().engineName(network);
  }

  private Future<JsonObject> withAttacher(
      BiFunction<ContainerAttacher, SessionSupervisor, Future<JsonObject>> call) {
    NodeWorkloadManager node = workload;
    SessionSupervisor gateway = sessions;
    if (node == null || gateway == null) return Future.failedFuture("the agent is starting");
    Promise<Void> onEventLoop = Promise.promise();
    Future<JsonObject> edited =
        onEventLoop.future().compose(now -> call.apply(node.attacher(), gateway));
    context.runOnContext(turn -> onEventLoop.complete());
    return edited;
  }

  /** Completes once the node has been removed from the cluster and has finished cleaning up. */
  public Future<Void> removed() {
    return removed.future();
  }

  /** Starts even if the gateway or the engine is down. Only bad files or settings make it fail. */
  @Override
  public Future<?> start() {
    record Loaded(JournalRecord journal, NodeDrivers drivers, LogArchive logs) {}
    var file = new JournalFile(config.folder());
    Callable<Loaded> load =
        () -> {
          JournalRecord journal = file.read(identity.cluster());
          var drivers = driversOverride == null ? dockerDrivers() : driversOverride.apply(context);
          return new Loaded(journal, drivers, LogArchive.open(context, config.folder()));
        };
    return context
        .executeBlocking(load)
        .map(loaded -> startWorkload(loaded.drivers(), file, loaded.journal(), loaded.logs()))
        .onFailure(connected::tryFail);
  }

  @Override
  public Future<?> stop() {
    if (sessions != null) sessions.close();
    connected.tryFail("the agent has stopped");
    Future<Void> closed = workload == null ? Future.succeededFuture() : workload.close();
    return closed.andThen(
        done -> {
          if (docker != null) docker.close();
        });
  }

  private NodeWorkloadManager startWorkload(
      NodeDrivers drivers, JournalFile file, JournalRecord saved, LogArchive logs) {
    workload = new NodeWorkloadManager(context, identity, drivers, file, saved, logs, metrics);
    var connector =
        new GatewayConnector(vertx, config.credentials(), config.tlsFolder(), config.gateways());
    workload.removed().onComplete(removed);
    sessions =
        new SessionSupervisor(
            vertx, connector, config.nodeName(), workload, this::handleRoleUpdate);
    Gauge.builder("muster.agent.connected", () -> isConnected() ? 1 : 0)
        .description("Whether this agent has a session with a gateway")
        .register(metrics.registry());
    Gauge.builder("muster.agent.engine.up", () -> isEngineUp() ? 1 : 0)
        .description("Whether this agent's engine answers")
        .register(metrics.registry());
    sessions.open().onSuccess(connected::tryComplete);
    return workload;
  }

  private void handleRoleUpdate(NodeRoleUpdate update) {
    apiSocket.setManager(update.nodeRole().getManager());
    onRoleUpdate.accept(update);
  }

  private NodeDrivers dockerDrivers() throws IOException {
    PulledImageList pulled = PulledImageList.read(config.folder());
    var transfers = new ImageTransfers(context, ShippedImageStore.open(config.folder()));
    EngineConnection connection = EngineConnection.to(config.dockerHost());
    docker = connection;
    var kernel = new LinuxKernelNetwork(identity.cluster(), config.address());
    String unsupportedReason = kernel.unsupportedReason();
    var wireGuard =
        new WireGuardHost(
            WireGuardLink.of(identity.cluster(), identity.name()),
            config.folder(),
            new KeyFolder(config.tlsFolder()),
            unsupportedReason);
    var engine =
        new DockerEngine(
            context,
            connection,
            identity.cluster(),
            identity.name(),
            apiSocket,
            UnnamedVolumeNamer.read(config.folder()),
            config.folder(),
            kernel::labelBridge);
    return new NodeDrivers(
        config.address(),
        engine,
        onTaskChanged ->
            ImageManager.create(
                context,
                connection,
                pulled,
                transfers,
                config.pullBudget(),
                config.pullStallTimeout(),
                config.credentialHelpers(),
                metrics.registry(),
                onTaskChanged),
        transfers,
        new VolumeTransfers(context, engine.volumeAdmin(), identity.cluster())::serve,
        (onChange, onTaskDrained) -> new IngressProxy(context, onChange, onTaskDrained),
        new DataPlaneController.KernelConfig(
            kernel, wireGuard, unsupportedReason, config.kernelIngress(), config.folder()),
        new TaskSecretAndConfigFiles(config.folder(), identity.name()));
  }
}
