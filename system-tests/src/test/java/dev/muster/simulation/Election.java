package dev.muster.simulation;

import java.util.ArrayList;
import java.util.List;

/**
 * Models leader election. Each ledger member runs in its gateway's process, and only the leader's gateway serves. A deposed leader finds out after a delay, which is longer if it is paused.
 */
final class Election {
  private static final long LOOK = 1_500;

  private final Simulation sim;
  private Manager leader;
  private Gateway serving;

  Election(Simulation sim) {
    this.sim = sim;
  }

  void start() {
    leader = sim.managers.get(0);
    look();
    new Life(sim.time).every(LOOK, this::look);
  }

  Manager leader() {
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
    Gateway elected = serving;
    elected.life.after(1, () -> elected.takeOver(sim.quorum.log.size()));
  }

  private List<Manager> voters() {
    List<Manager> voters = new ArrayList<>(sim.managers);
    voters.removeIf(manager -> !votes(manager));
    return voters;
  }

  private static boolean votes(Manager manager) {
    return manager.gateway.life.awake() && !manager.cut.on();
  }
}
