package dev.muster.simulation;

import dev.muster.reaper.plan.Reaper;
import dev.muster.reaper.plan.ReaperConfig;
import dev.muster.scheduler.plan.Scheduler;
import dev.muster.trust.Keyring;
import java.time.Duration;

/**
 * A simulated manager's gateway, scheduler and reaper. Each can die or pause separately, but a
 * network partition cuts off all three.
 */
final class SimManager {
  static final ReaperConfig PATIENCE = new ReaperConfig(Duration.ofSeconds(30), 1);

  final String name;
  final Outage cut = new Outage();
  Keyring keyring = Keyring.of(SimAuthorities.get(0));
  SimGateway gateway;
  SimController<String> scheduler;
  SimController<Reaper.Subject> reaper;
  private final Simulation sim;

  SimManager(Simulation sim, String name) {
    this.sim = sim;
    this.name = name;
  }

  void start() {
    startGateway();
    startScheduler();
    startReaper();
  }

  boolean hasQuorum() {
    return !cut.on() && sim.quorum.reached();
  }

  void startGateway() {
    if (gateway != null) gateway.life.end();
    gateway = new SimGateway(sim, this);
  }

  void startScheduler() {
    if (scheduler != null) scheduler.life.end();
    scheduler = new SimController<>(sim, this, "scheduler", new Scheduler(sim.dice.random));
  }

  void startReaper() {
    if (reaper != null) reaper.life.end();
    reaper = new SimController<>(sim, this, "reaper", new Reaper(PATIENCE));
  }
}
