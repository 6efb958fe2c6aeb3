package dev.muster.model.command;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.model.ApiException;
import dev.muster.model.change.Canary;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import java.util.List;

/** Promotes the canaries of a service or a stack: all of them, or none. */
public final class CanaryPromotion {
  private CanaryPromotion() {}

  public static ChangeResponse decide(Proposal proposal, List<ServiceView> services) {
    ClusterView view = proposal.view();
    var recorder = new ServiceChangeRecorder(proposal);
    for (ServiceView service : services) {
      if (Canary.holdsBack(view, service)) promote(proposal, service, recorder);
      else if (rollsOutPromoted(view, service)) recorder.unchanged(service);
    }
    ChangeResponse response = recorder.response();
    if (response.getChangesCount() > 0) return response;
    ServiceView first = services.get(0);
    throw ApiException.refused(
        (services.size() == 1 ? first.name() : first.stack())
            + " has no canary to promote. `muster history` and `muster why` say what became of one");
  }

  /** A second call waits for the same rollout, while that is under way. */
  private static boolean rollsOutPromoted(ClusterView view, ServiceView service) {
    return service
        .rollout(view)
        .filter(rollout -> rollout.getPromoted() && rollout.getState() != ROLLOUT_STATE_COMPLETED)
        .isPresent();
  }

  private static void promote(
      Proposal proposal, ServiceView service, ServiceChangeRecorder recorder) {
    Canary canary = Canary.of(proposal.view(), service).filter(Canary::waits).orElse(null);
    if (canary == null)
      throw ApiException.refused(
          "nothing was promoted, because the canary of %s is not up: %s"
              .formatted(
                  service.name(),
                  ServiceStatus.of(proposal.view(), service).condition(proposal.now()).message()));
    proposal.relyOn(RecordKind.SERVICE, service.name());
    proposal.put(RecordKind.ROLLOUT, canary.promoted());
    recorder.promoted(service);
  }
}
