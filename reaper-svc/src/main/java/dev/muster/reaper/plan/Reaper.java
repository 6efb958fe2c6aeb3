package dev.muster.reaper.plan;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.Reconciler;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ViewChanges;
import dev.muster.store.v1.PortLease;
import dev.muster.store.v1.PortRecord;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Cleans up what is orphaned or stuck, for one service, node, port or network at a time. */
public final class Reaper implements Reconciler<Reaper.Subject> {
  /** The kind of a subject. */
  public enum Scope {
    SERVICE,
    NODE,
    PORT,
    NETWORK
  }

  /** One service, node, port or network to sweep. */
  public record Subject(Scope scope, String name) {}

  private record ReleasingPortsKey() implements DerivedCache.CacheKey<List<String>> {}

  private final ReaperConfig config;

  public Reaper(ReaperConfig config) {
    this.config = config;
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
  public Collection<Subject> affectedSubjects(ClusterView view, ViewChanges changes) {
    Set<Subject> affected = new LinkedHashSet<>();
    changes.services().forEach(name -> affected.add(new Subject(Scope.SERVICE, name)));
    changes.nodes().forEach(node -> affected.add(new Subject(Scope.NODE, node)));
    for (String node : changes.eligibilityChanged()) {
      view.tasksOn(node).forEach(task -> affected.add(new Subject(Scope.SERVICE, task.service())));
    }
    changes.names(RecordKind.PORT).forEach(name -> affected.add(new Subject(Scope.PORT, name)));
    if (!changes.nodes().isEmpty())
      releasingPorts(view).forEach(name -> affected.add(new Subject(Scope.PORT, name)));
    Set<String> services = Set.copyOf(changes.names(RecordKind.SERVICE));
    if (!services.isEmpty())
      portsWithLease(view, lease -> services.contains(lease.getService()))
          .forEach(name -> affected.add(new Subject(Scope.PORT, name)));
    if (!changes.eligibilityChanged().isEmpty())
      addAll(affected, Scope.NETWORK, view, RecordKind.NETWORK);
    for (String service : changes.services())
      view.networksOf(service).forEach(name -> affected.add(new Subject(Scope.NETWORK, name)));
    for (String node : changes.nodes()) {
      for (String name : view.networksOn(node)) {
        if (view.find(RecordKind.NETWORK, name)
            .filter(network -> network.getAttachmentsCount() > 0)
            .isPresent()) affected.add(new Subject(Scope.NETWORK, name));
      }
    }
    return affected;
  }

  @Override
  public void decide(Subject subject, Proposal proposal) {
    switch (subject.scope()) {
      case SERVICE -> new TaskSweep(proposal, subject.name(), config).decide();
      case NODE -> StraySweep.decide(proposal, subject.name());
      case PORT -> PortLeaseSweep.decide(proposal, subject.name());
      case NETWORK -> NetworkSweep.decide(proposal, subject.name());
    }
  }

  private static List<String> releasingPorts(ClusterView view) {
    return view.cachedForKind(
        RecordKind.PORT,
        new ReleasingPortsKey(),
        () -> portsWithLease(view, lease -> !lease.getReleaseId().isEmpty()));
  }

  private static List<String> portsWithLease(ClusterView view, Predicate<PortLease> filter) {
    return view.all(RecordKind.PORT).stream()
        .filter(port -> port.getLeasesList().stream().anyMatch(filter))
        .map(PortRecord::getName)
        .toList();
  }

  private static <T> void addAll(
      Set<Subject> subjects, Scope scope, ClusterView view, RecordKind<T> kind) {
    view.all(kind).forEach(value -> subjects.add(new Subject(scope, kind.name(value))));
  }
}
