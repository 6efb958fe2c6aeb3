package dev.muster.model.command;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Dependency;
import dev.muster.model.ApiException;
import dev.muster.model.change.DependencyOrder;
import dev.muster.model.run.OneOffRuns;
import dev.muster.model.run.ScheduledRuns;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Marks services of one stack as stopped or started. The scheduler keeps their order. */
public final class StopAndStart {
  private StopAndStart() {}

  /** Also stops the services that share the network of one of these, since that goes with it. */
  public static ChangeResponse stop(Proposal proposal, List<ServiceView> services) {
    List<ServiceView> stack = stackOf(proposal.view(), services.get(0));
    Set<String> names = withFollowers(proposal.view(), services);
    var recorder = new ServiceChangeRecorder(proposal);
    for (ServiceView service : stack) {
      if (names.contains(service.name())) {
        ServiceChanges.requireFullSpec(service);
        if (service.stopped()) recorder.unchanged(service);
        else setStopped(proposal, service, /* stopped= */ true, recorder);
      } else if (!service.stopped()) {
        service.spec().getDependenciesList().stream()
            .map(Dependency::getService)
            .filter(names::contains)
            .forEach(
                other ->
                    recorder.warn(
                        service.name() + " depends on " + other + ", and is not stopped"));
      }
    }
    return recorder.response();
  }

  /** The names of these services, and of all that a stop of them takes along. */
  public static Set<String> withFollowers(ClusterView view, List<ServiceView> services) {
    List<ServiceView> stack = stackOf(view, services.get(0));
    Set<String> names =
        services.stream().map(ServiceView::name).collect(toCollection(HashSet::new));
    for (int known = 0; known < names.size(); ) {
      known = names.size();
      for (ServiceView service : stack) {
        if (names.contains(service.spec().getTemplate().getNetworkOf())) names.add(service.name());
      }
    }
    return names;
  }

  /** Also starts the stopped services that these need. */
  public static ChangeResponse start(Proposal proposal, List<ServiceView> services) {
    ClusterView view = proposal.view();
    Set<String> named = services.stream().map(ServiceView::name).collect(toSet());
    Set<String> needed = new HashSet<>();
    for (ServiceView service : services)
      needed.addAll(DependencyOrder.withDependencies(view, service, other -> !other.getOptional()));
    var recorder = new ServiceChangeRecorder(proposal);
    for (ServiceView service : stackOf(view, services.get(0))) {
      if (service.stopped() && needed.contains(service.name())) {
        setStopped(proposal, service, /* stopped= */ false, recorder);
      } else if (named.contains(service.name())) recorder.unchanged(service);
    }
    return recorder.response();
  }

  static void setStopped(
      Proposal proposal, ServiceView service, boolean stopped, ServiceChangeRecorder recorder) {
    if (!stopped) requireNoFailedUpdate(proposal, service);
    ServiceRecord next = service.record().toBuilder().setStopped(stopped).build();
    proposal.put(RecordKind.SERVICE, next);
    if (stopped) OneOffRuns.stopAll(proposal, service);
    else ScheduledRuns.passOver(proposal, service.name());
    recorder.stoppedOrStarted(new ServiceView(next));
  }

  /**
   * The old tasks that a paused rollout had spared are gone, so every slot would get the failure.
   */
  private static void requireNoFailedUpdate(Proposal proposal, ServiceView service) {
    proposal.relyOn(RecordKind.ROLLOUT, service.name());
    Optional<RolloutRecord> paused =
        proposal
            .find(RecordKind.ROLLOUT, service.name())
            .filter(rollout -> rollout.getState() == ROLLOUT_STATE_PAUSED)
            .filter(
                rollout ->
                    rollout.getTemplate() == service.template()
                        && rollout.getStableTemplate() != 0);
    if (paused.isPresent())
      throw ApiException.refused(
          "nothing was started, because the last update of %s is paused: %s. Roll it back first, or deploy a corrected file"
              .formatted(service.name(), paused.get().getFailure()));
  }

  private static List<ServiceView> stackOf(ClusterView view, ServiceView service) {
    if (service.stack().isEmpty()) return List.of(service);
    return view.liveServices().filter(other -> other.stack().equals(service.stack())).toList();
  }
}
