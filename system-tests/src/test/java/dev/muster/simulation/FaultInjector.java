package dev.muster.simulation;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ObjectNames;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Injects random faults into hosts, managers, controllers and containers. A lasting fault is
 * repaired after a random time.
 */
final class FaultInjector {
  private final Simulation sim;
  private final SimRandom dice;
  private final List<Runnable> repairs = new ArrayList<>();

  FaultInjector(Simulation sim) {
    this.sim = sim;
    dice = sim.dice;
  }

  void strike() {
    switch (dice.between(0, 4)) {
      case 0, 1 -> strike(dice.any(sim.hosts));
      case 2 -> strike(dice.any(sim.election.leader(), dice.any(sim.managers)));
      case 3 -> strikeController(dice.oneIn(2));
      default -> strikeContainer(dice.any(sim.hosts));
    }
  }

  void repairAll() {
    List.copyOf(repairs).forEach(this::repair);
  }

  private void strikeContainer(SimHost host) {
    SimEngine engine = host.engine;
    Optional<SimContainer> box = dice.anyOf(engine.boxes.values());
    switch (dice.between(0, 3)) {
      case 0, 1 ->
          box.ifPresent(
              found -> {
                sim.enginePromises.crashing(host, note("crashes a container", found));
                engine.exit(found, 137);
              });
      case 2 -> box.ifPresent(found -> engine.destroy(note("removes a container", found)));
      default ->
          engine.create(
              TaskAssignment.newBuilder()
                  .setId(note("plants a stray", ObjectNames.newId(dice.random)))
                  .build(),
              Template.getDefaultInstance(),
              1);
    }
  }

  private void strike(SimHost host) {
    SimProcess agent = host.agent.life;
    host.disturbed = true;
    int fault = dice.between(0, 6);
    if (fault > 1) host.breakdowns++;
    switch (fault) {
      case 0, 1 -> last("cuts off a host", host.id, host.cut::begin, host.cut::end);
      case 2 -> last("kills an agent", host.id, agent::end, host::startAgent);
      case 3 -> last("pauses an agent", host.id, agent::pause, agent::resume);
      case 4 -> last("stops an engine", host.id, host.engine::stop, host.engine::start);
      case 5 -> last("hangs an engine", host.id, host.engine.hung::begin, host.engine::thaw);
      default ->
          last(
              "crashes a host",
              host.id,
              () -> {
                agent.end();
                host.engine.stop();
              },
              host::boot);
    }
  }

  private void strike(SimManager manager) {
    SimGateway gateway = manager.gateway;
    Outage quorum = sim.quorum.outage;
    switch (dice.between(0, 6)) {
      case 0 -> last("kills a gateway", manager.name, gateway.life::end, manager::startGateway);
      case 1 -> last("pauses a gateway", manager.name, gateway.life::pause, gateway.life::resume);
      case 2 -> last("cuts off a manager", manager.name, manager.cut::begin, manager.cut::end);
      case 3 -> last("takes the quorum away", "", quorum::begin, quorum::end);
      case 4 -> stall("holds back a gateway's records", gateway.name, gateway.replica.recordsStall);
      case 5 -> {
        note("wipes the copy", "");
        sim.copy.wipe();
      }
      default -> {
        List<SimProcess> lives = List.of(gateway.life, manager.scheduler.life, manager.reaper.life);
        last(
            "crashes a manager",
            manager.name,
            () -> lives.forEach(SimProcess::end),
            manager::start);
      }
    }
  }

  private void strikeController(boolean scheduler) {
    SimManager manager =
        sim.managers.stream()
            .filter(one -> scheduler ? one.scheduler.acts() : one.reaper.acts())
            .findFirst()
            .orElseGet(sim.election::leader);
    SimController<?> victim = scheduler ? manager.scheduler : manager.reaper;
    Runnable restart = scheduler ? manager::startScheduler : manager::startReaper;
    switch (dice.between(0, 5)) {
      case 0 -> last("kills a controller", victim.name, victim.life::end, restart);
      case 1, 2 ->
          last("pauses a controller", victim.name, victim.life::pause, victim.life::resume);
      case 3 ->
          stall("holds back a controller's records", victim.name, victim.replica.recordsStall);
      case 4 ->
          stall("holds back a controller's reports", victim.name, victim.replica.reportsStall);
      default -> {
        note("drops wake-ups", victim.name);
        victim.loseWakeUps();
      }
    }
  }

  private void stall(String what, String victim, Outage stall) {
    last(what, victim, stall::begin, stall::end);
  }

  /** For less than it takes to count as silent, as lost, or as stuck; or for longer. */
  private void last(String what, String victim, Runnable fault, Runnable mend) {
    note(what, victim);
    fault.run();
    Runnable repair =
        () -> {
          sim.trace.note("fault", "ends", what, victim);
          mend.run();
          sim.replicas().forEach(SimReplica::recordsChanged);
          sim.replicas().forEach(SimReplica::reportsChanged);
        };
    repairs.add(repair);
    sim.time.after(
        dice.between(100, dice.any(2_000, 12_000, 40_000, 90_000)), () -> repair(repair));
  }

  private void repair(Runnable repair) {
    if (repairs.remove(repair)) repair.run();
  }

  @CanIgnoreReturnValue
  private <T> T note(String what, T victim) {
    sim.trace.note("fault", what, victim);
    return victim;
  }
}
