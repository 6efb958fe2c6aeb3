package dev.muster.gateway.leader;

import static dev.muster.api.v1.NodeRole.NODE_ROLE_MANAGER;
import static dev.muster.api.v1.NodeRole.NODE_ROLE_UNSPECIFIED;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.NodeRole;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.command.ManagerRoleChanges;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.EnlistResponse;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.store.v1.ManagerRecord;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/** Handles promotion and demotion of nodes, and responds once the Raft group has changed. */
public final class ManagerRoleHandler {
  // Long enough for the node to start a manager's services and copy the ledger.
  private static final Duration ROLE_CHANGE_TIMEOUT = Duration.ofSeconds(45);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  private final Vertx vertx;
  private final ClusterView view;
  private final LedgerMembership membership;
  private final CommitQueue commits;

  public ManagerRoleHandler(Vertx vertx, LedgerReplica replica, CommitQueue commits) {
    this.vertx = vertx;
    this.view = replica.view();
    this.membership = replica.membership();
    this.commits = commits;
  }

  public static void requireRoom(ClusterView view) {
    ManagerRoleChanges.requireBelowManagerLimit(view);
  }

  /**
   * Sets the node's role, in one commit with another change.
   *
   * @param otherChange the other change, whose proposal already holds the node's record with the
   *     new role
   */
  public Future<ChangeResponse> setRole(
      String actor, String name, NodeRole role, Function<Proposal, ChangeResponse> otherChange) {
    if (role == NodeRole.UNRECOGNIZED) throw ApiException.invalid("role has an unknown value");
    if (role == NODE_ROLE_UNSPECIFIED) return commits.submit(actor, otherChange);
    NodeView node = QueryTarget.node(view, name);
    boolean promoting = role == NODE_ROLE_MANAGER;
    return commits
        .submit(
            actor,
            proposal -> {
              NodeView now = QueryTarget.node(view, node.id());
              if (promoting) roleChanges(proposal).promote(now);
              else roleChanges(proposal).demote(now);
              return otherChange.apply(proposal);
            })
        .compose(
            response ->
                (promoting ? awaitPromotion(actor, node) : awaitDemotion(node))
                    .map(done -> warnIfEvenCount(response)));
  }

  public Future<EnlistResponse> enlist(ManagerRecord managerRecord) {
    return commits
        .submitInternal(proposal -> roleChanges(proposal).registerMember(managerRecord))
        .map(EnlistResponse.getDefaultInstance());
  }

  private Future<Void> awaitPromotion(String actor, NodeView node) {
    return pollUntil(
            () -> view.find(RecordKind.MANAGER, node.id()).filter(ManagerList::isVoter).isPresent())
        .compose(
            promoted -> {
              if (promoted) return Future.succeededFuture();
              String why =
                  view.find(RecordKind.MANAGER, node.id())
                      .map(
                          managerRecord ->
                              "its ledger cannot be reached at "
                                  + managerRecord.getHost()
                                  + ":"
                                  + managerRecord.getLedgerPort())
                      .orElse(
                          "it has not started a manager's services, which only `muster up` and `muster join` can. Its log may say more");
              return commits
                  .submit(
                      actor,
                      proposal -> {
                        roleChanges(proposal).demote(QueryTarget.node(view, node.id()));
                        return ApiException.refused(node.name() + " stays a worker: " + why);
                      })
                  .compose(Future::failedFuture);
            });
  }

  private Future<Void> awaitDemotion(NodeView node) {
    // A manager that demotes itself gets no more updates once it is out of the group, so it checks
    // the voters instead of waiting for its record to be deleted.
    return pollUntil(
            () ->
                view.find(RecordKind.MANAGER, node.id())
                    .filter(
                        manager ->
                            !manager.getMember().equals(membership.memberId())
                                || membership.voters().stream()
                                    .anyMatch(
                                        voter -> voter.member().equals(membership.memberId())))
                    .isEmpty())
        .compose(
            left ->
                left
                    ? Future.succeededFuture()
                    : Future.failedFuture(
                        new ApiException(
                            ErrorCode.DEADLINE_EXCEEDED,
                            node.name()
                                + " is demoted, but keeps its vote until the others have a quorum without it")));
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
    return pollUntil(condition, Instant.now().plus(ROLE_CHANGE_TIMEOUT));
  }

  private Future<Boolean> pollUntil(BooleanSupplier condition, Instant deadline) {
    if (condition.getAsBoolean()) return Future.succeededFuture(true);
    if (Instant.now().isAfter(deadline)) return Future.succeededFuture(false);
    return vertx.timer(POLL_INTERVAL.toMillis()).compose(fired -> pollUntil(condition, deadline));
  }

  private ManagerRoleChanges roleChanges(Proposal proposal) {
    return new ManagerRoleChanges(proposal, membership.reachableVoters());
  }
}
