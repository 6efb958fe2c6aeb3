package dev.muster.gateway;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static dev.muster.gateway.api.ApiHandler.bidirectional;
import static dev.muster.gateway.api.ApiHandler.streaming;
import static dev.muster.gateway.api.ApiHandler.unary;
import static io.vertx.core.Future.succeededFuture;

import com.google.protobuf.Message;
import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.AdmitNodeRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.CreateBackupRequest;
import dev.muster.api.v1.CreateCredentialRequest;
import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.api.v1.CreateNetworkRequest;
import dev.muster.api.v1.Credential;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.GetAuthorityRequest;
import dev.muster.api.v1.GetBackupScheduleRequest;
import dev.muster.api.v1.GetClusterRequest;
import dev.muster.api.v1.GetNetworkSettingsRequest;
import dev.muster.api.v1.GetNodeRequest;
import dev.muster.api.v1.GetOwnCredentialRequest;
import dev.muster.api.v1.InspectRequest;
import dev.muster.api.v1.IssuedCredential;
import dev.muster.api.v1.ListCredentialsRequest;
import dev.muster.api.v1.ListFilesRequest;
import dev.muster.api.v1.ListNetworksRequest;
import dev.muster.api.v1.ListProblemsRequest;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.ListRegistriesRequest;
import dev.muster.api.v1.ListRegistriesResponse;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.Network;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.RebalanceRequest;
import dev.muster.api.v1.RemoveBackupScheduleRequest;
import dev.muster.api.v1.RemoveFileRequest;
import dev.muster.api.v1.RemoveNetworkRequest;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.RemoveRegistryRequest;
import dev.muster.api.v1.RemoveServiceRequest;
import dev.muster.api.v1.RemoveStackRequest;
import dev.muster.api.v1.RestartServiceRequest;
import dev.muster.api.v1.RevokeCredentialRequest;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.RollbackStackRequest;
import dev.muster.api.v1.RotateAuthorityRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.SendImageResponse;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.SetBackupScheduleRequest;
import dev.muster.api.v1.SetFileRequest;
import dev.muster.api.v1.SetRegistryRequest;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.api.v1.UpdateCredentialRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.api.v1.WaitRequest;
import dev.muster.gateway.agents.AgentSessions;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.api.ApiHandler;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.gateway.authority.AuthorityHandler;
import dev.muster.gateway.join.JoinHandler;
import dev.muster.gateway.leader.ManagerRoleHandler;
import dev.muster.gateway.stream.EventStream;
import dev.muster.gateway.stream.LogStream;
import dev.muster.gateway.stream.WaitStream;
import dev.muster.model.access.CallerScope;
import dev.muster.model.access.DeployerScopeChanges;
import dev.muster.model.access.UserCertificateChecker;
import dev.muster.model.access.UserCredentialChanges;
import dev.muster.model.command.BackupSchedules;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.command.ExecTaskSelector;
import dev.muster.model.command.NetworkChanges;
import dev.muster.model.command.NetworkSettingsChanges;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.command.StackRollback;
import dev.muster.model.query.ApiNodeAndNetworkMapper;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.restore.NodeAdmission;
import dev.muster.model.status.EncryptionMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.rest.ApiRoute;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.Pem;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import java.time.Instant;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Implements the API by delegating each call to a command, a query or a stream. */
final class ClusterApi implements Api {
  private final Vertx vertx;
  private final LedgerReplica replica;
  private final ClusterView view;
  private final CommitQueue commits;
  private final AgentSessions agents;
  private final JoinHandler joins;
  private final AuthorityHandler authority;
  private final BackupHandler backups;
  private final BackupScheduler backupScheduler;
  private final ManagerRoleHandler roles;
  private final DeployHandler deploys;
  private final ClusterQueries queries;
  private final ChangeContext context;
  private final RefusedCommandLog refusedCommands = new RefusedCommandLog();

  ClusterApi(
      Vertx vertx,
      LedgerReplica replica,
      CommitQueue commits,
      AgentSessions agents,
      JoinHandler joins,
      ChangeContext context,
      SchedulerPreview scheduler) {
    this.vertx = vertx;
    this.replica = replica;
    this.commits = commits;
    this.agents = agents;
    this.joins = joins;
    this.context = context;
    view = replica.view();
    authority = new AuthorityHandler(joins.keys(), commits, joins.gateways());
    backups = new BackupHandler(vertx, replica.membership(), commits, joins.keys().store());
    backupScheduler = new BackupScheduler(vertx, replica, commits, backups, context.cipher());
    roles = new ManagerRoleHandler(vertx, view, replica.membership(), commits);
    WorkerExecutor dryRuns = vertx.createSharedWorkerExecutor("muster-dry-run", 1);
    deploys = new DeployHandler(vertx, view, commits, agents, context, scheduler, dryRuns);
    queries = new ClusterQueries(view);
  }

  AuthorityHandler authority() {
    return authority;
  }

  RefusedCommandLog refusedCommands() {
    return refusedCommands;
  }

  @Override
  public ApiHandler handler(ApiRoute route) {
    return switch (route) {
      case GET_CLUSTER -> read(GetClusterRequest.getDefaultInstance(), get -> cluster());
      case CREATE_BACKUP -> streaming(CreateBackupRequest.getDefaultInstance(), backups::stream);
      case SET_BACKUP_SCHEDULE ->
          unary(SetBackupScheduleRequest.getDefaultInstance(), backupScheduler::set);
      case GET_BACKUP_SCHEDULE ->
          read(
              GetBackupScheduleRequest.getDefaultInstance(),
              get -> BackupSchedules.get(view, Instant.now()));
      case REMOVE_BACKUP_SCHEDULE ->
          commit(
              RemoveBackupScheduleRequest.getDefaultInstance(),
              (proposal, request) -> BackupSchedules.remove(proposal));
      case DEPLOY -> unary(DeployRequest.getDefaultInstance(), this::deploy);
      case PLAN_DEPLOY -> unary(DeployRequest.getDefaultInstance(), deploys::plan);
      case ABANDON_SLOT ->
          changeServices(
              AbandonSlotRequest.getDefaultInstance(),
              AbandonSlotRequest::getService,
              ServiceChanges::abandon);
      case SCALE_SERVICE ->
          changeServices(
              ScaleServiceRequest.getDefaultInstance(),
              ScaleServiceRequest::getService,
              ServiceChanges::scale);
      case RESTART_SERVICE ->
          changeServices(
              RestartServiceRequest.getDefaultInstance(),
              RestartServiceRequest::getService,
              (changes, request) -> changes.restart(request.getService()));
      case ROLLBACK_SERVICE ->
          changeServices(
              RollbackServiceRequest.getDefaultInstance(),
              RollbackServiceRequest::getService,
              ServiceChanges::rollBack);
      case ROLLBACK_STACK -> unary(RollbackStackRequest.getDefaultInstance(), this::rollBackStack);
      case REMOVE_SERVICE ->
          changeServices(
              RemoveServiceRequest.getDefaultInstance(),
              RemoveServiceRequest::getService,
              (changes, request) -> changes.removeService(request.getService()));
      case REMOVE_STACK -> unary(RemoveStackRequest.getDefaultInstance(), this::removeStack);
      case WAIT, WAIT_FOR_STACK ->
          streaming(WaitRequest.getDefaultInstance(), this::streamProgress);
      case LIST_SERVICES ->
          query(
              ListServicesRequest.getDefaultInstance(),
              (visible, get) -> visible.services(get.getStack()));
      case LIST_TASKS -> query(ListTasksRequest.getDefaultInstance(), ClusterQueries::tasks);
      case INSPECT ->
          query(
              InspectRequest.getDefaultInstance(),
              (visible, get) -> visible.inspect(get.getTarget()));
      case LIST_PROBLEMS -> unary(ListProblemsRequest.getDefaultInstance(), this::listProblems);
      case STREAM_LOGS -> streaming(StreamLogsRequest.getDefaultInstance(), this::streamLogs);
      case STREAM_EVENTS -> streaming(StreamEventsRequest.getDefaultInstance(), this::streamEvents);
      case EXEC -> bidirectional(ExecRequest.getDefaultInstance(), this::exec);
      case SEND_IMAGE -> bidirectional(SendImageRequest.getDefaultInstance(), this::sendImage);
      case CREATE_JOIN_TOKEN ->
          unary(
              CreateJoinTokenRequest.getDefaultInstance(),
              (caller, request) -> joins.createToken(caller.name(), request));
      case GET_NODE ->
          read(GetNodeRequest.getDefaultInstance(), get -> queries.node(get.getNode()));
      case UPDATE_NODE -> unary(UpdateNodeRequest.getDefaultInstance(), roles::updateNode);
      case REMOVE_NODE ->
          commit(
              RemoveNodeRequest.getDefaultInstance(),
              (proposal, request) -> new NodeAdminChanges(proposal).remove(request));
      case ADMIT_NODE -> commit(AdmitNodeRequest.getDefaultInstance(), NodeAdmission::admit);
      case REBALANCE -> unary(RebalanceRequest.getDefaultInstance(), deploys::rebalance);
      case CREATE_NETWORK -> unary(CreateNetworkRequest.getDefaultInstance(), this::createNetwork);
      case LIST_NETWORKS ->
          query(ListNetworksRequest.getDefaultInstance(), (visible, get) -> visible.networks());
      case REMOVE_NETWORK ->
          commit(
              RemoveNetworkRequest.getDefaultInstance(),
              (proposal, request) -> NetworkChanges.remove(proposal, request.getName()));
      case GET_NETWORK_SETTINGS ->
          read(
              GetNetworkSettingsRequest.getDefaultInstance(),
              get -> EncryptionMessages.status(view, view.networkSettings()));
      case UPDATE_NETWORK_SETTINGS ->
          commit(NetworkSettings.getDefaultInstance(), NetworkSettingsChanges::update);
      case SET_SECRET -> setFile(FILE_KIND_SECRET);
      case LIST_SECRETS -> listFiles(FILE_KIND_SECRET);
      case REMOVE_SECRET -> removeFile(FILE_KIND_SECRET);
      case SET_CONFIG -> setFile(FILE_KIND_CONFIG);
      case LIST_CONFIGS -> listFiles(FILE_KIND_CONFIG);
      case REMOVE_CONFIG -> removeFile(FILE_KIND_CONFIG);
      case CREATE_CREDENTIAL ->
          unary(CreateCredentialRequest.getDefaultInstance(), this::createCredential);
      case LIST_CREDENTIALS ->
          read(
              ListCredentialsRequest.getDefaultInstance(),
              get -> new UserCertificateChecker(view).list());
      case UPDATE_CREDENTIAL ->
          commit(UpdateCredentialRequest.getDefaultInstance(), DeployerScopeChanges::update);
      case GET_OWN_CREDENTIAL ->
          unary(
              GetOwnCredentialRequest.getDefaultInstance(),
              (caller, request) -> succeededFuture(authority.ownCredential(caller)));
      case GET_AUTHORITY ->
          unary(
              GetAuthorityRequest.getDefaultInstance(),
              (caller, request) -> succeededFuture(authority.status()));
      case ROTATE_AUTHORITY ->
          unary(RotateAuthorityRequest.getDefaultInstance(), authority::rotate);
      case REVOKE_CREDENTIAL ->
          unary(RevokeCredentialRequest.getDefaultInstance(), this::revokeCredential);
      case SET_REGISTRY -> unary(SetRegistryRequest.getDefaultInstance(), deploys::login);
      case LIST_REGISTRIES ->
          read(ListRegistriesRequest.getDefaultInstance(), get -> listRegistries());
      case REMOVE_REGISTRY ->
          commit(RemoveRegistryRequest.getDefaultInstance(), RegistryLoginChanges::remove);
    };
  }

  /** Serves a call from the part of the view that the caller may see. */
  private <Q extends Message> ApiHandler query(
      Q type, BiFunction<ClusterQueries, Q, Message> query) {
    return unary(
        type,
        (caller, request) ->
            succeededFuture(query.apply(new ClusterQueries(scope(caller)), request)));
  }

  /** Serves a call from the view, with the same answer for every caller. */
  private static <Q extends Message> ApiHandler read(Q type, Function<Q, Message> query) {
    return unary(type, (caller, request) -> succeededFuture(query.apply(request)));
  }

  /** Serves a call by committing one decision. */
  private <Q extends Message> ApiHandler commit(Q type, BiFunction<Proposal, Q, Message> decision) {
    return unary(
        type,
        (caller, request) ->
            commits.submitAs(caller, proposal -> decision.apply(proposal, request)));
  }

  /** Like {@link #commit}, and remembers a refusal under the target's name, for `muster why`. */
  private <Q extends Message> ApiHandler changeServices(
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

  private CallerScope scope(CertificateIdentity caller) {
    return CallerScope.of(view, caller);
  }

  private Cluster cluster() {
    Cluster.Builder cluster =
        queries.cluster().toBuilder().addAllWarnings(NodeAdmission.warnings(view));
    BackupSchedules.find(view, Instant.now())
        .flatMap(BackupSchedules::warning)
        .ifPresent(cluster::addWarnings);
    return cluster.build();
  }

  private ApiHandler setFile(FileKind kind) {
    return commit(
        SetFileRequest.getDefaultInstance(),
        (proposal, request) ->
            new SecretAndConfigChanges(proposal, context.cipher()).set(kind, request));
  }

  private ApiHandler listFiles(FileKind kind) {
    return query(ListFilesRequest.getDefaultInstance(), (visible, get) -> visible.files(kind));
  }

  private ApiHandler removeFile(FileKind kind) {
    return commit(
        RemoveFileRequest.getDefaultInstance(),
        (proposal, request) -> SecretAndConfigChanges.remove(proposal, kind, request.getName()));
  }

  private Future<ChangeResponse> deploy(CertificateIdentity caller, DeployRequest request) {
    return refusedCommands.track(request.getStack(), deploys.deploy(caller, request));
  }

  private Future<ChangeResponse> rollBackStack(
      CertificateIdentity caller, RollbackStackRequest request) {
    String stack = request.getStack();
    QueryTarget.stack(scope(caller), stack);
    return refusedCommands.track(
        stack,
        commits.submitAs(caller, proposal -> new StackRollback(proposal, stack).decide(context)));
  }

  private Future<ChangeResponse> removeStack(
      CertificateIdentity caller, RemoveStackRequest request) {
    String stack = request.getStack();
    return refusedCommands.track(
        stack,
        commits.submitAs(
            caller, proposal -> new ServiceChanges(proposal, scope(caller)).removeStack(stack)));
  }

  private Future<Void> streamProgress(
      CertificateIdentity caller, WaitRequest request, ResponseStream<Progress> response) {
    CallerScope scope = scope(caller);
    if (request.getGoalsCount() == 0 && !request.getStack().isEmpty())
      QueryTarget.stack(scope, request.getStack());
    request.getGoalsList().forEach(scope::requireGoal);
    return WaitStream.run(vertx, replica, request, response);
  }

  private Future<ListProblemsResponse> listProblems(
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

  private Future<Void> streamLogs(
      CertificateIdentity caller, StreamLogsRequest request, ResponseStream<LogLine> response) {
    return LogStream.run(vertx, replica, scope(caller), agents.logs(), request, response);
  }

  private Future<Void> streamEvents(
      CertificateIdentity caller, StreamEventsRequest request, ResponseStream<Event> response) {
    return EventStream.run(replica, scope(caller), request, response);
  }

  private Future<Void> exec(
      CertificateIdentity caller,
      ExecRequest first,
      ResponseStream<ExecResponse> response,
      OnDemandStreamReader<ExecRequest> requests) {
    ExecStart start = ExecTaskSelector.validate(first);
    return commits
        .submit(
            caller.name(),
            proposal ->
                ExecTaskSelector.selectAndRecord(
                    proposal, scope(caller), start.getTarget(), agents::isReachable))
        .compose(task -> agents.execs().relay(task, start, requests, response));
  }

  private Future<Void> sendImage(
      CertificateIdentity caller,
      SendImageRequest first,
      ResponseStream<SendImageResponse> response,
      OnDemandStreamReader<SendImageRequest> requests) {
    scope(caller).requireStack(first.getImage().getStack());
    return agents.shipper().upload(first.getImage(), requests, response);
  }

  private Future<Network> createNetwork(CertificateIdentity caller, CreateNetworkRequest request) {
    NetworkSpec spec =
        NetworkSpec.newBuilder()
            .setName(request.getName())
            .setSubnet(request.getSubnet())
            .setInternal(request.getInternal())
            .setAttachable(request.getAttachable())
            .setMtu(request.getMtu())
            .putAllLabels(request.getLabelsMap())
            .build();
    return commits
        .submit(caller.name(), proposal -> NetworkChanges.create(proposal, context, spec))
        .map(network -> ApiNodeAndNetworkMapper.of(view, network));
  }

  private UserCredentialChanges access() {
    return new UserCredentialChanges(joins.keys().issuer(), joins.gateways());
  }

  private Future<IssuedCredential> createCredential(
      CertificateIdentity caller, CreateCredentialRequest request) {
    return commits.submit(
        caller.name(),
        proposal ->
            access().create(proposal, caller.name(), request).toBuilder()
                .setAuthority(Pem.text(joins.keys().published()))
                .build());
  }

  private Future<Credential> revokeCredential(
      CertificateIdentity caller, RevokeCredentialRequest request) {
    return commits.submit(
        caller.name(), proposal -> access().revoke(proposal, caller.name(), request));
  }

  private ListRegistriesResponse listRegistries() {
    return ListRegistriesResponse.newBuilder()
        .addAllRegistries(RegistryLoginChanges.list(view))
        .build();
  }
}
