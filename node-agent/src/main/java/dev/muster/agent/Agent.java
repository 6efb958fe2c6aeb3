package dev.muster.agent;

import dev.muster.agent.docker.ApiSocket;
import dev.muster.agent.docker.DockerConnection;
import dev.muster.agent.docker.DockerEngine;
import dev.muster.agent.docker.UnnamedVolumes;
import dev.muster.agent.images.Images;
import dev.muster.agent.images.PulledImages;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.mesh.LinuxKernel;
import dev.muster.agent.mesh.Router;
import dev.muster.agent.session.Appointment;
import dev.muster.agent.session.GatewayLink;
import dev.muster.agent.session.Uplink;
import dev.muster.agent.tasks.Exposure;
import dev.muster.agent.tasks.Host;
import dev.muster.agent.tasks.JournalFile;
import dev.muster.agent.tasks.LogArchive;
import dev.muster.agent.tasks.TaskFiles;
import dev.muster.agent.tasks.Workload;
import dev.muster.protocol.v1.JournalRecord;
import dev.muster.trust.Identity;
import io.micrometer.core.instrument.Gauge;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.io.IOException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One node's agent. Its containers carry on when it stops, and it adopts them when it starts. */
public final class Agent extends VerticleBase {
  private final AgentConfig config;
  private final ApiSocket apiSocket;
  private final Exposure metrics;
  private final Consumer<Appointment> onAppointment;
  private final @Nullable Function<Context, Host> givenHost;
  private final Promise<Void> connected = Promise.promise();
  private final Promise<Void> dismissed = Promise.promise();
  private @Nullable DockerConnection docker;
  private volatile @Nullable Workload workload;
  private volatile @Nullable Uplink uplink;

  /** The listener hears of each change among the managers, on the agent's event loop. */
  public Agent(AgentConfig config, Exposure metrics, Consumer<Appointment> onAppointment) {
    this(config, metrics, onAppointment, null);
  }

  /** With another host than the Docker engine of the configuration. */
  Agent(
      AgentConfig config,
      Exposure metrics,
      Consumer<Appointment> onAppointment,
      @Nullable Function<Context, Host> host) {
    this.onAppointment = onAppointment;
    this.config = config;
    this.apiSocket = new ApiSocket(config.apiFolder());
    this.metrics = metrics;
    this.givenHost = host;
  }

  /**
   * Completes once the first assignments are here, and the gateway has heard whether the engine
   * answers.
   */
  public Future<Void> connected() {
    return connected.future();
  }

  /** Whether it has a session with a gateway. Any thread may ask. */
  public boolean inTouch() {
    return uplink != null && uplink.inTouch();
  }

  /** Any thread may ask. */
  public boolean engineAnswers() {
    return workload != null && workload.engineAnswers();
  }

  /** Completes once its node was removed from the cluster, and holds nothing of it any more. */
  public Future<Void> dismissed() {
    return dismissed.future();
  }

  /** Needs neither the gateway nor the engine, and fails only for its files or its settings. */
  @Override
  public Future<?> start() {
    Identity identity = config.credentials().identity();
    var file = new JournalFile(config.folder());
    return context
        .executeBlocking(() -> file.read(identity.cluster()))
        .compose(
            kept ->
                context
                    .executeBlocking(
                        () -> givenHost == null ? dockerHost(identity) : givenHost.apply(context))
                    .compose(
                        host ->
                            context
                                .executeBlocking(() -> LogArchive.open(context, config.folder()))
                                .map(logs -> begin(identity, host, file, kept, logs))))
        .onFailure(connected::tryFail);
  }

  @Override
  public Future<?> stop() {
    if (uplink != null) uplink.close();
    connected.tryFail("the agent has stopped");
    Future<Void> closed = workload == null ? Future.succeededFuture() : workload.close();
    return closed.andThen(
        done -> {
          if (docker != null) docker.close();
        });
  }

  private Workload begin(
      Identity identity, Host host, JournalFile file, JournalRecord kept, LogArchive logs) {
    workload = new Workload(context, identity, host, file, kept, logs, metrics);
    var link = new GatewayLink(vertx, config.credentials(), config.tlsFolder(), config.gateways());
    workload.dismissed().onComplete(dismissed);
    uplink = new Uplink(vertx, link, config.nodeName(), workload, host.engine());
    Gauge.builder("muster.agent.connected", () -> inTouch() ? 1 : 0)
        .description("Whether this agent has a session with a gateway")
        .register(metrics.registry());
    Gauge.builder("muster.agent.engine.up", () -> engineAnswers() ? 1 : 0)
        .description("Whether this agent's engine answers")
        .register(metrics.registry());
    uplink.open(this::appointed).onSuccess(connected::tryComplete);
    return workload;
  }

  private void appointed(Appointment given) {
    apiSocket.expect(given.office().getManager());
    onAppointment.accept(given);
  }

  private Host dockerHost(Identity identity) throws IOException {
    PulledImages pulled = PulledImages.read(config.folder());
    DockerConnection connection = DockerConnection.to(config.dockerHost());
    docker = connection;
    var kernel = new LinuxKernel(identity.cluster(), config.address());
    return new Host(
        config.address(),
        new DockerEngine(
            context,
            connection,
            identity.cluster(),
            identity.name(),
            apiSocket,
            UnnamedVolumes.read(config.folder()),
            kernel::claim),
        onTaskChanged ->
            Images.create(
                context,
                connection,
                pulled,
                config.pullBudget(),
                config.pullStallTimeout(),
                metrics.registry(),
                onTaskChanged),
        (onChange, onTaskDrained) -> Ingress.create(context, onChange, onTaskDrained),
        new Router.Means(kernel, kernel.obstacle(), config.kernelIngress(), config.folder()),
        new TaskFiles(config.folder(), identity.name()));
  }
}
