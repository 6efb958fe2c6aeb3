package dev.muster.reaper.plan;

import dev.muster.model.view.ChangeSet;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.Reconciler;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.PortLease;
import dev.muster.store.v1.PortRecord;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Cleans up what is orphaned or stuck, for one service, node, port or network at a time.
 */
public final class Reaper implements Reconciler<Reaper.Subject> {
  /**
   * The kind of a subject.
   */
  public enum Scope {
    SERVICE,
    NODE,
    PORT,
    NETWORK
  }

  /**
   * One service, node, port or network to sweep.
   */
  public record Subject(Scope scope, String name) {}

  private record Releasing() implements DerivedCache.Question<List<String>> {}

  private final ReaperConfig patience;

  public Reaper(ReaperConfig patience) {
    this.patience = patience;
  }

  @Override
  public Collection<Subject> subjects(ClusterView view) {
    Set<Subject> all = new LinkedHashSet<>();
    view.servicesWithTasks().forEach(name -> all.add(new Subject(Scope.SERVICE, name)));
    Stream.of(RecordKind.SERVICE, RecordKind.ROLLOUT, RecordKind.HISTORY)
        .forEach(kind -> addAll(all, Scope.SERVICE, view, kind));
    Stream.of(RecordKind.NODE, RecordKind.SWEEP)
        .forEach(kind -> addAll(all, Scope.NODE, view, kind));
    addAll(all, Scope.PORT, view, RecordKind.PORT);
    addAll(all, Scope.NETWORK, view, RecordKind.NETWORK);
    return all;
  }

  @Override
  public Collection<Subject> woken(ClusterView view, ChangeSet touched) {
    Set<Subject> woken = new LinkedHashSet<>();
    touched.services().forEach(name -> woken.add(new Subject(Scope.SERVICE, name)));
    touched.nodes().forEach(node -> woken.add(new Subject(Scope.NODE, node)));
    for (String node : touched.refitted()) {
      view.tasksOn(node)
          .forEach(task -> woken.add(new Subject(Scope.SERVICE, task.record().getService())));
    }
    touched.names(RecordKind.PORT).forEach(name -> woken.add(new Subject(Scope.PORT, name)));
    if (!touched.nodes().isEmpty())
      releasing(view).forEach(name -> woken.add(new Subject(Scope.PORT, name)));
    Set<String> services = Set.copyOf(touched.names(RecordKind.SERVICE));
    if (!services.isEmpty())
      ports(view, lease -> services.contains(lease.getService()))
          .forEach(name -> woken.add(new Subject(Scope.PORT, name)));
    if (!touched.refitted().isEmpty()) addAll(woken, Scope.NETWORK, view, RecordKind.NETWORK);
    for (String service : touched.services())
      view.networksOf(service).forEach(name -> woken.add(new Subject(Scope.NETWORK, name)));
    return woken;
  }

  @Override
  public void decide(Subject subject, Proposal proposal) {
    Runnable sweep =
        switch (subject.scope()) {
          case SERVICE -> new TaskSweep(proposal, subject.name(), patience)::decide;
          case NODE -> () -> StraySweep.decide(proposal, subject.name());
          case PORT -> () -> PortLeaseSweep.decide(proposal, subject.name());
          case NETWORK -> () -> NetworkSweep.decide(proposal, subject.name());
        };
    sweep.run();
  }

  private static List<String> releasing(ClusterView view) {
    return view.ofAll(
        RecordKind.PORT,
        new Releasing(),
        () -> ports(view, lease -> !lease.getReleaseId().isEmpty()));
  }

  private static List<String> ports(ClusterView view, Predicate<PortLease> sought) {
    return view.all(RecordKind.PORT).stream()
        .filter(port -> port.getLeasesList().stream().anyMatch(sought))
        .map(PortRecord::getName)
        .toList();
  }

  private static <T> void addAll(
      Set<Subject> subjects, Scope scope, ClusterView view, RecordKind<T> kind) {
    view.all(kind).forEach(value -> subjects.add(new Subject(scope, kind.nameOf().apply(value))));
  }
}
