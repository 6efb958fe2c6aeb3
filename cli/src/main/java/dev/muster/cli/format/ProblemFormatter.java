package dev.muster.cli.format;

import static dev.muster.cli.format.TerminalEscaper.escapeSingleLine;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.rules.ProtoTimes;
import java.time.Instant;
import java.util.List;
import java.util.StringJoiner;

/** Formats problems in full: what failed, where, how often, what happens next, and the remedy. */
public final class ProblemFormatter {
  private static final String LABEL = "  %-9s ";
  private static final String NEXT_LINE = "\n" + LABEL.formatted("");

  private final StringJoiner text = new StringJoiner("\n");

  private ProblemFormatter() {}

  public static String of(List<ServiceProblem> problems, Instant now) {
    var all = new StringJoiner("\n\n");
    // A failed run has the same output as the exit that failed it.
    SetMultimap<String, List<String>> shownOutput = HashMultimap.create();
    for (ServiceProblem one : problems) {
      List<String> output = List.copyOf(one.getProblem().getLastLogsList());
      boolean first = shownOutput.put(one.getService(), output);
      all.add(new ProblemFormatter().write(one, first ? output : List.of(), now));
    }
    return all.toString();
  }

  private String write(ServiceProblem entry, List<String> output, Instant now) {
    Problem problem = entry.getProblem();
    text.add(
        escapeSingleLine(entry.getService() + ": " + entry.getSummary())
            + (entry.getCurrent() ? "" : entry.getRecurring() ? " (recurring)" : " (past)"));
    addField("message", problem.getMessage());
    addField("image", entry.getImage());
    if (entry.getRevision() > 0) addField("revision", Long.toString(entry.getRevision()));
    addField("nodes", String.join(", ", entry.getNodesList()));
    if (problem.hasExitCode()) addField("exit code", Integer.toString(problem.getExitCode()));
    if (problem.getCount() > 0) addField("count", Integer.toString(problem.getCount()));
    if (problem.hasFirstTime()) addField("first", timeAndAge(problem.getFirstTime(), now));
    if (problem.hasLastTime()) addField("last", timeAndAge(problem.getLastTime(), now));
    if (entry.getCurrent()) addField("next", nextAttempt(problem, now));
    addField("output", output.stream().map(TerminalEscaper::escapeLogLine).collect(joining("\n")));
    addField("way out", entry.getAdvice());
    return text.toString();
  }

  private void addField(String label, String value) {
    if (value.isBlank()) return;
    text.add(LABEL.formatted(label) + value.lines().collect(joining(NEXT_LINE)));
  }

  private static String timeAndAge(Timestamp time, Instant now) {
    return HumanFormat.time(time) + " (" + HumanFormat.since(time, now) + " ago)";
  }

  private static String nextAttempt(Problem problem, Instant now) {
    if (problem.getGivenUp()) return "no further attempt: Muster has given up";
    if (!problem.hasNextAttemptTime()) return "";
    Timestamp due = problem.getNextAttemptTime();
    if (!ProtoTimes.instant(due).isAfter(now)) return "attempt due now";
    return "attempt in " + HumanFormat.until(due, now) + " (" + HumanFormat.time(due) + ")";
  }
}
