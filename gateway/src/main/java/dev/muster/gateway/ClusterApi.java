package dev.muster.gateway;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static dev.muster.gateway.api.ApiHandler.bidirectional;
import static dev.muster.gateway.api.ApiHandler.streaming;
import static dev.muster.gateway.api.ApiHandler.unary;
import static io.vertx.core.Future.succeededFuture;

import com.google.protobuf.Message;
import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.AddWebhookRequest;
import dev.muster.api.v1.AdmitNodeRequest;
import dev.muster.api.v1.CancelVolumeMoveRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.CreateBackupRequest;
import dev.muster.api.v1.CreateCredentialRequest;
import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.api.v1.CreateNetworkRequest;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.DiffDeploysRequest;
import dev.muster.api.v1.EndMaintenanceRequest;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExportVolumeRequest;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.GetAuthorityRequest;
import dev.muster.api.v1.GetBackupScheduleRequest;
import dev.muster.api.v1.GetClusterRequest;
import dev.muster.api.v1.GetNetworkSettingsRequest;
import dev.muster.api.v1.GetNodeRequest;
import dev.muster.api.v1.GetOverviewRequest;
import dev.muster.api.v1.GetOwnCredentialRequest;
import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.GetSwarmEngineRequest;
import dev.muster.api.v1.ImportVolumeRequest;
import dev.muster.api.v1.InspectRequest;
import dev.muster.api.v1.ListCredentialsRequest;
import dev.muster.api.v1.ListDeploysRequest;
import dev.muster.api.v1.ListEventsRequest;
import dev.muster.api.v1.ListFilesRequest;
import dev.muster.api.v1.ListNetworksRequest;
import dev.muster.api.v1.ListNodesRequest;
import dev.muster.api.v1.ListProblemsRequest;
import dev.muster.api.v1.ListRegistriesRequest;
import dev.muster.api.v1.ListRegistriesResponse;
import dev.muster.api.v1.ListRunsRequest;
import dev.muster.api.v1.ListSchedulesRequest;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListStacksRequest;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListVolumesRequest;
import dev.muster.api.v1.ListWebhooksRequest;
import dev.muster.api.v1.MoveVolumesRequest;
import dev.muster.api.v1.Network;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.api.v1.Overview;
import dev.muster.api.v1.PauseScheduleRequest;
import dev.muster.api.v1.PromoteRequest;
import dev.muster.api.v1.RebalanceRequest;
import dev.muster.api.v1.RemoveBackupScheduleRequest;
import dev.muster.api.v1.RemoveFileRequest;
import dev.muster.api.v1.RemoveNetworkRequest;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.RemoveRegistryRequest;
import dev.muster.api.v1.RemoveServiceRequest;
import dev.muster.api.v1.RemoveStackRequest;
import dev.muster.api.v1.RemoveVolumeRequest;
import dev.muster.api.v1.RemoveWebhookRequest;
import dev.muster.api.v1.RestartServiceRequest;
import dev.muster.api.v1.ResumeScheduleRequest;
import dev.muster.api.v1.RevokeCredentialRequest;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.RollbackStackRequest;
import dev.muster.api.v1.RotateAuthorityRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.SetBackupScheduleRequest;
import dev.muster.api.v1.SetFileRequest;
import dev.muster.api.v1.SetRegistryRequest;
import dev.muster.api.v1.StartMaintenanceRequest;
import dev.muster.api.v1.StartRequest;
import dev.muster.api.v1.StartRunRequest;
import dev.muster.api.v1.StopRequest;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.api.v1.TestWebhookRequest;
import dev.muster.api.v1.UpdateCredentialRequest;
import dev.muster.api.v1.UpdateHandoversRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.api.v1.WaitRequest;
import dev.muster.api.v1.WatchClusterRequest;
import dev.muster.gateway.agents.AgentSessions;
import dev.muster.gateway.agents.StatsCollector;
import dev.muster.gateway.agents.SwarmEngineQuery;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.api.ApiHandler;
import dev.muster.gateway.authority.AuthorityHandler;
import dev.muster.gateway.join.JoinHandler;
import dev.muster.gateway.leader.ManagerRoleHandler;
import dev.muster.gateway.volumes.VolumeHandler;
import dev.muster.gateway.webhook.WebhookHandler;
import dev.muster.model.access.CallerScope;
import dev.muster.model.access.DeployerScopeChanges;
import dev.muster.model.access.UserCertificateChecker;
import dev.muster.model.alert.Webhooks;
import dev.muster.model.command.BackupSchedules;
import dev.muster.model.command.CanaryPromotion;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.command.HandoverChanges;
import dev.muster.model.command.MaintenanceChanges;
import dev.muster.model.command.NetworkChanges;
import dev.muster.model.command.NetworkSettingsChanges;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.query.ApiNodeAndNetworkMapper;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.query.ClusterWarnings;
import dev.muster.model.query.NodeQueries;
import dev.muster.model.query.OverviewQueries;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.restore.NodeAdmission;
import dev.muster.model.status.EncryptionMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.model.volume.VolumeMovePlanner;
import dev.muster.rest.ApiRoute;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import java.time.Instant;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * The table of the API's calls. It hands each to a decision, a query or the handler of its area.
 */
final class ClusterApi implements Api {
  private final ClusterView view;
  private final CommitQueue commits;
  private final JoinHandler joins;
  private final AuthorityHandler authority;
  private final BackupHandler backups;
  private final BackupScheduler backupScheduler;
  private final ManagerRoleHandler roles;
  private final DeployHandler deploys;
  private final ServiceChangeHandler services;
  private final StreamHandler streams;
  private final RunHandler runs;
  private final CredentialHandler credentials;
  private final WebhookHandler webhooks;
  private final SwarmEngineQuery swarmEngines;
  private final StatsCollector stats;
  private final VolumeHandler volumes;
  private final ClusterQueries queries;
  private final ChangeContext context;

  ClusterApi(
      Vertx vertx,
      LedgerReplica replica,
      CommitQueue commits,
      AgentSessions agents,
      JoinHandler joins,
      ChangeContext context,
      SchedulerPreview scheduler) {
    this.commits = commits;
    this.joins = joins;
    this.context = context;
    view = replica.view();
    authority = new AuthorityHandler(joins.keys(), commits, joins.gateways());
    backups = new BackupHandler(vertx, replica.membership(), commits, joins.keys().store());
    backupScheduler = new BackupScheduler(vertx, replica, commits, backups, context.cipher());
    roles = new ManagerRoleHandler(vertx, view, replica.membership(), commits);
    WorkerExecutor dryRuns = vertx.createSharedWorkerExecutor("muster-dry-run", 1);
    deploys = new DeployHandler(vertx, view, commits, agents, context, scheduler, dryRuns);
    services = new ServiceChangeHandler(view, commits, deploys, context, new RefusedCommandLog());
    streams = new StreamHandler(vertx, replica, commits, agents);
    runs = new RunHandler(vertx, replica, commits, agents.execs(), context.random());
    credentials = new CredentialHandler(commits, joins);
    webhooks = new WebhookHandler(vertx, replica, commits, context);
    swarmEngines = agents.swarmEngines();
    stats = agents.stats();
    volumes = new VolumeHandler(vertx, view, commits, agents.volumes(), context.random());
    queries = new ClusterQueries(view);
  }

  AuthorityHandler authority() {
    return authority;
  }

  VolumeHandler volumes() {
    return volumes;
  }

  RefusedCommandLog refusedCommands() {
    return services.refusedCommands();
  }

  @Override
  public ApiHandler handler(ApiRoute route) {
    return switch (route) {
      case GET_CLUSTER -> read(GetClusterRequest.getDefaultInstance(), get -> cluster());
      case GET_OVERVIEW ->
          query(GetOverviewRequest.getDefaultInstance(), (visible, get) -> overview(visible));
      case WATCH_CLUSTER -> streaming(WatchClusterRequest.getDefaultInstance(), streams::notices);
      case LIST_STACKS ->
          query(
              ListStacksRequest.getDefaultInstance(),
              (visible, get) -> new OverviewQueries(visible).stacks(get));
      case LIST_NODES -> read(ListNodesRequest.getDefaultInstance(), new NodeQueries(view)::list);
      case LIST_EVENTS -> unary(ListEventsRequest.getDefaultInstance(), streams::recentEvents);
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
      case DEPLOY -> unary(DeployRequest.getDefaultInstance(), services::deploy);
      case PLAN_DEPLOY -> unary(DeployRequest.getDefaultInstance(), deploys::plan);
      case ABANDON_SLOT ->
          services.change(
              AbandonSlotRequest.getDefaultInstance(),
              AbandonSlotRequest::getService,
              ServiceChanges::abandon);
      case SCALE_SERVICE ->
          services.change(
              ScaleServiceRequest.getDefaultInstance(),
              ScaleServiceRequest::getService,
              ServiceChanges::scale);
      case RESTART_SERVICE ->
          services.change(
              RestartServiceRequest.getDefaultInstance(),
              RestartServiceRequest::getService,
              (changes, request) -> changes.restart(request.getService()));
      case ROLLBACK_SERVICE ->
          services.change(
              RollbackServiceRequest.getDefaultInstance(),
              RollbackServiceRequest::getService,
              ServiceChanges::rollBack);
      case PLAN_ROLLBACK ->
          unary(RollbackStackRequest.getDefaultInstance(), services::planRollback);
      case ROLLBACK_STACK ->
          unary(RollbackStackRequest.getDefaultInstance(), services::rollBackStack);
      case PROMOTE ->
          services.changeEach(
              PromoteRequest.getDefaultInstance(),
              PromoteRequest::getTarget,
              CanaryPromotion::decide);
      case STOP ->
          services.changeEach(
              StopRequest.getDefaultInstance(), StopRequest::getTarget, StopAndStart::stop);
      case START ->
          services.changeEach(
              StartRequest.getDefaultInstance(), StartRequest::getTarget, StopAndStart::start);
      case LIST_DEPLOYS -> unary(ListDeploysRequest.getDefaultInstance(), services::listDeploys);
      case DIFF_DEPLOYS -> unary(DiffDeploysRequest.getDefaultInstance(), services::diffDeploys);
      case REMOVE_SERVICE ->
          services.change(
              RemoveServiceRequest.getDefaultInstance(),
              RemoveServiceRequest::getService,
              (changes, request) -> changes.removeService(request.getService()));
      case REMOVE_STACK -> unary(RemoveStackRequest.getDefaultInstance(), services::removeStack);
      case WAIT, WAIT_FOR_STACK -> streaming(WaitRequest.getDefaultInstance(), streams::progress);
      case LIST_SERVICES ->
          query(ListServicesRequest.getDefaultInstance(), ClusterQueries::services);
      case LIST_TASKS -> query(ListTasksRequest.getDefaultInstance(), ClusterQueries::tasks);
      case INSPECT ->
          query(
              InspectRequest.getDefaultInstance(),
              (visible, get) -> visible.inspect(get.getTarget()));
      case LIST_PROBLEMS -> unary(ListProblemsRequest.getDefaultInstance(), services::listProblems);
      case GET_STATS ->
          unary(
              GetStatsRequest.getDefaultInstance(),
              (caller, request) -> stats.get(CallerScope.of(view, caller), request));
      case STREAM_LOGS -> streaming(StreamLogsRequest.getDefaultInstance(), streams::logs);
      case STREAM_EVENTS -> streaming(StreamEventsRequest.getDefaultInstance(), streams::events);
      case EXEC -> bidirectional(ExecRequest.getDefaultInstance(), streams::exec);
      case RUN_COMMAND -> bidirectional(ExecRequest.getDefaultInstance(), runs::runCommand);
      case COPY_FILES -> bidirectional(ExecRequest.getDefaultInstance(), streams::copy);
      case LIST_RUNS -> unary(ListRunsRequest.getDefaultInstance(), runs::listRuns);
      case LIST_SCHEDULES -> unary(ListSchedulesRequest.getDefaultInstance(), runs::listSchedules);
      case START_RUN -> unary(StartRunRequest.getDefaultInstance(), runs::start);
      case PAUSE_SCHEDULE -> unary(PauseScheduleRequest.getDefaultInstance(), runs::pause);
      case RESUME_SCHEDULE -> unary(ResumeScheduleRequest.getDefaultInstance(), runs::resume);
      case SEND_IMAGE -> bidirectional(SendImageRequest.getDefaultInstance(), streams::sendImage);
      case CREATE_JOIN_TOKEN ->
          unary(
              CreateJoinTokenRequest.getDefaultInstance(),
              (caller, request) -> joins.createToken(caller.name(), request));
      case GET_NODE ->
          read(GetNodeRequest.getDefaultInstance(), get -> queries.node(get.getNode()));
      case UPDATE_NODE -> unary(UpdateNodeRequest.getDefaultInstance(), this::updateNode);
      case REMOVE_NODE ->
          commit(
              RemoveNodeRequest.getDefaultInstance(),
              (proposal, request) -> new NodeAdminChanges(proposal).remove(request));
      case ADMIT_NODE -> commit(AdmitNodeRequest.getDefaultInstance(), NodeAdmission::admit);
      case START_MAINTENANCE ->
          commit(StartMaintenanceRequest.getDefaultInstance(), MaintenanceChanges::start);
      case END_MAINTENANCE ->
          commit(EndMaintenanceRequest.getDefaultInstance(), MaintenanceChanges::end);
      case GET_SWARM_ENGINE ->
          unary(
              GetSwarmEngineRequest.getDefaultInstance(),
              (caller, get) -> swarmEngines.ask(QueryTarget.node(view, get.getNode())));
      case UPDATE_HANDOVERS ->
          commit(UpdateHandoversRequest.getDefaultInstance(), HandoverChanges::update);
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
      case LIST_VOLUMES ->
          unary(
              ListVolumesRequest.getDefaultInstance(), (caller, request) -> volumes.list(request));
      case REMOVE_VOLUME -> unary(RemoveVolumeRequest.getDefaultInstance(), volumes::remove);
      case EXPORT_VOLUME -> streaming(ExportVolumeRequest.getDefaultInstance(), volumes::export);
      case IMPORT_VOLUME ->
          bidirectional(ImportVolumeRequest.getDefaultInstance(), volumes::importArchive);
      case MOVE_VOLUMES ->
          commit(
              MoveVolumesRequest.getDefaultInstance(),
              (proposal, request) -> moves(proposal).move(request));
      case CANCEL_VOLUME_MOVE ->
          commit(
              CancelVolumeMoveRequest.getDefaultInstance(),
              (proposal, request) -> moves(proposal).cancel(request));
      case SET_SECRET -> setFile(FILE_KIND_SECRET);
      case LIST_SECRETS -> listFiles(FILE_KIND_SECRET);
      case REMOVE_SECRET -> removeFile(FILE_KIND_SECRET);
      case SET_CONFIG -> setFile(FILE_KIND_CONFIG);
      case LIST_CONFIGS -> listFiles(FILE_KIND_CONFIG);
      case REMOVE_CONFIG -> removeFile(FILE_KIND_CONFIG);
      case CREATE_CREDENTIAL ->
          unary(CreateCredentialRequest.getDefaultInstance(), credentials::create);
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
          unary(RevokeCredentialRequest.getDefaultInstance(), credentials::revoke);
      case ADD_WEBHOOK -> unary(AddWebhookRequest.getDefaultInstance(), webhooks::add);
      case LIST_WEBHOOKS -> read(ListWebhooksRequest.getDefaultInstance(), get -> webhooks.list());
      case TEST_WEBHOOK -> unary(TestWebhookRequest.getDefaultInstance(), webhooks::test);
      case REMOVE_WEBHOOK ->
          commit(
              RemoveWebhookRequest.getDefaultInstance(),
              (proposal, request) -> Webhooks.remove(proposal, request.getName()));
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
            succeededFuture(
                query.apply(new ClusterQueries(CallerScope.of(view, caller)), request)));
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

  private Cluster cluster() {
    return queries.cluster().toBuilder()
        .addAllWarnings(ClusterWarnings.of(view, Instant.now()))
        .build();
  }

  private Overview overview(ClusterQueries visible) {
    return new OverviewQueries(visible)
        .overview(Instant.now())
        .addAllWarnings(ClusterWarnings.of(view, Instant.now()))
        .build();
  }

  private Future<ChangeResponse> updateNode(CertificateIdentity caller, UpdateNodeRequest request) {
    return request.getMoveData()
        ? commits.submit(caller.name(), proposal -> moves(proposal).drain(request))
        : roles.updateNode(caller, request);
  }

  private VolumeMovePlanner moves(Proposal proposal) {
    return new VolumeMovePlanner(proposal, context.random());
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

  private Future<Network> createNetwork(CertificateIdentity caller, CreateNetworkRequest request) {
    return commits
        .submit(caller.name(), proposal -> NetworkChanges.create(proposal, context, request))
        .map(network -> ApiNodeAndNetworkMapper.of(view, network));
  }

  private ListRegistriesResponse listRegistries() {
    return ListRegistriesResponse.newBuilder()
        .addAllRegistries(RegistryLoginChanges.list(view))
        .build();
  }
}
