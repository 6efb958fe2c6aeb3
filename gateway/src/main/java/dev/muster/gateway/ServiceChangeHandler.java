package dev.muster.gateway;

import static dev.muster.gateway.api.ApiHandler.unary;
import static io.vertx.core.Future.succeededFuture;

import com.google.protobuf.Message;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.DiffDeploysRequest;
import dev.muster.api.v1.DiffDeploysResponse;
import dev.muster.api.v1.ListDeploysRequest;
import dev.muster.api.v1.ListDeploysResponse;
import dev.muster.api.v1.ListProblemsRequest;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.RemoveStackRequest;
import dev.muster.api.v1.RollbackStackRequest;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.gateway.api.ApiHandler;
import dev.muster.model.access.CallerScope;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.command.StackRollback;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.query.DeployQueries;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.state.commit.CommitQueue;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import java.time.Instant;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Serves the calls that change services and stacks, and those that say what came of them. */
record ServiceChangeHandler(
    ClusterView view,
    CommitQueue commits,
    DeployHandler deploys,
    ChangeContext context,
    RefusedCommandLog refusedCommands) {
  /**
   * Serves a call by committing one decision, and remembers a refusal under the target's name, for
   * `muster why`.
   */
  <Q extends Message> ApiHandler change(
      Q type, Function<Q, String> target, BiFunction<ServiceChanges, Q, ChangeResponse> change) {
    return unary(
        type,
        (caller, request) -> {
          String service = target.apply(request);
          return refusedCommands.track(
              QueryTarget.service(scope(caller), service).stack(),
              service,
              commits.submitAs(
                  caller, proposal -> change.apply(new ServiceChanges(proposal), request)));
        });
  }

  /** Like {@link #change}, for a call whose target is a service or a whole stack. */
  <Q extends Message> ApiHandler changeEach(
      Q type,
      Function<Q, String> target,
      BiFunction<Proposal, List<ServiceView>, ChangeResponse> change) {
    return unary(
        type,
        (caller, request) -> {
          String name = target.apply(request);
          return refusedCommands.track(
              QueryTarget.liveServices(scope(caller), name).get(0).stack(),
              name,
              commits.submitAs(
                  caller,
                  proposal ->
                      change.apply(proposal, QueryTarget.liveServices(scope(caller), name))));
        });
  }

  Future<ChangeResponse> deploy(CertificateIdentity caller, DeployRequest request) {
    return refusedCommands.track(request.getStack(), deploys.deploy(caller, request));
  }

  Future<ChangeResponse> rollBackStack(CertificateIdentity caller, RollbackStackRequest request) {
    String stack = request.getStack();
    QueryTarget.stack(scope(caller), stack);
    return refusedCommands.track(
        stack, commits.submitAs(caller, proposal -> rollBack(proposal, request)));
  }

  Future<ChangeResponse> planRollback(CertificateIdentity caller, RollbackStackRequest request) {
    QueryTarget.stack(scope(caller), request.getStack());
    return deploys.preview(caller, proposal -> rollBack(proposal, request));
  }

  private ChangeResponse rollBack(Proposal proposal, RollbackStackRequest request) {
    var rollback = new StackRollback(proposal, request.getStack());
    return request.getDeploy() == 0
        ? rollback.decide(context)
        : rollback.returnTo(request.getDeploy(), context);
  }

  Future<ListDeploysResponse> listDeploys(CertificateIdentity caller, ListDeploysRequest request) {
    return succeededFuture(
        new DeployQueries(scope(caller), request.getStack()).list(Instant.now()));
  }

  Future<DiffDeploysResponse> diffDeploys(CertificateIdentity caller, DiffDeploysRequest request) {
    return succeededFuture(
        new DeployQueries(scope(caller), request.getStack())
            .diff(request.getFrom(), request.getTo()));
  }

  Future<ChangeResponse> removeStack(CertificateIdentity caller, RemoveStackRequest request) {
    String stack = request.getStack();
    return refusedCommands.track(
        stack,
        commits.submitAs(
            caller, proposal -> new ServiceChanges(proposal, scope(caller)).removeStack(stack)));
  }

  Future<ListProblemsResponse> listProblems(
      CertificateIdentity caller, ListProblemsRequest request) {
    CallerScope scope = scope(caller);
    String target = request.getTarget();
    List<ServiceProblem> refusals = refusedCommands.refusalsOf(scope, target);
    // If a stack's first deploy was refused, the stack does not exist and cannot be queried.
    ListProblemsResponse known =
        refusals.isEmpty() || QueryTarget.find(scope, target).isPresent()
            ? new ClusterQueries(scope).problems(target, Instant.now())
            : ListProblemsResponse.getDefaultInstance();
    return succeededFuture(known.toBuilder().addAllProblems(refusals).build());
  }

  private CallerScope scope(CertificateIdentity caller) {
    return CallerScope.of(view, caller);
  }
}
