package dev.muster.console.actions;

import static dev.muster.api.v1.Outcome.OUTCOME_TIMED_OUT;
import static dev.muster.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.console.view.Address;
import dev.muster.console.view.Status;
import java.util.Optional;

/**
 * One change that this console has asked for, as far as it has come.
 *
 * @param change the cluster's answer; empty until the change is stored
 * @param progress the latest from the engines. It has an outcome once the operation is over
 * @param subject the page of what it changes, if that may not be the one it was started from
 */
public record Operation(
    String id, String title, Optional<Address> subject, ChangeResponse change, Progress progress) {
  public Status status() {
    return Status.of(progress.getOutcome());
  }

  public boolean isOver() {
    return progress.getOutcome() != OUTCOME_UNSPECIFIED;
  }

  /** Whether the change was neither seen done nor seen to fail. */
  public boolean mayStillComplete() {
    return progress.getOutcome() == OUTCOME_TIMED_OUT || progress.getOutcome() == OUTCOME_UNKNOWN;
  }

  Operation with(ChangeResponse stored) {
    return new Operation(id, title, subject, stored, progress);
  }

  Operation with(Progress latest) {
    return new Operation(id, title, subject, change, latest);
  }
}
