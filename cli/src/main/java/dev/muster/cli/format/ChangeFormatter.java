package dev.muster.cli.format;

import static dev.muster.cli.format.TerminalEscaper.escapeSingleLine;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.ServiceChange;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.rules.ProgressText;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Stream;

/** Formats what a change did to a service, and the service's progress during a wait. */
public final class ChangeFormatter {
  private ChangeFormatter() {}

  public static String of(ServiceChange change) {
    var text = new StringBuilder(escapeSingleLine(change.getService()) + ": ");
    text.append(
        switch (change.getKind()) {
          case CHANGE_KIND_UNCHANGED -> "unchanged";
          case CHANGE_KIND_CREATED -> "created";
          case CHANGE_KIND_UPDATED ->
              change.getRestarts() ? "updated, replacing its tasks" : "updated, restarting nothing";
          // Not "removed": the service is only gone once its containers are reported gone.
          case CHANGE_KIND_REMOVED -> "removing";
          case CHANGE_KIND_STOPPED -> "stopping";
          case CHANGE_KIND_STARTED -> "starting";
          case CHANGE_KIND_UNSPECIFIED, UNRECOGNIZED -> "changed";
        });
    change.getDetailsList().forEach(detail -> text.append("\n  ").append(escapeSingleLine(detail)));
    return text.toString();
  }

  /** A line for each detail, for changes that only move tasks. */
  public static Stream<String> details(ChangeResponse change) {
    return change.getChangesList().stream()
        .flatMap(
            service ->
                service.getDetailsList().stream()
                    .map(detail -> service.getService() + ": " + detail));
  }

  /** The line that names the ports which any address may reach, if there are any. */
  public static Optional<String> openPorts(List<String> ports) {
    return ports.isEmpty()
        ? Optional.empty()
        : Optional.of(escapeSingleLine("open to everyone: " + String.join(", ", ports)));
  }

  public static String of(ServiceProgress service) {
    String subject = ProgressText.subject(service);
    var parts = new StringJoiner(", ", subject + ": ", "");
    parts.setEmptyValue(subject + ": waiting");
    if (service.getCompleted() > 0) {
      parts.add(service.getCompleted() + "/" + service.getWanted() + " completed");
    } else if (service.getWanted() > 0 || service.getRunning() > 0) {
      parts.add(service.getRunning() + "/" + service.getWanted() + " running");
    }
    if (service.getOutdated() > 0) parts.add(service.getOutdated() + " older still serving");
    if (service.getStopping() > 0) parts.add(service.getStopping() + " stopping");
    if (!service.getActivity().isEmpty()) parts.add(service.getActivity());
    if (service.getPull().getTotalBytes() > 0) parts.add(HumanFormat.pull(service.getPull()));
    if (service.getOutcome() == Outcome.OUTCOME_DONE && service.getPortsCount() > 0) {
      parts.add(HumanFormat.ports(service.getPortsList()));
    }
    String outcome =
        switch (service.getOutcome()) {
          case OUTCOME_DONE -> "done";
          case OUTCOME_FAILED -> "failed";
          case OUTCOME_TIMED_OUT -> "timed out";
          case OUTCOME_UNKNOWN, UNRECOGNIZED -> "outcome unknown";
          // The activity says that a canary waits.
          case OUTCOME_UNSPECIFIED, OUTCOME_CANARY -> "";
        };
    if (!outcome.isEmpty()) parts.add(outcome);
    return escapeSingleLine(parts.toString());
  }
}
