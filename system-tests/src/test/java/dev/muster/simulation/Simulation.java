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
 * One run from one seed: starts a cluster, applies random commands and faults, and then runs the final checks.
 */
final class Simulation {
  private static final int COMMANDS = 8;
  private static final int FAULTS = 10;
  private static final int STORM_MILLIS = 80_000;
  private static final Duration LATE_MESSAGES = Duration.ofSeconds(25);

  final Timeline time = new Timeline();
  final Trace trace;
  final Dice dice;
  final Quorum quorum = new Quorum(this);
  final Election election = new Election(this);
  final Copy copy = new Copy(this);
  final EnginePromises enginePromises = new EnginePromises(this);
  final List<Manager> managers = new ArrayList<>();
  final List<Host> hosts = new ArrayList<>();
  final Users users;

  /** When each scheduler and reaper last gave one. */
  final Map<String, Long> signsOfLife = new HashMap<>();

  Simulation(long seed, Optional<Consumer<String>> reader) {
    trace = new Trace(time, reader);
    dice = new Dice(seed);
    users = new Users(this);
  }

  /** Throws {@link Broken}, or whatever a decision has thrown. */
  void run() {
    found();
    var faults = new Faults(this);
    dice.setRough(true);
    users.sendAnything();
    for (int i = 1; i < COMMANDS; i++)
      time.after(dice.between(0, STORM_MILLIS), users::sendAnything);
    for (int i = 0; i < FAULTS; i++) time.after(dice.between(0, STORM_MILLIS), faults::strike);
    time.pass(Duration.ofMillis(STORM_MILLIS + dice.between(0, 20_000)));
    dice.setRough(false);
    faults.repairAll();
    trace.note("faults", "stop");
    time.pass(LATE_MESSAGES);
    new Ending(this).run();
  }

  /** The one that agents and users reach, since the others pass their calls on to it. */
  Gateway gateway() {
    return election.leader().gateway;
  }

  /** The hosts whose nodes have not been removed. */
  List<Host> members() {
    List<Host> members = new ArrayList<>(hosts);
    members.removeIf(Host::removed);
    return members;
  }

  List<Replica> replicas() {
    List<Replica> replicas = new ArrayList<>();
    for (Manager manager : managers) {
      Collections.addAll(
          replicas, manager.gateway.replica, manager.scheduler.replica, manager.reaper.replica);
    }
    return replicas;
  }

  private void found() {
    var founding = new Proposal(quorum.truth, time.now());
    founding.put(RecordKind.CLUSTER, ClusterRecord.newBuilder().setId("simulated").build());
    quorum.apply(new Author("founder", true), founding.toBatch());
    for (int left = dice.any(1, 3); left > 0; left--)
      managers.add(new Manager(this, "manager" + (managers.size() + 1)));
    for (int left = dice.any(1, 2, 2, 3, 3, 4); left > 0; left--)
      hosts.add(new Host(this, hosts.size() + 1));
    managers.forEach(Manager::start);
    election.start();
    hosts.forEach(Host::startAgent);
    time.pass(Duration.ofSeconds(4));
  }
}
