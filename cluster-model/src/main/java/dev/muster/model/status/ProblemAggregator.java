package dev.muster.model.status;

import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Problem;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemHistoryEntry;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.RevisionRecord;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Merges tasks' problem reports, so that an occurrence counts once however many tasks saw it. */
public final class ProblemAggregator {
  private static final int MAX_ENTRIES = 40;
  private static final Comparator<ProblemHistoryEntry> BY_LAST_TIME =
      comparing(entry -> ProtoTimes.instant(entry.getProblemReport().getProblem().getLastTime()));

  private ProblemAggregator() {}

  /** All problems of one task. */
  public static List<ProblemHistoryEntry> of(ClusterView view, ServiceView service, TaskView task) {
    List<ProblemReport> problemReports = new ArrayList<>(task.status().getProblemReportsList());
    // A completed task's last output is kept in a problem report, but is not a problem.
    if (task.state() == TASK_STATE_COMPLETED)
      problemReports.removeIf(
          problemReport ->
              problemReport.getProblem().hasExitCode()
                  && problemReport.getProblem().getExitCode() == 0);
    if (task.record().hasStuck()) {
      problemReports.add(
          ProblemReport.newBuilder()
              .setProblem(task.record().getStuck())
              .setSeries(task.id())
              .build());
    }
    return problemReports.stream()
        .map(problemReport -> describe(view, service, task, problemReport))
        .toList();
  }

  /** Adds the task's revision, image and node to a problem report. */
  public static ProblemHistoryEntry describe(
      ClusterView view, ServiceView service, TaskView task, ProblemReport problemReport) {
    RevisionRecord revision =
        service.revisionOf(task.record().getTemplate()).orElse(service.current());
    return ProblemHistoryEntry.newBuilder()
        .setProblemReport(problemReport)
        .setTemplate(task.record().getTemplate())
        .setRevision(revision.getNumber())
        .setImage(revision.getSpec().getTemplate().getImage())
        .addAllNodes(task.placed() ? List.of(view.nodeName(task.nodeId())) : List.of())
        .build();
  }

  /** One entry for each cause and template, oldest first. */
  public static List<ProblemHistoryEntry> byCause(Collection<ProblemHistoryEntry> problemReports) {
    Map<List<Object>, ProblemHistoryEntry> sums = new LinkedHashMap<>();
    for (ProblemHistoryEntry entry : latestPerSeries(problemReports)) {
      sums.merge(
          List.of(entry.getProblemReport().getProblem().getCause(), entry.getTemplate()),
          entry,
          ProblemAggregator::sum);
    }
    return sums.values().stream().sorted(BY_LAST_TIME).toList();
  }

  /**
   * Caps the list's length by merging older entries by cause, and dropping the oldest only if that
   * is not enough. Recent series stay separate, since their counts may still grow.
   */
  public static List<ProblemHistoryEntry> compact(Collection<ProblemHistoryEntry> problemReports) {
    List<ProblemHistoryEntry> all = latestPerSeries(problemReports);
    if (all.size() <= MAX_ENTRIES) return all;
    int recent = all.size() - MAX_ENTRIES / 2;
    List<ProblemHistoryEntry> kept = new ArrayList<>(byCause(all.subList(0, recent)));
    kept.addAll(all.subList(recent, all.size()));
    return kept.subList(Math.max(0, kept.size() - MAX_ENTRIES), kept.size());
  }

  /** The latest report of each series, oldest first. */
  private static List<ProblemHistoryEntry> latestPerSeries(
      Collection<ProblemHistoryEntry> problemReports) {
    Map<List<Object>, ProblemHistoryEntry> series = new LinkedHashMap<>();
    for (ProblemHistoryEntry entry : problemReports) {
      ProblemReport problemReport = entry.getProblemReport();
      series.merge(
          List.of(
              problemReport.getSeries(),
              problemReport.getProblem().getCause(),
              entry.getTemplate()),
          entry,
          (known, next) -> BY_LAST_TIME.compare(next, known) >= 0 ? next : known);
    }
    return series.values().stream().sorted(BY_LAST_TIME).toList();
  }

  private static ProblemHistoryEntry sum(ProblemHistoryEntry earlier, ProblemHistoryEntry later) {
    Problem first = earlier.getProblemReport().getProblem();
    Set<String> nodes = new TreeSet<>(earlier.getNodesList());
    nodes.addAll(later.getNodesList());
    ProblemHistoryEntry.Builder sum = later.toBuilder().clearNodes().addAllNodes(nodes);
    Problem.Builder problem = sum.getProblemReportBuilder().getProblemBuilder();
    problem.setCount(problem.getCount() + first.getCount());
    if (ProtoTimes.instant(first.getFirstTime())
        .isBefore(ProtoTimes.instant(problem.getFirstTime()))) {
      problem.setFirstTime(first.getFirstTime());
    }
    return sum.build();
  }
}
