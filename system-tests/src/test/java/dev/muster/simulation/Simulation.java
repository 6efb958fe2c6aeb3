package dev.muster.simulation;

import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.ClusterRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * One run from one seed: starts a cluster, applies random commands and faults, and then runs the
 * final checks.
 */
final class Simulation {
  private static final int COMMANDS = 8;
  private static final int FAULTS = 10;
  private static final int DATA_MOVES = 4;
  private static final int ROTATIONS = 2;
  private static final int STORM_MILLIS = 80_000;
  private static final Duration LATE_MESSAGES = Duration.ofSeconds(25);

  final SimClock time = new SimClock();
  final SimTrace trace;
  final SimRandom dice;
  final SimLedger quorum = new SimLedger(this);
  final SimElection election = new SimElection(this);
  final SimCache copy = new SimCache(this);
  final EngineInvariants enginePromises = new EngineInvariants(this);
  final List<SimManager> managers = new ArrayList<>();
  final List<SimHost> hosts = new ArrayList<>();
  final SimUsers users;
  final SimWebhook webhook;
  final SimRotation rotation;

  /** When each scheduler and reaper last gave one. */
  final Map<String, Long> signsOfLife = new HashMap<>();

  Simulation(long seed, Optional<Consumer<String>> reader) {
    trace = new SimTrace(time, reader);
    dice = new SimRandom(seed);
    users = new SimUsers(this);
    // Waiting for alerts to end makes a run longer, so only some have a webhook.
    webhook = new SimWebhook(this, /* added= */ seed % 4 == 3);
    rotation = new SimRotation(this, /* enabled= */ seed % 4 == 1);
  }

  /** Throws {@link InvariantViolation}, or whatever a decision has thrown. */
  void run() {
    found();
    var faults = new FaultInjector(this);
    dice.setRough(true);
    users.sendAnything();
    for (int i = 1; i < COMMANDS; i++)
      time.after(dice.between(0, STORM_MILLIS), users::sendAnything);
    for (int i = 0; i < DATA_MOVES; i++) time.after(dice.between(0, STORM_MILLIS), users::moveData);
    for (int i = 0; rotation.enabled && i < ROTATIONS; i++)
      time.after(dice.between(0, STORM_MILLIS), rotation::rotate);
    for (int i = 0; i < FAULTS; i++) time.after(dice.between(0, STORM_MILLIS), faults::strike);
    time.pass(Duration.ofMillis(STORM_MILLIS + dice.between(0, 20_000)));
    dice.setRough(false);
    faults.repairAll();
    trace.note("faults", "stop");
    time.pass(LATE_MESSAGES);
    new FinalChecks(this).run();
  }

  /** The one that agents and users reach, since the others pass their calls on to it. */
  SimGateway gateway() {
    return election.leader().gateway;
  }

  /** The hosts whose nodes have not been removed. */
  List<SimHost> members() {
    List<SimHost> members = new ArrayList<>(hosts);
    members.removeIf(SimHost::removed);
    return members;
  }

  List<SimReplica> replicas() {
    List<SimReplica> replicas = new ArrayList<>();
    for (SimManager manager : managers) {
      Collections.addAll(
          replicas, manager.gateway.replica, manager.scheduler.replica, manager.reaper.replica);
    }
    return replicas;
  }

  private void found() {
    var founding = new Proposal(quorum.truth, time.now());
    founding.put(RecordKind.CLUSTER, ClusterRecord.newBuilder().setId("simulated").build());
    webhook.add(founding);
    quorum.apply(new BatchAuthor("founder", true), founding.toBatch());
    for (int left = dice.any(1, 3); left > 0; left--)
      managers.add(new SimManager(this, "manager" + (managers.size() + 1)));
    for (int left = dice.any(1, 2, 2, 3, 3, 4); left > 0; left--)
      hosts.add(new SimHost(this, hosts.size() + 1));
    managers.forEach(SimManager::start);
    rotation.addManagers();
    election.start();
    hosts.forEach(SimHost::startAgent);
    time.pass(Duration.ofSeconds(4));
  }
}
