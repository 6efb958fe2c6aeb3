package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;
import static java.util.Objects.requireNonNullElse;

import dev.muster.agent.tasks.AgentMetrics;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.monitoring.MonitoringServer;
import dev.muster.cli.monitoring.ProcessHealthChecks;
import dev.muster.cli.monitoring.ProcessMetrics;
import dev.muster.gateway.Gateway;
import dev.muster.state.ClusterStateAccess;
import dev.muster.state.ControllerRunner;
import dev.muster.state.RemoteStateClient;
import dev.muster.state.StateEndpoint;
import dev.muster.trust.CredentialSource;
import dev.muster.trust.RenewableCredentials;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Deployable;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.Security;
import java.time.Duration;
import java.util.Deque;
import java.util.Locale;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the services in one process share: Vert.x, metrics, health checks and graceful shutdown. */
final class ServerProcess {
  private static final Logger LOG = LoggerFactory.getLogger(ServerProcess.class);
  // Safe to cut short: all state is on disk, and a graceful shutdown only speeds up failover.
  private static final Duration SHUTDOWN_TIMEOUT = Duration.ofSeconds(10);
  // Longer than any pause on a busy host, and shorter than the usual timeout of a health probe.
  private static final Duration LIVENESS_TIMEOUT = Duration.ofSeconds(8);
  // Enough for each service to have its own loop, so that a busy service delays no heartbeats.
  private static final int EVENT_LOOPS = 8;

  // Kept small, because Vert.x creates all worker threads even when idle, and never stops them.
  private static final int WORKERS = 8;
  private static final Duration CREDENTIALS_POLL_INTERVAL = Duration.ofMillis(500);

  private final Vertx vertx;
  private final ProcessHealthChecks health;
  private final ProcessMetrics metrics;
  private final MonitoringServer monitoringServer;
  private final MeterRegistry registry;
  private final Deque<Supplier<Future<?>>> shutdownSteps = new ConcurrentLinkedDeque<>();
  private final Promise<Void> fatalError = Promise.promise();
  private volatile boolean closed;
  private volatile boolean ready;
  private @Nullable InetSocketAddress monitoringAddress;

  ServerProcess() {
    // Netty's key stores are in memory only. As PKCS12, each would have a key derived for it.
    Security.setProperty("keystore.type", "jks");
    vertx =
        Vertx.vertx(
            new VertxOptions()
                .setEventLoopPoolSize(EVENT_LOOPS)
                .setWorkerPoolSize(WORKERS)
                .setFileSystemOptions(new FileSystemOptions().setClassPathResolvingEnabled(false)));
    health = new ProcessHealthChecks(LIVENESS_TIMEOUT);
    metrics = new ProcessMetrics(vertx, health);
    monitoringServer = new MonitoringServer(health, metrics);
    registry = metrics.registry();
    health.readyWhen("start", () -> ready);
  }

  private ServerProcess(ServerProcess parent) {
    vertx = parent.vertx;
    health = parent.health;
    metrics = parent.metrics;
    monitoringServer = parent.monitoringServer;
    registry = new CompositeMeterRegistry().add(parent.registry);
    onShutdown(() -> vertx.executeBlocking(Executors.callable(registry::clear), false));
  }

  /**
   * Returns a scope for services that can stop while the process keeps running. Closing the scope
   * also removes their metrics and liveness checks, and disables their readiness conditions.
   */
  ServerProcess newScope() {
    return new ServerProcess(this);
  }

  Vertx vertx() {
    return vertx;
  }

  MeterRegistry metrics() {
    return registry;
  }

  /** Adds a condition that /readyz names while it is false. Any thread may evaluate it. */
  void readyWhen(String name, BooleanSupplier condition) {
    health.readyWhen(name, () -> closed || condition.getAsBoolean());
  }

  /**
   * Adds the whole cluster to this process's metrics and Prometheus discovery.
   *
   * @param leads whether this gateway is the leader, which alone reports the cluster's metrics
   */
  void exposeClusterMetrics(Gateway gateway, BooleanSupplier leads, boolean withAgent) {
    beforeScrape(() -> gateway.monitor().refresh(!closed && leads.getAsBoolean()));
    runOnShutdown(monitoringServer::disableDiscovery);
    monitoringServer.enableDiscovery(gateway.monitor(), withAgent);
  }

  /** Runs the hook before each scrape, until this scope closes. */
  void beforeScrape(Supplier<Future<?>> hook) {
    metrics.beforeScrape(hook);
    runOnShutdown(() -> metrics.removeBeforeScrape(hook));
  }

  /** Returns the metrics for this process's agent, with the address to scrape them at, if any. */
  AgentMetrics agentMetrics(String nodeAddress) {
    String scrapeAddress = "";
    if (monitoringAddress != null) {
      String host = monitoringAddress.getHostString();
      if (!HostAddresses.localAddressFor(host).equals(host)) host = nodeAddress;
      if (!HostAddresses.isLoopback(host))
        scrapeAddress = HostAddresses.url(host, monitoringAddress.getPort()).getAuthority();
    }
    return new AgentMetrics(metrics.registry(), scrapeAddress, metrics::scrape);
  }

  void startMonitoringServer(String address, int port) {
    monitoringAddress = InetSocketAddress.createUnresolved(address, port);
    await(
        "cannot serve metrics on " + address + ":" + port + " (--metrics-port)",
        monitoringServer.listen(vertx, address, port));
  }

  /**
   * Deploys a scheduler or reaper. Active or on standby, it counts as ready while it can reach the
   * shared state. The future completes once there is a leader.
   */
  Future<?> deployController(ControllerRunner<?> controller) {
    Future<String> started =
        vertx.deployVerticle(new LivenessChecked(controller.role(), controller, health));
    onShutdown(
        () -> started.succeeded() ? vertx.undeploy(started.result()) : Future.succeededFuture());
    readyWhen(controller.role() + "'s state", controller::isConnected);
    Gauge.builder("muster.controller.active", () -> controller.isActive() ? 1 : 0)
        .description("Whether this scheduler or reaper acts, rather than stands by")
        .tag("role", controller.role())
        .register(metrics());
    return started;
  }

  void deploy(String failure, Deployable service) {
    String name = service.getClass().getSimpleName().toLowerCase(Locale.ROOT);
    String id = await(failure, vertx.deployVerticle(new LivenessChecked(name, service, health)));
    onShutdown(() -> vertx.undeploy(id));
  }

  /** Connects to the state in the gateway's process, waiting for that process to start. */
  ClusterStateAccess connectToState(ServerHome home) throws IOException, InterruptedException {
    StateEndpoint address = home.awaitState();
    RemoteStateClient state =
        await(
            "cannot reach the cluster's state",
            RemoteStateClient.connect(vertx, followManagerCredentials(home), address));
    onShutdown(state::close);
    return state;
  }

  /** The gateway's process replaces these files during a rotation of the authority. */
  private CredentialSource followManagerCredentials(ServerHome home) throws IOException {
    var credentials = new RenewableCredentials(home.credentials("manager"));
    long timer =
        vertx.setPeriodic(
            CREDENTIALS_POLL_INTERVAL.toMillis(),
            fired ->
                vertx
                    .executeBlocking(() -> home.credentials("manager"))
                    .onSuccess(credentials::replace)
                    .onFailure(e -> LOG.debug("The manager's certificate cannot be read", e)));
    runOnShutdown(() -> vertx.cancelTimer(timer));
    return credentials;
  }

  /** Registers a shutdown step. Steps run in reverse order of registration. */
  void onShutdown(Supplier<Future<?>> step) {
    shutdownSteps.push(step);
  }

  void runOnShutdown(Runnable step) {
    onShutdown(
        () -> {
          step.run();
          return Future.succeededFuture();
        });
  }

  /** Ends the process if the future fails. For errors that only a restart can fix. */
  void exitOnFailure(Future<?> failure) {
    failure.onFailure(fatalError::tryFail);
  }

  /** Blocks until a failure passed to {@link #exitOnFailure} occurs, and throws it. */
  void awaitFatalError() {
    await("cannot go on", fatalError.future());
  }

  ExitCode exitCode() {
    if (!fatalError.future().failed()) return ExitCode.DONE;
    return fatalError.future().cause() instanceof CommandException failure
        ? failure.code()
        : ExitCode.FAILED;
  }

  void ready() {
    ready = true;
  }

  Future<?> close() {
    ready = false;
    closed = true;
    Future<?> ended = Future.succeededFuture();
    for (Supplier<Future<?>> step : shutdownSteps) ended = ended.transform(earlier -> step.get());
    return ended;
  }

  /** Runs the shutdown steps, and blocks until they finish or time out. */
  void shutDown() {
    try {
      close().await(SHUTDOWN_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException | RuntimeException e) {
      LOG.warn("The services did not end in order: {}", e.toString());
    }
  }

  /** Blocks for the result, and turns a failure into a {@link CommandException}. */
  static <T> T await(String failure, Future<T> result) {
    try {
      return result.toCompletionStage().toCompletableFuture().join();
    } catch (CompletionException e) {
      Throwable cause = requireNonNullElse(e.getCause(), e);
      LOG.debug(failure, cause);
      throw failure(failure + ": " + requireNonNullElse(cause.getMessage(), cause.toString()));
    }
  }

  /** Wraps a service, to add its event loop to the process's liveness check. */
  private record LivenessChecked(String name, Deployable service, ProcessHealthChecks health)
      implements Deployable {
    @Override
    public Future<?> deploy(Context context) throws Exception {
      return service.deploy(context).onSuccess(started -> health.addLivenessCheck(name, context));
    }

    @Override
    public Future<?> undeploy(Context context) throws Exception {
      health.removeLivenessCheck(name, context);
      return service.undeploy(context);
    }
  }
}
