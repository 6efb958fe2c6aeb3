package dev.muster.model.command;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_CREATED;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_NONE;

import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.ServiceChange;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Restarts the services that depend, with `restart: true`, on one whose tasks a command replaces.
 * The scheduler holds each restart until the dependency meets its condition again.
 */
public final class DependantRestarts {
  private DependantRestarts() {}

  /** Call once the recorder has all of the command's own changes. */
  static void apply(Proposal proposal, ServiceChangeRecorder recorder) {
    Set<String> replaced = new LinkedHashSet<>();
    Deque<String> causes = new ArrayDeque<>();
    for (ServiceChange change : recorder.response().getChangesList()) {
      if (change.getRestarts()) causes.add(change.getService());
      if (change.getRestarts() || change.getKind() == CHANGE_KIND_CREATED)
        replaced.add(change.getService());
    }
    if (causes.isEmpty()) return;
    List<ServiceView> dependants =
        proposal.all(RecordKind.SERVICE).stream()
            .map(ServiceView::new)
            .filter(
                service ->
                    !service.removed() && !service.stopped() && !service.current().getRecovered())
            .filter(
                service ->
                    service.spec().getDependenciesList().stream().anyMatch(Dependency::getRestart)
                        || !service.spec().getTemplate().getNetworkOf().isEmpty())
            .toList();
    while (!causes.isEmpty()) {
      ServiceView cause = proposal.service(causes.remove());
      for (ServiceView service : dependants) {
        // The scheduler replaces such a service's tasks by itself, each with the one it is beside.
        boolean sharesNetwork = service.spec().getTemplate().getNetworkOf().equals(cause.name());
        if (!(sharesNetwork || restartsWith(service, cause)) || !replaced.add(service.name()))
          continue;
        ServiceView restarted = sharesNetwork ? service : new ServiceView(service.restarted());
        proposal.put(RecordKind.SERVICE, restarted.record());
        recorder.restartedAfter(restarted, cause.name());
        causes.add(service.name());
      }
    }
  }

  /** The other services whose tasks a restart of this one would replace. It changes nothing. */
  public static List<String> preview(ClusterView view, ServiceView service) {
    var proposal = new Proposal(view, service.changeTime());
    var recorder = new ServiceChangeRecorder(proposal);
    recorder.restartedAfter(service, service.name());
    apply(proposal, recorder);
    return recorder.response().getChangesList().stream()
        .map(ServiceChange::getService)
        .filter(name -> !name.equals(service.name()))
        .toList();
  }

  private static boolean restartsWith(ServiceView service, ServiceView cause) {
    boolean runsOnce =
        ServiceSpecs.isJob(service.spec())
            || ServiceSpecs.restartPolicy(service.spec()).getCondition() == RESTART_CONDITION_NONE;
    // A rollback runs no finished job again.
    if (!service.stack().equals(cause.stack()) || (runsOnce && cause.rollingBack())) return false;
    return service.spec().getDependenciesList().stream()
        .anyMatch(other -> other.getRestart() && other.getService().equals(cause.name()));
  }
}
