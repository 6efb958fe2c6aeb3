package dev.muster.cli.server;

import static dev.muster.api.v1.ManagerState.MANAGER_STATE_JOINING;
import static java.util.Objects.requireNonNull;

import dev.muster.agent.session.ManagerJoinClient;
import dev.muster.agent.session.NodeRoleUpdate;
import dev.muster.agent.tasks.TaskProblemLogger;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.cli.logging.LoggingSetup;
import dev.muster.protocol.v1.NodeRole;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.state.work.PeriodicWorker;
import dev.muster.store.v1.ManagerRecord;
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
 * Runs a node's agent and, while the node is a manager, its gateway, scheduler and reaper. It starts and stops those three when the node is promoted or demoted.
 */
final class NodeRoleSupervisor {
  private static final Logger LOG = LoggerFactory.getLogger(NodeRoleSupervisor.class);
  private static final Duration LOOK = Duration.ofMillis(200);

  // Gives a manager that demoted itself time to answer the client before its gateway stops.
  private static final Duration LAST_ANSWERS = Duration.ofSeconds(1);
  private static final Duration SEAT_TIME = Duration.ofSeconds(45);

  /**
   * The options of the gateway, scheduler, reaper and agent.
   */
  static final class Options {
    @Mixin final GatewayOptions gateway = new GatewayOptions();
    @Mixin final ReaperOptions reaper = new ReaperOptions();
    @Mixin final AgentOptions agent = new AgentOptions();
    @Mixin final AdvertiseOption advertise = new AdvertiseOption();
  }

  private record Tenure(ServerProcess part, GatewayOptions.Started started) {
    LedgerMembership group() {
      return started.state().group();
    }
  }

  private final ServerProcess server;
  private final ServerHome home;
  private final CommandEnvironment shell;
  private final Options options;
  private final PeriodicWorker routine =
      new PeriodicWorker("muster-role", "taking up this node's role", LOOK, due -> follow());
  private volatile @Nullable NodeRoleUpdate appointment;
  private volatile @Nullable Tenure tenure;
  private volatile String obstacle = "";
  private @Nullable NodeRoleUpdate followed;

  NodeRoleSupervisor(
      ServerProcess server, ServerHome home, CommandEnvironment shell, Options options) {
    this.server = server;
    this.home = home;
    this.shell = shell;
    this.options = options;
  }

  /**
   * Blocks until the node runs in its role, and returns the text for the "ready:" line.
   */
  String start() throws IOException, InterruptedException {
    server.atEnd(() -> tenure == null ? Future.succeededFuture() : tenure.part().close());
    server.atEnd(
        () -> {
          routine.stop();
          return Future.succeededFuture();
        });
    List<Future<?>> controllers =
        home.worker() || home.office().awaitsLedger()
            ? List.of()
            : takeOffice(options.advertise.chosen(home));
    // Start the agent before waiting for a quorum, because it can restart containers without one.
    AgentOptions.Started agent =
        options.agent.start(server, home, shell, options.advertise, this::appointed);
    agent.awaitConnection();
    routine.start();
    awaitSeat();
    Tenure now = tenure;
    if (now != null && now.group().voters().size() == 1)
      ServerProcess.await("cannot start", Future.all(controllers));
    return "node " + agent.name() + (now == null ? "" : ", API at " + now.started().url());
  }

  private void appointed(NodeRoleUpdate given) {
    appointment = given;
    routine.wake();
  }

  private void awaitSeat() throws InterruptedException {
    Instant deadline = Instant.now().plus(SEAT_TIME);
    while (!settled()) {
      if (Instant.now().isAfter(deadline) || !obstacle.isEmpty()) {
        // Keep running: the node's tasks need their agent, even if the node cannot become a
        // manager.
        LOG.error(
            "This node is to be a manager, and is none yet: {}",
            obstacle.isEmpty() ? "the leader cannot reach its ledger" : obstacle);
        return;
      }
      Thread.sleep(LOOK.toMillis() / 4);
    }
  }

  private boolean settled() {
    NodeRoleUpdate given = appointment;
    Tenure now = tenure;
    if (given == null || !given.office().getManager()) return now == null || given == null;
    return now != null
        && listed(given, now).filter(own -> own.getState() != MANAGER_STATE_JOINING).isPresent();
  }

  private void follow() throws InterruptedException {
    Tenure now = tenure;
    // The leader already logs the task problems of all nodes, so its agent must not repeat them.
    LoggingSetup.silence(TaskProblemLogger.class, now != null && now.group().standing().leads());
    NodeRoleUpdate given = appointment;
    if (given == null || given.equals(followed)) return;
    try {
      follow(given);
      followed = given;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void follow(NodeRoleUpdate given) throws IOException, InterruptedException {
    NodeRole office = given.office();
    Tenure old = tenure;
    boolean outdated = old != null && old.group().generation() != given.generation();
    if (outdated || (!office.getManager() && home.office().held())) {
      Thread.sleep(LAST_ANSWERS.toMillis());
      leaveOffice(office);
      LOG.info("This node is a worker from now on");
    }
    GatewayListFile.learn(home.folder(), office.getGatewaysList());
    if (!office.getManager()) return;
    if (tenure == null) {
      try {
        home.office().take(given);
        Future.all(takeOffice(Optional.of(options.agent.address(home, options.advertise))))
            .onFailure(cause -> LOG.debug("No controllers", cause));
        obstacle = "";
      } catch (CommandException failure) {
        obstacle = String.valueOf(failure.getMessage());
        LOG.error("This node cannot become a manager: {}", obstacle);
        leaveOffice(office);
        return;
      }
    }
    Tenure now = requireNonNull(tenure);
    if (listed(given, now).isEmpty())
      ServerProcess.await(
          "the leader does not take this manager",
          ManagerJoinClient.request(
              server.vertx(),
              home.credentials("manager"),
              office.getGatewaysList(),
              now.started().offer()));
  }

  /**
   * Starts the manager's services. The controllers' futures complete once there is a leader.
   */
  private List<Future<?>> takeOffice(Optional<String> address) throws IOException {
    ServerProcess part = server.part();
    try {
      GatewayOptions.Started started = options.gateway.start(part, home, shell, address);
      tenure = new Tenure(part, started);
      return List.of(
          SchedulerCommand.start(part, started.state()),
          options.reaper.start(part, started.state()));
    } catch (IOException | RuntimeException e) {
      part.end();
      throw e;
    }
  }

  private void leaveOffice(NodeRole office) throws IOException {
    Tenure old = tenure;
    tenure = null;
    if (old != null) old.part().end();
    home.office()
        .giveUp(office.getGatewaysList().stream().map(address -> "https://" + address).toList());
  }

  private static Optional<ManagerRecord> listed(NodeRoleUpdate given, Tenure tenure) {
    return given.office().getManagersList().stream()
        .filter(one -> one.getMember().equals(tenure.group().member()))
        .findAny();
  }
}
