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

/**
 * Handles promotion and demotion of nodes, and responds once the Raft group has changed.
 */
public final class ManagerRoleHandler {
  // Long enough for the node to start a manager's services and copy the ledger.
  private static final Duration PATIENCE = Duration.ofSeconds(45);
  private static final Duration LOOK = Duration.ofMillis(100);

  private final Vertx vertx;
  private final ClusterView view;
  private final LedgerMembership group;
  private final CommitQueue commits;

  public ManagerRoleHandler(Vertx vertx, LedgerReplica replica, CommitQueue commits) {
    this.vertx = vertx;
    this.view = replica.view();
    this.group = replica.group();
    this.commits = commits;
  }

  public static void requireRoom(ClusterView view) {
    ManagerRoleChanges.requireRoom(view);
  }

  /**
   * Sets the node's role, in one commit with another change.
   *
   * @param along the other change, whose proposal already holds the node's record with the new role
   */
  public Future<ChangeResponse> set(
      String actor, String name, NodeRole role, Function<Proposal, ChangeResponse> along) {
    if (role == NodeRole.UNRECOGNIZED) throw ApiException.invalid("role has an unknown value");
    if (role == NODE_ROLE_UNSPECIFIED) return commits.make(actor, along);
    NodeView node = QueryTarget.node(view, name);
    boolean promoting = role == NODE_ROLE_MANAGER;
    return commits
        .make(
            actor,
            proposal -> {
              NodeView now = QueryTarget.node(view, node.id());
              if (promoting) changes(proposal).promote(now);
              else changes(proposal).demote(now);
              return along.apply(proposal);
            })
        .compose(
            response ->
                (promoting ? awaitSeat(actor, node) : awaitLeave(node))
                    .map(done -> advise(response)));
  }

  public Future<EnlistResponse> enlist(ManagerRecord offer) {
    return commits
        .apply(proposal -> changes(proposal).enlist(offer))
        .map(EnlistResponse.getDefaultInstance());
  }

  private Future<Void> awaitSeat(String actor, NodeView node) {
    return until(
            () -> view.find(RecordKind.MANAGER, node.id()).filter(ManagerList::seated).isPresent())
        .compose(
            seated -> {
              if (seated) return Future.succeededFuture();
              String why =
                  view.find(RecordKind.MANAGER, node.id())
                      .map(
                          offer ->
                              "its ledger cannot be reached at "
                                  + offer.getHost()
                                  + ":"
                                  + offer.getLedgerPort())
                      .orElse(
                          "it has not started a manager's services, which only `muster up` and `muster join` can. Its log may say more");
              return commits
                  .make(
                      actor,
                      proposal -> {
                        changes(proposal).demote(QueryTarget.node(view, node.id()));
                        return ApiException.refused(node.name() + " stays a worker: " + why);
                      })
                  .compose(Future::failedFuture);
            });
  }

  private Future<Void> awaitLeave(NodeView node) {
    // A manager that demotes itself gets no more updates once it is out of the group, so it checks
    // the voters instead of waiting for its record to be deleted.
    return until(
            () ->
                view.find(RecordKind.MANAGER, node.id())
                    .filter(
                        manager ->
                            !manager.getMember().equals(group.member())
                                || group.voters().stream()
                                    .anyMatch(voter -> voter.member().equals(group.member())))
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

  private ChangeResponse advise(ChangeResponse response) {
    long managers = view.all(RecordKind.MANAGER).stream().filter(ManagerList::seated).count();
    if (managers % 2 == 1) return response;
    return response.toBuilder()
        .addWarnings(
            "%d managers outlast no more failures than %d; use an odd number"
                .formatted(managers, managers - 1))
        .build();
  }

  private Future<Boolean> until(BooleanSupplier condition) {
    return until(condition, Instant.now().plus(PATIENCE));
  }

  private Future<Boolean> until(BooleanSupplier condition, Instant deadline) {
    if (condition.getAsBoolean()) return Future.succeededFuture(true);
    if (Instant.now().isAfter(deadline)) return Future.succeededFuture(false);
    return vertx.timer(LOOK.toMillis()).compose(fired -> until(condition, deadline));
  }

  private ManagerRoleChanges changes(Proposal proposal) {
    return new ManagerRoleChanges(proposal, group.answering());
  }
}
