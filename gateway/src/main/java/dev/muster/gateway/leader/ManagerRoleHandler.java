package dev.muster.gateway.leader;

import static dev.muster.api.v1.NodeRole.NODE_ROLE_MANAGER;
import static dev.muster.api.v1.NodeRole.NODE_ROLE_UNSPECIFIED;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.NodeRole;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.command.ManagerRoleChanges;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.EnlistResponse;
import dev.muster.state.commit.CommitQueue;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.time.SteadyClock;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/** Handles promotion and demotion of nodes, and responds once the Raft group has changed. */
public record ManagerRoleHandler(
    Vertx vertx, ClusterView view, LedgerMembership membership, CommitQueue commits) {
  // Long enough for the node to start a manager's services and copy the ledger.
  private static final Duration ROLE_CHANGE_TIMEOUT = Duration.ofSeconds(45);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  /** Updates a node. A change of its role is in the same commit as the other changes. */
  public Future<ChangeResponse> updateNode(CertificateIdentity caller, UpdateNodeRequest request) {
    String actor = caller.name();
    NodeRole role = request.getRole();
    Function<Proposal, ChangeResponse> update =
        proposal -> new NodeAdminChanges(proposal).update(request);
    if (role == NodeRole.UNRECOGNIZED) throw ApiException.invalid("role has an unknown value");
    if (role == NODE_ROLE_UNSPECIFIED) return commits.submit(actor, update);
    NodeView node = QueryTarget.node(view, request.getNode());
    boolean promoting = role == NODE_ROLE_MANAGER;
    return commits
        .submit(
            actor,
            proposal -> {
              NodeView now = QueryTarget.node(view, node.id());
              if (promoting) roleChanges(proposal).promote(now);
              else roleChanges(proposal).demote(now);
              return update.apply(proposal);
            })
        .compose(done -> (promoting ? awaitPromotion(actor, node) : awaitDemotion(node)).map(done))
        .map(this::warnIfEvenCount);
  }

  public Future<EnlistResponse> enlist(ManagerRecord managerRecord) {
    return commits
        .submitInternal(proposal -> roleChanges(proposal).registerMember(managerRecord))
        .map(EnlistResponse.getDefaultInstance());
  }

  private Future<Void> awaitPromotion(String actor, NodeView node) {
    return pollUntil(() -> manager(node).filter(ManagerList::isVoter).isPresent())
        .compose(promoted -> promoted ? Future.succeededFuture() : undoPromotion(actor, node));
  }

  private Future<Void> undoPromotion(String actor, NodeView node) {
    String why =
        manager(node)
            .map(
                one ->
                    "its ledger cannot be reached at " + one.getHost() + ":" + one.getLedgerPort())
            .orElse(
                "it has not started a manager's services, which only `muster up` and `muster join` can. Its log may say more");
    Function<Proposal, ApiException> demote =
        proposal -> {
          roleChanges(proposal).demote(QueryTarget.node(view, node.id()));
          return ApiException.refused(node.name() + " stays a worker: " + why);
        };
    return commits.submit(actor, demote).compose(Future::failedFuture);
  }

  private Future<Void> awaitDemotion(NodeView node) {
    String late =
        node.name() + " is demoted, but keeps its vote until the others have a quorum without it";
    return pollUntil(() -> manager(node).filter(this::isInGroup).isEmpty())
        .compose(
            left ->
                left
                    ? Future.succeededFuture()
                    : Future.failedFuture(new ApiException(ErrorCode.DEADLINE_EXCEEDED, late)));
  }

  /**
   * A manager that demotes itself gets no more updates once it is out of the group, so it checks
   * the voters instead of waiting for its record to be deleted.
   */
  private boolean isInGroup(ManagerRecord manager) {
    String self = membership.memberId();
    return !manager.getMember().equals(self)
        || membership.voters().stream().anyMatch(voter -> voter.member().equals(self));
  }

  private Optional<ManagerRecord> manager(NodeView node) {
    return view.find(RecordKind.MANAGER, node.id());
  }

  private ChangeResponse warnIfEvenCount(ChangeResponse response) {
    long managers = view.all(RecordKind.MANAGER).stream().filter(ManagerList::isVoter).count();
    if (managers % 2 == 1) return response;
    return response.toBuilder()
        .addWarnings(
            "%d managers outlast no more failures than %d; use an odd number"
                .formatted(managers, managers - 1))
        .build();
  }

  private Future<Boolean> pollUntil(BooleanSupplier condition) {
    return pollUntil(condition, SteadyClock.now().plus(ROLE_CHANGE_TIMEOUT));
  }

  private Future<Boolean> pollUntil(BooleanSupplier condition, Instant deadline) {
    if (condition.getAsBoolean()) return Future.succeededFuture(true);
    if (SteadyClock.now().isAfter(deadline)) return Future.succeededFuture(false);
    return vertx.timer(POLL_INTERVAL.toMillis()).compose(fired -> pollUntil(condition, deadline));
  }

  private ManagerRoleChanges roleChanges(Proposal proposal) {
    return new ManagerRoleChanges(proposal, membership.reachableVoters());
  }
}
