package dev.muster.gateway.change;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;

import dev.muster.state.change.Revisions;
import dev.muster.state.model.Kind;
import dev.muster.state.model.Proposal;
import dev.muster.state.model.ServiceView;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.List;

/**
 * Revisions that only bring a secret's or a config's new content. Docker's client sends a stack's
 * files one by one and its services last, so such a revision may be half of what a user deployed.
 */
final class Rotations {
  private Rotations() {}

  /** As {@link Revisions#append}, and notes a rotation that the draft overtakes. */
  static ServiceView append(Proposal proposal, ServiceView service, RevisionRecord.Builder draft) {
    ServiceRecord.Builder record = service.record().toBuilder();
    if (rotating(service) && !rolledOut(proposal, service))
      record.getRevisionsBuilder(record.getRevisionsCount() - 1).setUnfit(true);
    return Revisions.append(proposal, record.build(), draft);
  }

  private static boolean rotating(ServiceView service) {
    List<RevisionRecord> history = service.history();
    if (history.size() < 2 || service.current().hasRollback()) return false;
    RevisionRecord before = history.get(history.size() - 2);
    return Revisions.same(
        before.toBuilder().clearContents(), service.current().toBuilder().clearContents());
  }

  private static boolean rolledOut(Proposal proposal, ServiceView service) {
    return proposal
        .view()
        .find(Kind.ROLLOUT, service.name())
        .filter(service::describedBy)
        .filter(rollout -> rollout.getState() == ROLLOUT_STATE_COMPLETED)
        .isPresent();
  }
}
