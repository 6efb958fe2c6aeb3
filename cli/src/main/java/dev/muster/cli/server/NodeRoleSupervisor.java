package dev.muster.cli.server;

import static dev.muster.api.v1.ManagerState.MANAGER_STATE_JOINING;
import static java.util.Objects.requireNonNull;

import dev.muster.agent.Agent;
import dev.muster.agent.session.ManagerJoinClient;
import dev.muster.agent.session.NodeRoleUpdate;
import dev.muster.agent.tasks.TaskProblemLogger;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.cli.logging.LoggingSetup;
import dev.muster.cli.server.BaseServerCommand.AdvertiseOption;
import dev.muster.protocol.v1.NodeRole;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.state.work.PeriodicWorker;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.time.SteadyClock;
import io.vertx.core.Future;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Mixin;

/**
 * Runs a node's agent and, while the node is a manager, its gateway, scheduler and reaper. It
 * starts and stops those three when the node is promoted or demoted.
 */
final class NodeRoleSupervisor {
  private static final Logger LOG = LoggerFactory.getLogger(NodeRoleSupervisor.class);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);

  // Gives a manager that demoted itself time to answer the client before its gateway stops.
  private static final Duration DEMOTION_DELAY = Duration.ofSeconds(1);
  private static final Duration PROMOTION_TIMEOUT = Duration.ofSeconds(45);

  /** The options of the gateway, scheduler, reaper and agent. */
  static final class Options {
    @Mixin final GatewayCommand.Options gateway = new GatewayCommand.Options();
    @Mixin final ReaperCommand.Options reaper = new ReaperCommand.Options();
    @Mixin final AgentCommand.Options agent = new AgentCommand.Options();
    @Mixin final AdvertiseOption advertise = new AdvertiseOption();
  }

  private record ManagerServices(ServerProcess scope, GatewayCommand.Options.Started started) {
    LedgerMembership membership() {
      return started.state().membership();
    }
  }

  private final ServerProcess server;
  private final ServerHome home;
  private final CommandEnvironment environment;
  private final Options options;
  private final PeriodicWorker roleWorker =
      new PeriodicWorker(
          "muster-role", "taking up this node's role", POLL_INTERVAL, due -> reconcileRole());
  private volatile @Nullable NodeRoleUpdate latestUpdate;
  private volatile @Nullable ManagerServices managerServices;
  private volatile @Nullable Agent runningAgent;
  private volatile boolean hasConnected;
  private volatile String promotionError = "";
  private @Nullable NodeRoleUpdate appliedUpdate;

  NodeRoleSupervisor(
      ServerProcess server, ServerHome home, CommandEnvironment environment, Options options) {
    this.server = server;
    this.home = home;
    this.environment = environment;
    this.options = options;
  }

  /** Blocks until the node runs in its role, and returns the text for the "ready:" line. */
  String start() throws IOException, InterruptedException {
    server.onShutdown(
        () -> managerServices == null ? Future.succeededFuture() : managerServices.scope().close());
    server.runOnShutdown(roleWorker::stop);
    List<Future<?>> controllers = resumeManagerServices();
    // Start the agent before waiting for a quorum, because it can restart containers without one.
    AgentCommand.Options.Started agent =
        options.agent.start(server, home, environment, options.advertise, this::onRoleUpdate);
    runningAgent = agent.agent();
    roleWorker.start();
    agent.awaitConnection();
    hasConnected = true;
    roleWorker.wake();
    awaitRole();
    ManagerServices current = managerServices;
    if (current != null && current.membership().voters().size() == 1)
      ServerProcess.await("cannot start", Future.all(controllers));
    return "node " + agent.name() + (current == null ? "" : ", API at " + current.started().url());
  }

  /** Starts the manager's services if the home is a manager's, and returns the controllers. */
  private List<Future<?>> resumeManagerServices() throws IOException {
    if (home.isWorker() || home.managerData().needsLedgerFromPeers()) return List.of();
    try {
      return startManagerServices(options.advertise.givenOrSaved(home));
    } catch (CommandException failure) {
      if (!new SupersededMarker(home).exists()) throw failure;
      LOG.warn("Not starting the ledger: {}", failure.getMessage());
      return List.of();
    }
  }

  /** Stops the services of a manager from before a restore. Its files stay. */
  private void stopSuperseded(ManagerServices old) throws InterruptedException {
    LOG.warn("Stopping the ledger: {}", new SupersededMarker(home).message());
    requireNonNull(runningAgent).setGateways(old.started().superseded().result().getGatewaysList());
    Thread.sleep(DEMOTION_DELAY.toMillis());
    managerServices = null;
    old.scope().shutDown();
  }

  private void onRoleUpdate(NodeRoleUpdate update) {
    latestUpdate = update;
    roleWorker.wake();
  }

  private void awaitRole() throws InterruptedException {
    Instant deadline = SteadyClock.now().plus(PROMOTION_TIMEOUT);
    while (!hasReachedRole()) {
      if (SteadyClock.now().isAfter(deadline) || !promotionError.isEmpty()) {
        // Keep running: the node's tasks need their agent, even if the promotion fails.
        LOG.error(
            "This node is to be a manager, and is none yet: {}",
            promotionError.isEmpty() ? "the leader cannot reach its ledger" : promotionError);
        return;
      }
      Thread.sleep(POLL_INTERVAL.toMillis() / 4);
    }
  }

  private boolean hasReachedRole() {
    NodeRoleUpdate update = latestUpdate;
    ManagerServices current = managerServices;
    if (update == null || !update.nodeRole().getManager()) return current == null || update == null;
    return current != null
        && findOwnRecord(update, current)
            .filter(own -> own.getState() != MANAGER_STATE_JOINING)
            .isPresent();
  }

  private void reconcileRole() throws InterruptedException {
    ManagerServices current = managerServices;
    // The leader already logs the task problems of all nodes, so its agent must not repeat them.
    LoggingSetup.setSilenced(
        TaskProblemLogger.class, current != null && current.membership().status().isLeader());
    if (current != null && current.started().superseded().succeeded()) stopSuperseded(current);
    NodeRoleUpdate update = latestUpdate;
    if (!hasConnected || update == null || update.equals(appliedUpdate)) return;
    try {
      reconcileRole(update);
      appliedUpdate = update;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void reconcileRole(NodeRoleUpdate update) throws IOException, InterruptedException {
    // Another manager from before the restore may not have been stopped yet.
    if (update.generation() < new SupersededMarker(home).generation()) return;
    NodeRole role = update.nodeRole();
    ManagerServices old = managerServices;
    boolean outdated = old != null && old.membership().generation() != update.generation();
    if (outdated || (!role.getManager() && home.managerData().exists())) {
      Thread.sleep(DEMOTION_DELAY.toMillis());
      becomeWorker(role);
      LOG.info("This node is a worker from now on");
    }
    GatewayListFile.update(home.folder(), role.getGatewaysList());
    if (!role.getManager()) return;
    if (managerServices == null) {
      try {
        home.managerData().promote(update);
        String address = options.agent.address(home, options.advertise);
        Future.all(startManagerServices(Optional.of(address)))
            .onFailure(cause -> LOG.debug("No controllers", cause));
        promotionError = "";
      } catch (CommandException failure) {
        promotionError = String.valueOf(failure.getMessage());
        LOG.error("This node cannot become a manager: {}", promotionError);
        becomeWorker(role);
        return;
      }
    }
    ManagerServices current = requireNonNull(managerServices);
    if (findOwnRecord(update, current).isEmpty())
      ServerProcess.await(
          "the leader does not take this manager",
          ManagerJoinClient.request(
              server.vertx(),
              home.credentials("manager"),
              role.getGatewaysList(),
              current.started().managerRecord()));
  }

  /** Starts the manager's services. The controllers' futures complete once there is a leader. */
  private List<Future<?>> startManagerServices(Optional<String> address) throws IOException {
    ServerProcess scope = server.newScope();
    try {
      GatewayCommand.Options.Started started =
          options.gateway.start(scope, home, environment, address);
      managerServices = new ManagerServices(scope, started);
      return List.of(
          SchedulerCommand.start(scope, started.state()),
          options.reaper.start(scope, started.state()));
    } catch (IOException | RuntimeException e) {
      scope.shutDown();
      throw e;
    }
  }

  private void becomeWorker(NodeRole role) throws IOException {
    ManagerServices old = managerServices;
    managerServices = null;
    if (old != null) old.scope().shutDown();
    home.managerData()
        .demote(role.getGatewaysList().stream().map(address -> "https://" + address).toList());
  }

  private static Optional<ManagerRecord> findOwnRecord(
      NodeRoleUpdate update, ManagerServices managerServices) {
    return update.nodeRole().getManagersList().stream()
        .filter(one -> one.getMember().equals(managerServices.membership().memberId()))
        .findAny();
  }
}
