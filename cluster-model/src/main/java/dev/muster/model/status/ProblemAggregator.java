package dev.muster.model.status;

import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.rules.ProtoTimes.instant;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.ProblemHistoryEntry;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.RevisionRecord;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Merges tasks' problem reports, so that an occurrence counts once however many tasks saw it. */
public final class ProblemAggregator {
  private static final int MAX_ENTRIES = 40;
  private static final Comparator<ProblemHistoryEntry> BY_LAST_TIME =
      comparing(entry -> instant(entry.getProblemReport().getProblem().getLastTime()));

  private ProblemAggregator() {}

  /** All problems of one task. */
  public static List<ProblemHistoryEntry> of(ClusterView view, ServiceView service, TaskView task) {
    List<ProblemReport> reports = new ArrayList<>(task.status().getProblemReportsList());
    // A completed task's last output is kept in a problem report, but is not a problem.
    if (task.state() == TASK_STATE_COMPLETED)
      reports.removeIf(
          report -> report.getProblem().hasExitCode() && report.getProblem().getExitCode() == 0);
    if (task.record().hasStuck()) {
      reports.add(
          ProblemReport.newBuilder()
              .setProblem(task.record().getStuck())
              .setSeries(task.id())
              .build());
    }
    // It says all that the run's own reports do, and names the step.
    Optional<ProblemReport> failedStep = PreStartRuns.failure(task);
    if (failedStep.isPresent()) return List.of(describe(view, service, task, failedStep.get()));
    return reports.stream().map(report -> describe(view, service, task, report)).toList();
  }

  /** Adds the task's revision, image and node to a problem report. */
  public static ProblemHistoryEntry describe(
      ClusterView view, ServiceView service, TaskView task, ProblemReport report) {
    RevisionRecord revision = revisionThatRan(service, task);
    return ProblemHistoryEntry.newBuilder()
        .setProblemReport(report)
        .setTemplate(task.template())
        .setRevision(revision.getNumber())
        .setImage(PreStartRuns.imageOf(revision, task.record()))
        .addAllNodes(task.placed() ? List.of(view.nodeName(task.nodeId())) : List.of())
        .build();
  }

  /**
   * Revisions can share a template, as a rollback shares that of the revision it returns to. A
   * replica passes to each new one until it is told to stop, and a run keeps its own.
   */
  private static RevisionRecord revisionThatRan(ServiceView service, TaskView task) {
    Instant lastOrder = instant(task.record().getDesiredTime());
    boolean follows = task.wanted() && !task.isRun();
    return service.record().getRevisionsList().stream()
        .filter(revision -> revision.getTemplate() == task.template())
        .reduce(
            (older, newer) ->
                follows || !instant(newer.getCreateTime()).isAfter(lastOrder) ? newer : older)
        .orElse(service.current());
  }

  /** One entry for each cause and template, oldest first. */
  public static List<ProblemHistoryEntry> byCause(Collection<ProblemHistoryEntry> entries) {
    Map<List<Object>, ProblemHistoryEntry> sums = new LinkedHashMap<>();
    for (ProblemHistoryEntry entry : latestPerSeries(entries)) {
      Cause cause = entry.getProblemReport().getProblem().getCause();
      sums.merge(List.of(cause, entry.getTemplate()), entry, ProblemAggregator::sum);
    }
    return sums.values().stream().sorted(BY_LAST_TIME).toList();
  }

  /**
   * Caps the list's length by merging older entries by cause, and dropping the oldest only if that
   * is not enough. Recent series stay separate, since their counts may still grow.
   */
  public static List<ProblemHistoryEntry> compact(Collection<ProblemHistoryEntry> entries) {
    List<ProblemHistoryEntry> all = latestPerSeries(entries);
    if (all.size() <= MAX_ENTRIES) return all;
    int recent = all.size() - MAX_ENTRIES / 2;
    List<ProblemHistoryEntry> kept = new ArrayList<>(byCause(all.subList(0, recent)));
    kept.addAll(all.subList(recent, all.size()));
    return kept.subList(Math.max(0, kept.size() - MAX_ENTRIES), kept.size());
  }

  /** The latest report of each series, oldest first. */
  private static List<ProblemHistoryEntry> latestPerSeries(
      Collection<ProblemHistoryEntry> entries) {
    Map<List<Object>, ProblemHistoryEntry> series = new LinkedHashMap<>();
    for (ProblemHistoryEntry entry : entries) {
      ProblemReport report = entry.getProblemReport();
      List<Object> key =
          List.of(report.getSeries(), report.getProblem().getCause(), entry.getTemplate());
      series.merge(
          key, entry, (known, next) -> BY_LAST_TIME.compare(next, known) >= 0 ? next : known);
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
    if (instant(first.getFirstTime()).isBefore(instant(problem.getFirstTime()))) {
      problem.setFirstTime(first.getFirstTime());
    }
    return sum.build();
  }
}
