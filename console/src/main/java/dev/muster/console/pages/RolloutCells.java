package dev.muster.console.pages;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_CANARY;

import dev.muster.api.v1.Service;
import dev.muster.console.actions.Action;
import dev.muster.console.view.Cell;

/** Shows a change that is under way. */
public final class RolloutCells {
  private RolloutCells() {}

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

  public static Cell buttons(PageContext context, Service service) {
    if (service.getRollout().getState() != ROLLOUT_STATE_CANARY) return Cell.of();
    return canaryButtons(context, service.getName());
  }

  public static Cell canaryButtons(PageContext context, String service) {
    return context.button(Action.PROMOTE, service).and(context.button(Action.ROLL_BACK, service));
  }
}
