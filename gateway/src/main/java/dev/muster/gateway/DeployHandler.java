package dev.muster.gateway;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.Plan;
import dev.muster.api.v1.RebalanceRequest;
import dev.muster.api.v1.Registry;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.SetRegistryRequest;
import dev.muster.api.v1.StackSpec;
import dev.muster.gateway.agents.AgentSessions;
import dev.muster.loader.LoadException;
import dev.muster.loader.LoadedStack;
import dev.muster.loader.StackLoader;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.access.ScopeGuard;
import dev.muster.model.command.BindSourceRecorder;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.command.DeployDryRun;
import dev.muster.model.command.DeployPlanner;
import dev.muster.model.command.ImagePinPlanner;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.model.command.StackSpecValidator;
import dev.muster.model.command.VolumeValidator;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.LoginOwner;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.state.commit.CommitQueue;
import dev.muster.time.SteadyClock;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Runs a deploy from request to commit: parses and validates the stack, asks the nodes about its
 * images and host paths, then commits all or nothing. Also serves the calls that share these steps.
 *
 * @param dryRuns one thread for dry runs. They run the scheduler, which on the gateway's event loop
 *     would delay the agents' heartbeats.
 */
record DeployHandler(
    Vertx vertx,
    ClusterView view,
    CommitQueue commits,
    AgentSessions agents,
    ChangeContext context,
    SchedulerPreview scheduler,
    WorkerExecutor dryRuns) {
  // A little longer than the interval at which an agent polls its engine's inventory.
  private static final Duration VOLUME_REPORT_TIMEOUT = Duration.ofSeconds(4);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(250);

  /** A request with a validated spec, and the nodes' replies about its images and host paths. */
  private record PreparedDeploy(
      DeployRequest request,
      List<String> warnings,
      Map<String, Map<String, ResolveReply>> replies,
      BindSourceRecorder hostPaths) {}

  Future<ChangeResponse> deploy(CertificateIdentity caller, DeployRequest request) {
    return prepare(caller, request)
        .compose(
            deploy -> {
              List<String> wanted = wantedImages(view, deploy);
              if (wanted.isEmpty())
                return commits.submitAs(caller, proposal -> decideUnlessWanting(proposal, deploy));
              // Whatever would refuse the deploy does so before the user waits for an upload.
              Function<Proposal, ChangeResponse> trial =
                  ScopeGuard.around(caller, proposal -> decide(proposal, deploy));
              return dryRun(copy -> trial.apply(new Proposal(copy, Instant.now())))
                  .map(ChangeResponse.newBuilder().addAllWantedImages(wanted).build());
            });
  }

  /** An earlier change in the queue may have altered which images the deploy needs. */
  private ChangeResponse decideUnlessWanting(Proposal proposal, PreparedDeploy deploy) {
    List<String> wanted = wantedImages(proposal.view(), deploy);
    return wanted.isEmpty()
        ? decide(proposal, deploy)
        : ChangeResponse.newBuilder().addAllWantedImages(wanted).build();
  }

  private static List<String> wantedImages(ClusterView view, PreparedDeploy deploy) {
    if (deploy.request().getLocalImagesCount() == 0) return List.of();
    return new ImagePinPlanner(view, deploy.request()).wantedImages(deploy.replies());
  }

  private ChangeResponse decide(Proposal proposal, PreparedDeploy deploy) {
    ChangeResponse response =
        new DeployPlanner(proposal, deploy.request(), context).decide(deploy.replies());
    deploy.hostPaths().decide(proposal);
    return response.toBuilder()
        .clearWarnings()
        .addAllWarnings(deploy.warnings())
        .addAllWarnings(response.getWarningsList())
        .build();
  }

  Future<Plan> plan(CertificateIdentity caller, DeployRequest request) {
    return prepare(caller, request).compose(deploy -> dryRun(copy -> plan(copy, deploy)));
  }

  private Plan plan(ClusterView copy, PreparedDeploy deploy) {
    Plan plan =
        new DeployDryRun(copy, scheduler, Instant.now())
            .run(deploy.request(), context, deploy.replies(), deploy.hostPaths());
    return plan.toBuilder()
        .addAllWantedImages(wantedImages(copy, deploy))
        .clearWarnings()
        .addAllWarnings(deploy.warnings())
        .addAllWarnings(plan.getWarningsList())
        .build();
  }

  Future<ChangeResponse> rebalance(CertificateIdentity caller, RebalanceRequest request) {
    Function<Proposal, ChangeResponse> moves =
        proposal -> new NodeAdminChanges(proposal).rebalance(scheduler);
    return request.getDryRun() ? preview(caller, moves) : commits.submit(caller.name(), moves);
  }

  /** What a decision would change or why it would be refused. Nothing is committed. */
  Future<ChangeResponse> preview(
      CertificateIdentity caller, Function<Proposal, ChangeResponse> decision) {
    Function<Proposal, ChangeResponse> trial = ScopeGuard.around(caller, decision);
    return dryRun(
        copy -> trial.apply(new Proposal(copy, Instant.now())).toBuilder().clearWait().build());
  }

  /** Runs the work on a copy of the view. */
  private <T> Future<T> dryRun(Function<ClusterView, T> work) {
    Supplier<ClusterView> snapshot = view.snapshot();
    return dryRuns.executeBlocking(() -> work.apply(snapshot.get()), /* ordered= */ false);
  }

  /** Stores the cluster's registry login after a node's engine has logged in with it. */
  Future<Registry> login(CertificateIdentity caller, SetRegistryRequest request) {
    RegistryCredential login =
        RegistryCredential.newBuilder()
            .setRegistry(request.getRegistry())
            .setUsername(request.getUsername())
            .setPassword(request.getPassword())
            .setIdentityToken(request.getIdentityToken())
            .build();
    Function<Proposal, Registry> store =
        proposal -> RegistryLoginChanges.set(proposal, context.cipher(), LoginOwner.CLUSTER, login);
    return agents.images().tryLogin(login).compose(done -> commits.submit(caller.name(), store));
  }

  private Future<PreparedDeploy> prepare(CertificateIdentity caller, DeployRequest request) {
    var scope = CallerScope.of(view, caller);
    scope.requireStack(request.getStack());
    // One at a time: parsing a large file takes many times its size in memory.
    return vertx
        .executeBlocking(() -> load(request), /* ordered= */ true)
        .compose(
            stack -> {
              ScopeGuard.checkRequest(scope, request.getStack(), stack.spec());
              return askNodes(request.toBuilder().setSpec(stack.spec()).build(), stack.warnings());
            });
  }

  private Future<PreparedDeploy> askNodes(DeployRequest request, List<String> warnings) {
    StackSpec spec = BindSourceRecorder.requireReplacedFiles(view, request.getSpec());
    var images =
        awaitVolumes(request, SteadyClock.now().plus(VOLUME_REPORT_TIMEOUT))
            .compose(
                settled ->
                    agents.images().check(new ImagePinPlanner(view, request), context.cipher()));
    return images
        .compose(resolved -> agents.hostPaths().check(spec.getHostPathsMap().keySet()))
        .map(found -> new BindSourceRecorder(spec, found))
        .map(hostPaths -> new PreparedDeploy(request, warnings, images.result(), hostPaths));
  }

  /**
   * Waits briefly for the volume check to pass. The user may have just removed a conflicting
   * volume, as an error advised, and the node may not have reported that yet.
   */
  private Future<Void> awaitVolumes(DeployRequest request, Instant deadline) {
    if (VolumeValidator.passes(view, request.getStack(), request.getSpec())
        || SteadyClock.now().isAfter(deadline)) return Future.succeededFuture();
    return vertx.timer(POLL_INTERVAL.toMillis()).compose(fired -> awaitVolumes(request, deadline));
  }

  private static LoadedStack load(DeployRequest request) {
    if (request.getVariablesCount() > 0 && request.hasSpec())
      throw ApiException.invalid("variables go with yaml; a spec is taken as it is");
    LoadedStack stack =
        switch (request.getSourceCase()) {
          case SPEC -> new LoadedStack(request.getSpec(), Map.of(), List.of());
          case YAML -> read(request);
          case SOURCE_NOT_SET -> throw ApiException.invalid("give the stack as yaml or as a spec");
        };
    StackSpecValidator.validate(request.getStack(), stack.spec());
    List<String> services =
        stack.spec().getServicesList().stream().map(ServiceSpec::getName).toList();
    if (!services.containsAll(request.getLocalImagesMap().keySet()))
      throw ApiException.invalid("local_images names a service that is not in the stack");
    return stack;
  }

  private static LoadedStack read(DeployRequest request) {
    try {
      return StackLoader.fromText(request.getStack(), request.getYaml(), request.getVariablesMap());
    } catch (LoadException bad) {
      throw ApiException.invalid(String.valueOf(bad.getMessage()));
    }
  }
}
