package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;

import dev.muster.agent.images.ImagePullState;
import dev.muster.api.v1.DesiredState;
import dev.muster.protocol.v1.Template;
import java.time.Instant;
import java.util.Optional;

/**
 * Everything besides the checkpoint that {@link TaskStateMachine} needs for one decision.
 *
 * @param container as inspected after the task's last action
 * @param image present whenever {@link TaskStateMachine#mayCreate} holds and there is no container
 * @param drained whether the container has no connections left to wait for
 */
public record StateMachineInputs(
    DesiredState desired,
    Template template,
    Optional<ObservedContainer> container,
    Optional<ImagePullState> image,
    boolean drained,
    Instant now) {

  boolean stopRequested() {
    return isStop(desired);
  }

  static boolean isStop(DesiredState desired) {
    return desired == DESIRED_STATE_STOP || desired == DESIRED_STATE_KILL;
  }
}
