package dev.muster.cli.swarm.plan;

import java.util.List;

/**
 * The next thing to do for a group.
 *
 * @param reason what a wait is for, or why the group goes back
 * @param onceSteady take the step only when it has been the next one for a while, with no restart
 */
public record MoveStep(
    Action action, List<ServiceMove> services, String reason, boolean onceSteady) {
  /** Each is safe to repeat. */
  public enum Action {
    WAIT,
    /** Copy the networks and files, and create the services in Muster, without tasks. */
    CREATE,
    /** Have Muster place the tasks where Swarm's are, and get their images. */
    PREPARE,
    /** Stop Swarm's tasks, and keep its services. */
    PARK,
    START,
    TAKE_PORTS,
    /** Mark the services as moved. There is no way back from here. */
    COMMIT,
    /** Turn round: the steps now come from {@link MoveStateMachine#back}. */
    GO_BACK,
    /** Remove the services from Muster. */
    CANCEL,
    /** Let Swarm's tasks run again, on the nodes that they had. */
    UNPARK,
    /** Give Swarm's services their own specs again. */
    RESTORE,
    /** The group is back in Swarm. */
    END
  }

  static MoveStep of(Action action, List<ServiceMove> services) {
    return new MoveStep(action, services, "", false);
  }

  static MoveStep because(Action action, String reason) {
    return new MoveStep(action, List.of(), reason, false);
  }
}
