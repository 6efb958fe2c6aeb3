package dev.muster.simulation;

import java.util.ArrayList;
import java.util.List;

/**
 * Models leader election. Each ledger member runs in its gateway's process, and only the leader's
 * gateway serves. A deposed leader finds out after a delay, which is longer if it is paused.
 */
final class SimElection {
  private static final long LOOK = 1_500;

  private final Simulation sim;
  private SimManager leader;
  private SimGateway serving;

  SimElection(Simulation sim) {
    this.sim = sim;
  }

  void start() {
    leader = sim.managers.get(0);
    look();
    new SimProcess(sim.time).every(LOOK, this::look);
  }

  SimManager leader() {
    return leader;
  }

  /** Whether a batch can be agreed on. */
  boolean decides() {
    return votes(leader) && 2 * voters().size() > sim.managers.size();
  }

  private void look() {
    if (!votes(leader) && 2 * voters().size() > sim.managers.size()) {
      leader = sim.dice.any(voters());
      sim.trace.note(leader.name, "is elected");
    }
    if (serving == leader.gateway) return;
    if (serving != null) serving.life.after(sim.dice.between(1, 1_000), serving::stepDown);
    serving = leader.gateway;
    SimGateway elected = serving;
    elected.life.after(1, () -> elected.takeOver(sim.quorum.log.size()));
  }

  private List<SimManager> voters() {
    List<SimManager> voters = new ArrayList<>(sim.managers);
    voters.removeIf(manager -> !votes(manager));
    return voters;
  }

  private static boolean votes(SimManager manager) {
    return manager.gateway.life.awake() && !manager.cut.on();
  }
}
