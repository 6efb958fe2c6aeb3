package dev.muster.console.pages;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_CANARY;

import dev.muster.api.v1.Service;
import dev.muster.console.actions.Action;
import dev.muster.console.view.Cell;

/** Shows a change that is under way. */
public final class Rollouts {
  private Rollouts() {}

  /** The replicas that run the current revision, or have completed it. */
  public static int updated(Service service) {
    return service.getRunning() - service.getOutdated() + service.getCompleted();
  }

  public static Cell meter(Service service) {
    int updated = updated(service);
    return service.getWanted() == 0
        ? Cell.of()
        : Cell.of(
            new Cell.Meter(
                (double) updated / service.getWanted(),
                updated + " of " + service.getWanted() + " on revision " + service.getRevision()));
  }

  public static Cell buttons(Visit visit, Service service) {
    if (service.getRollout().getState() != ROLLOUT_STATE_CANARY) return Cell.of();
    return visit
        .button(Action.PROMOTE, service.getName())
        .and(visit.button(Action.ROLL_BACK, service.getName()));
  }
}
