package dev.muster.gateway;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.Plan;
import dev.muster.api.v1.Registry;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.gateway.agents.AgentSessions;
import dev.muster.gateway.agents.HostPathChecker;
import dev.muster.gateway.agents.ImageResolver;
import dev.muster.loader.LoadException;
import dev.muster.loader.LoadedStack;
import dev.muster.loader.StackLoader;
import dev.muster.model.ApiException;
import dev.muster.model.command.CommandContext;
import dev.muster.model.command.DeployDryRun;
import dev.muster.model.command.DeployPlanner;
import dev.muster.model.command.HostPathPlanner;
import dev.muster.model.command.ImagePlanner;
import dev.muster.model.command.RegistryCredentials;
import dev.muster.model.command.SpecValidator;
import dev.muster.model.command.VolumeValidator;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.state.commit.CommitQueue;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * Runs a deploy from request to commit: parses and validates the stack, asks the nodes about its
 * images and host paths, then commits all or nothing.
 */
final class DeployHandler {
  // A little longer than the interval at which an agent polls its engine's inventory.
  private static final Duration VOLUME_REPORT_TIMEOUT = Duration.ofSeconds(4);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(250);

  /** A request with a validated spec, and the nodes' replies about its images and host paths. */
  private record PreparedDeploy(
      DeployRequest request,
      List<String> warnings,
      Map<String, Map<String, ResolveReply>> replies,
      HostPathPlanner hostPaths) {}

  private final Vertx vertx;
  private final ClusterView view;
  private final CommitQueue commits;
  private final ImageResolver images;
  private final HostPathChecker hostPaths;
  private final CommandContext commandContext;
  private final SchedulerPreview scheduler;
  private final DryRunExecutor dryRuns;

  DeployHandler(
      Vertx vertx,
      ClusterView view,
      CommitQueue commits,
      AgentSessions agents,
      CommandContext commandContext,
      SchedulerPreview scheduler,
      DryRunExecutor dryRuns) {
    this.dryRuns = dryRuns;
    this.commandContext = commandContext;
    this.scheduler = scheduler;
    this.vertx = vertx;
    this.view = view;
    this.commits = commits;
    this.images = agents.images();
    this.hostPaths = agents.hostPaths();
  }

  Future<ChangeResponse> deploy(CertificateIdentity caller, DeployRequest request) {
    return prepare(request)
        .compose(
            prepared ->
                commits
                    .submit(
                        caller.name(),
                        proposal -> {
                          ChangeResponse response =
                              new DeployPlanner(proposal, prepared.request(), commandContext)
                                  .decide(prepared.replies());
                          prepared.hostPaths().decide(proposal);
                          return response;
                        })
                    .map(
                        response ->
                            response.toBuilder()
                                .clearWarnings()
                                .addAllWarnings(prepared.warnings())
                                .addAllWarnings(response.getWarningsList())
                                .build()));
  }

  Future<Plan> plan(DeployRequest request) {
    return prepare(request).compose(prepared -> dryRuns.run(copy -> plan(copy, prepared)));
  }

  private Plan plan(ClusterView copy, PreparedDeploy prepared) {
    Plan plan =
        new DeployDryRun(copy, scheduler, Instant.now())
            .run(prepared.request(), commandContext, prepared.replies(), prepared.hostPaths());
    return plan.toBuilder()
        .clearWarnings()
        .addAllWarnings(prepared.warnings())
        .addAllWarnings(plan.getWarningsList())
        .build();
  }

  /** Stores a registry credential after a node's engine has logged in with it. */
  Future<Registry> login(CertificateIdentity caller, RegistryCredential credential) {
    return images
        .tryLogin(credential)
        .compose(
            accepted ->
                commits.submit(
                    caller.name(), proposal -> RegistryCredentials.set(proposal, credential)));
  }

  private Future<PreparedDeploy> prepare(DeployRequest request) {
    // One at a time: parsing a large file takes many times its size in memory.
    return vertx
        .executeBlocking(() -> load(request), /* ordered= */ true)
        .compose(
            stack -> {
              DeployRequest read = request.toBuilder().setSpec(stack.spec()).build();
              return awaitVolumes(read, Instant.now().plus(VOLUME_REPORT_TIMEOUT))
                  .compose(settled -> images.check(new ImagePlanner(view, read)))
                  .compose(
                      replies ->
                          hostPaths
                              .check(stack.spec().getHostPathsMap().keySet())
                              .map(
                                  found ->
                                      new PreparedDeploy(
                                          read,
                                          stack.warnings(),
                                          replies,
                                          new HostPathPlanner(stack.spec(), found))));
            });
  }

  /**
   * Waits briefly for the volume check to pass. The user may have just removed a conflicting
   * volume, as an error advised, and the node may not have reported that yet.
   */
  private Future<Void> awaitVolumes(DeployRequest request, Instant deadline) {
    if (VolumeValidator.passes(view, request.getStack(), request.getSpec())
        || Instant.now().isAfter(deadline)) return Future.succeededFuture();
    return vertx.timer(POLL_INTERVAL.toMillis()).compose(fired -> awaitVolumes(request, deadline));
  }

  private static LoadedStack load(DeployRequest request) {
    if (request.getVariablesCount() > 0 && request.hasSpec())
      throw ApiException.invalid("variables go with yaml; a spec is taken as it is");
    LoadedStack stack =
        switch (request.getSourceCase()) {
          case SPEC -> new LoadedStack(request.getSpec(), List.of());
          case YAML -> read(request);
          case SOURCE_NOT_SET -> throw ApiException.invalid("give the stack as yaml or as a spec");
        };
    SpecValidator.validate(request.getStack(), stack.spec());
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
