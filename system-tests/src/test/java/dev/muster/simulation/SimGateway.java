package dev.muster.simulation;

import dev.muster.gateway.agents.AgentTimeouts;
import dev.muster.gateway.agents.OpenFailureDetector;
import dev.muster.gateway.webhook.Notifier;
import dev.muster.model.assignment.AssignmentInvalidator;
import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.command.DependantCanceller;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.status.DeployOutcomeRecorder;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.model.view.ViewChanges;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * A simulated gateway that runs the real logic for computing agents' assignments and detecting
 * silent nodes.
 */
final class SimGateway {
  private static final AgentTimeouts REAL = AgentTimeouts.withLostAfter(Duration.ofSeconds(8));
  private static final AgentTimeouts TIMING =
      new AgentTimeouts(
          /* tick= */ Duration.ofSeconds(1),
          REAL.silentAfter(),
          REAL.lostAfter(),
          /* awayLimit= */ Duration.ofSeconds(20),
          REAL.grace(),
          REAL.replyTimeout(),
          REAL.connectWait());

  final String name;
  final SimManager manager;
  final SimProcess life;
  final SimReplica replica;
  final ClusterView view;
  final SimCommitQueue commits;
  final AssignmentInvalidator audience;
  final List<SimWaiter> waiters = new ArrayList<>();
  private final Simulation sim;

  private final Map<String, SimAgentSession> sessions = new TreeMap<>();
  private final Runnable assign;
  private final DependantCanceller canceller = new DependantCanceller();
  private final DeployOutcomeRecorder outcomes = new DeployOutcomeRecorder();
  private OpenFailureDetector liveness = new OpenFailureDetector(TIMING, false);
  private boolean leading;
  private boolean judging;

  SimGateway(Simulation sim, SimManager manager) {
    this.sim = sim;
    this.manager = manager;
    name = manager.name + "-gateway";
    life = new SimProcess(sim.time);
    replica = new SimReplica(sim, manager, life, false, this::changed);
    view = replica.view;
    audience = new AssignmentInvalidator(view);
    commits = new SimCommitQueue(sim, replica, name);
    assign = life.merging(sim.dice::delay, this::assign);
    life.every(TIMING.tick().toMillis(), this::look);
    life.every(TIMING.tick().toMillis(), this::checkDeploys);
    Notifier notifier = sim.webhook.notifierOf(this, () -> leading);
    life.every(Notifier.INTERVAL.toMillis(), notifier::tick);
    life.every(TIMING.tick().toMillis(), new SimVolumeMover(sim, this)::look);
    if (sim.rotation.enabled)
      life.every(TIMING.tick().toMillis(), new SimKeyringReconciler(sim, this)::look);
  }

  /** Whether it would accept a connection. */
  boolean listens() {
    return leading && life.awake() && view.index() > 0;
  }

  /** A new leader is ready once it has applied all that its forerunners committed. */
  void takeOver(long committed) {
    if (sim.election.leader() != manager) return;
    if (view.index() < committed) {
      life.after(sim.dice.between(100, 500), () -> takeOver(committed));
      return;
    }
    liveness = new OpenFailureDetector(TIMING, /* succeeding= */ sim.managers.size() > 1);
    leading = true;
  }

  void stepDown() {
    if (sim.election.leader() == manager) return;
    leading = false;
    sessions.values().forEach(session -> session.link.cut());
    sessions.clear();
    view.retainReports(Set.of(), Set.of());
  }

  void greet(SimAgentSession session) {
    String id = session.nodeId;
    if (view.find(RecordKind.REMOVED_NODE, id).isPresent()) {
      session.dismiss();
      return;
    }
    liveness.heard(id);
    commits.apply(
        proposal -> {
          NodeContactChanges.markConnected(proposal, id, id, false);
          session.renewal.ifPresent(renewal -> renewal.recordConnection(proposal));
        },
        () -> {
          SimAgentSession old = sessions.put(id, session);
          if (old != null) old.link.cut();
          if (leading) session.admit();
          else session.link.cut();
          cutRetiredSessions();
        },
        session.link::cut);
  }

  void cutRetiredSessions() {
    for (SimAgentSession session : sessions.values()) {
      if (session.renewal.filter(SimRenewal::isRetired).isPresent()) session.link.cut();
    }
  }

  /** Gives Hazelcast what it has lost. */
  void shareAgain() {
    life.after(
        sim.dice.between(1, 5_000),
        () -> {
          for (NodeView node : view.nodes()) {
            if (node.report() != null) sim.copy.share(node.report());
            for (TaskView task : view.tasksOn(node.id())) {
              if (task.report() != null) sim.copy.share(task.report());
            }
          }
        });
  }

  void changed() {
    ViewChanges touched = view.takeChanges();
    audience.onChanged(touched);
    if (!leading || touched.isEmpty()) return;
    assign.run();
    waiters.forEach(waiter -> waiter.changed(touched));
    if (touched.records().stream()
        .anyMatch(key -> RecordKind.SERVICE.matches(key) || RecordKind.FILE.matches(key)))
      sweepFiles();
  }

  void sweepFiles() {
    commits.apply(SecretAndConfigChanges::sweep, () -> {}, () -> {});
  }

  private void checkDeploys() {
    if (leading && DeployOutcomeRecorder.hasWork(view))
      commits.apply(outcomes::decide, () -> {}, () -> {});
    if (leading && canceller.hasWork(view)) commits.apply(canceller::decide, () -> {}, () -> {});
  }

  private void assign() {
    var directory = new ServiceDirectory(view);
    Set<String> due = new HashSet<>();
    for (Optional<String> id = audience.next(); id.isPresent(); id = audience.next())
      due.add(id.get());
    for (SimAgentSession session : sessions.values()) {
      if (due.contains(session.nodeId)) session.assign(directory);
      else session.requireCurrent(directory);
    }
  }

  private void look() {
    if (!leading) return;
    // Heartbeats are too many to send one by one.
    for (SimAgentSession session : sessions.values()) {
      if (!session.link.beats()) continue;
      liveness.heard(session.nodeId);
      session.renewal.ifPresent(SimRenewal::onHeartbeat);
    }
    for (SimHost host : sim.hosts) {
      if (!host.cut.on()) liveness.hostAnswered(host.id);
    }
    liveness.pass();
    if (judging || liveness.verdicts(view).isEmpty()) return;
    judging = true;
    Runnable judged = () -> judging = false;
    commits.apply(
        proposal ->
            liveness
                .verdicts(view)
                .forEach((id, contact) -> NodeContactChanges.contact(proposal, id, contact)),
        judged,
        judged);
  }
}
