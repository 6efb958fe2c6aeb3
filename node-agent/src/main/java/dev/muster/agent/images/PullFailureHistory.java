package dev.muster.agent.images;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemReport;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The failures of one pull, counted by cause. All tasks that share the pull report them under one
 * series id.
 */
final class PullFailureHistory {
  private final String series = UUID.randomUUID().toString();
  private final Map<Cause, Problem> problems = new LinkedHashMap<>();
  private Cause blockedBy = Cause.CAUSE_UNSPECIFIED;

  void add(PullException failure, Instant now) {
    blockedBy = failure.kind();
    problems.merge(
        blockedBy,
        failure.toProblem(now),
        (earlier, latest) ->
            latest.toBuilder()
                .setCount(earlier.getCount() + 1)
                .setFirstTime(earlier.getFirstTime())
                .build());
  }

  /** Clears the blocking cause. Past failures are still reported. */
  void unblock() {
    blockedBy = Cause.CAUSE_UNSPECIFIED;
  }

  Cause blockedBy() {
    return blockedBy;
  }

  /**
   * One report for each cause. The blocking cause's report says whether and when a retry is due.
   */
  List<ProblemReport> problemReports(@Nullable Instant nextAttempt, boolean givenUp) {
    List<ProblemReport> problemReports = new ArrayList<>();
    for (Problem problem : problems.values()) {
      Problem.Builder reported = problem.toBuilder();
      if (problem.getCause() == blockedBy) {
        reported.setGivenUp(givenUp);
        if (nextAttempt != null) reported.setNextAttemptTime(ProtoTimes.timestamp(nextAttempt));
      }
      problemReports.add(ProblemReport.newBuilder().setProblem(reported).setSeries(series).build());
    }
    return List.copyOf(problemReports);
  }
}
