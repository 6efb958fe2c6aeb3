package dev.muster.console.actions;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.Outcome.OUTCOME_CANARY;
import static dev.muster.api.v1.Outcome.OUTCOME_TIMED_OUT;
import static dev.muster.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;
import static java.util.function.Predicate.not;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.console.view.PageUrl;
import dev.muster.console.view.StatusBadge;
import dev.muster.console.view.Tone;
import java.util.Optional;
import java.util.Set;

/**
 * One change that this console has asked for, as far as it has come.
 *
 * @param ifFailed what to say of a change that was stored, and then failed
 * @param change the cluster's answer; empty until the change is stored
 * @param progress the latest from the engines. It has an outcome once the action is over
 * @param subject the page of what it changes, if that may not be the one it was started from
 */
public record ActionProgress(
    String id,
    String title,
    Optional<PageUrl> subject,
    String ifFailed,
    ChangeResponse change,
    Progress progress) {
  public StatusBadge status() {
    return StatusBadge.of(progress.getOutcome());
  }

  /** For the list of latest actions, in which a canary may long since have been promoted. */
  public StatusBadge statusInHindsight() {
    return progress.getOutcome() == OUTCOME_CANARY
        ? new StatusBadge(Tone.QUIET, "ended with a canary")
        : status();
  }

  public boolean isOver() {
    return progress.getOutcome() != OUTCOME_UNSPECIFIED;
  }

  /** What the outcome leaves behind; empty if there is nothing to add to its word. */
  public String aftermath() {
    return switch (progress.getOutcome()) {
      case OUTCOME_TIMED_OUT, OUTCOME_UNKNOWN -> "The change may still complete.";
      case OUTCOME_CANARY -> "The other replicas are not updated until you promote it.";
      case OUTCOME_FAILED -> change.hasWait() ? ifFailed : "";
      case OUTCOME_DONE, OUTCOME_UNSPECIFIED, UNRECOGNIZED -> "";
    };
  }

  /** The outcome's message, without the lines that the services' own rows have. */
  public String message() {
    Set<String> inRows =
        progress.getServicesList().stream()
            .map(row -> row.getService() + ": " + row.getActivity())
            .collect(toSet());
    return progress.getMessage().lines().filter(not(inRows::contains)).collect(joining("\n"));
  }

  /** What was asked of one service, as in "replicas: 2 -> 3". */
  public String asked(String service) {
    return change.getChangesList().stream()
        .filter(one -> one.getService().equals(service))
        .map(
            one ->
                one.getKind() == CHANGE_KIND_UNCHANGED
                    ? "unchanged"
                    : String.join("; ", one.getDetailsList()))
        .collect(joining("; "));
  }

  ActionProgress with(ChangeResponse stored) {
    return new ActionProgress(id, title, subject, ifFailed, stored, progress);
  }

  ActionProgress with(Progress latest) {
    return new ActionProgress(id, title, subject, ifFailed, change, latest);
  }
}
