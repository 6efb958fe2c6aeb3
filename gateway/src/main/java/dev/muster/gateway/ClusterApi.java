package dev.muster.gateway;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static io.vertx.core.Future.succeededFuture;

import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.BackupChunk;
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
import dev.muster.api.v1.GetClusterRequest;
import dev.muster.api.v1.GetNodeRequest;
import dev.muster.api.v1.InspectRequest;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.IssuedCredential;
import dev.muster.api.v1.JoinToken;
import dev.muster.api.v1.ListCredentialsRequest;
import dev.muster.api.v1.ListCredentialsResponse;
import dev.muster.api.v1.ListFilesRequest;
import dev.muster.api.v1.ListFilesResponse;
import dev.muster.api.v1.ListNetworksRequest;
import dev.muster.api.v1.ListNetworksResponse;
import dev.muster.api.v1.ListProblemsRequest;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.ListRegistriesRequest;
import dev.muster.api.v1.ListRegistriesResponse;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.Network;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Plan;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.RebalanceRequest;
import dev.muster.api.v1.Registry;
import dev.muster.api.v1.RegistryCredential;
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
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.SetFileRequest;
import dev.muster.api.v1.SetRegistryRequest;
import dev.muster.api.v1.StoredFile;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.api.v1.WaitRequest;
import dev.muster.gateway.agents.AgentSessions;
import dev.muster.gateway.agents.ExecRelay;
import dev.muster.gateway.agents.LogRelay;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.gateway.backup.BackupHandler;
import dev.muster.gateway.join.JoinHandler;
import dev.muster.gateway.leader.ManagerRoleHandler;
import dev.muster.gateway.stream.EventStream;
import dev.muster.gateway.stream.LogStream;
import dev.muster.gateway.stream.WaitStream;
import dev.muster.model.access.AccessCommands;
import dev.muster.model.access.AccessList;
import dev.muster.model.command.CommandContext;
import dev.muster.model.command.ExecTaskSelector;
import dev.muster.model.command.NetworkChanges;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.model.command.RegistryCredentials;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.command.StackRollback;
import dev.muster.model.query.ApiNodeAndNetworkMapper;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.streams.PullStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;

/** Implements the API by delegating each call to a command, a query or a stream. */
final class ClusterApi implements Api {
  private final Vertx vertx;
  private final LedgerReplica replica;
  private final CommitQueue commits;
  private final DeployHandler deploys;
  private final LogRelay logs;
  private final ExecRelay execs;
  private final ClusterQueries queries;
  private final JoinHandler joins;
  private final AccessCommands access;
  private final ManagerRoleHandler roles;
  private final BackupHandler backups;
  private final CommandContext commandContext;
  private final SchedulerPreview scheduler;
  private final RefusedCommandLog refusedCommands;

  ClusterApi(
      Vertx vertx,
      LedgerReplica replica,
      CommitQueue commits,
      AgentSessions agents,
      JoinHandler joins,
      AccessCommands access,
      ManagerRoleHandler roles,
      BackupHandler backups,
      CommandContext commandContext,
      SchedulerPreview scheduler,
      RefusedCommandLog refusedCommands) {
    this.refusedCommands = refusedCommands;
    this.vertx = vertx;
    this.replica = replica;
    this.commits = commits;
    this.joins = joins;
    this.access = access;
    this.roles = roles;
    this.backups = backups;
    this.commandContext = commandContext;
    this.scheduler = scheduler;
    this.deploys =
        new DeployHandler(vertx, replica.view(), commits, agents, commandContext, scheduler);
    this.logs = agents.logs();
    this.execs = agents.execs();
    this.queries = new ClusterQueries(replica.view());
  }

  @Override
  public Future<Cluster> getCluster(CertificateIdentity caller, GetClusterRequest request) {
    return succeededFuture(queries.cluster());
  }

  @Override
  public Future<Void> createBackup(
      CertificateIdentity caller,
      CreateBackupRequest request,
      ResponseStream<BackupChunk> response) {
    return backups.stream(caller.name(), request, response);
  }

  @Override
  public Future<ChangeResponse> deploy(CertificateIdentity caller, DeployRequest request) {
    return refusedCommands.track(request.getStack(), deploys.deploy(caller, request));
  }

  @Override
  public Future<Plan> planDeploy(CertificateIdentity caller, DeployRequest request) {
    return deploys.plan(request);
  }

  @Override
  public Future<JoinToken> createJoinToken(
      CertificateIdentity caller, CreateJoinTokenRequest request) {
    return joins.createToken(caller.name(), request);
  }

  @Override
  public Future<Node> getNode(CertificateIdentity caller, GetNodeRequest request) {
    return succeededFuture(queries.node(request.getNode()));
  }

  @Override
  public Future<ChangeResponse> updateNode(CertificateIdentity caller, UpdateNodeRequest request) {
    return roles.setRole(
        caller.name(),
        request.getNode(),
        request.getRole(),
        proposal -> new NodeAdminChanges(proposal).update(request));
  }

  @Override
  public Future<ChangeResponse> removeNode(CertificateIdentity caller, RemoveNodeRequest request) {
    return commits.submit(
        caller.name(), proposal -> new NodeAdminChanges(proposal).remove(request));
  }

  @Override
  public Future<ChangeResponse> rebalance(CertificateIdentity caller, RebalanceRequest request) {
    Function<Proposal, ChangeResponse> moves =
        proposal -> new NodeAdminChanges(proposal).rebalance(scheduler);
    if (!request.getDryRun()) return commits.submit(caller.name(), moves);
    return succeededFuture(
        moves.apply(new Proposal(replica.view(), Instant.now())).toBuilder().clearWait().build());
  }

  @Override
  public Future<Network> createNetwork(CertificateIdentity caller, CreateNetworkRequest request) {
    NetworkSpec spec =
        NetworkSpec.newBuilder()
            .setName(request.getName())
            .setSubnet(request.getSubnet())
            .setInternal(request.getInternal())
            .setMtu(request.getMtu())
            .putAllLabels(request.getLabelsMap())
            .build();
    return commits
        .submit(caller.name(), proposal -> NetworkChanges.create(proposal, commandContext, spec))
        .map(network -> ApiNodeAndNetworkMapper.of(replica.view(), network));
  }

  @Override
  public Future<ListNetworksResponse> listNetworks(
      CertificateIdentity caller, ListNetworksRequest request) {
    return succeededFuture(queries.networks());
  }

  @Override
  public Future<ChangeResponse> removeNetwork(
      CertificateIdentity caller, RemoveNetworkRequest request) {
    return commits.submit(
        caller.name(), proposal -> NetworkChanges.remove(proposal, request.getName()));
  }

  @Override
  public Future<ChangeResponse> setSecret(CertificateIdentity caller, SetFileRequest request) {
    return commits.submit(
        caller.name(),
        proposal ->
            new SecretAndConfigChanges(proposal, commandContext.cipher())
                .set(FILE_KIND_SECRET, request));
  }

  @Override
  public Future<ListFilesResponse> listSecrets(
      CertificateIdentity caller, ListFilesRequest request) {
    return succeededFuture(SecretAndConfigChanges.list(replica.view(), FILE_KIND_SECRET));
  }

  @Override
  public Future<StoredFile> removeSecret(CertificateIdentity caller, RemoveFileRequest request) {
    return commits.submit(
        caller.name(),
        proposal -> SecretAndConfigChanges.remove(proposal, FILE_KIND_SECRET, request.getName()));
  }

  @Override
  public Future<ChangeResponse> setConfig(CertificateIdentity caller, SetFileRequest request) {
    return commits.submit(
        caller.name(),
        proposal ->
            new SecretAndConfigChanges(proposal, commandContext.cipher())
                .set(FILE_KIND_CONFIG, request));
  }

  @Override
  public Future<ListFilesResponse> listConfigs(
      CertificateIdentity caller, ListFilesRequest request) {
    return succeededFuture(SecretAndConfigChanges.list(replica.view(), FILE_KIND_CONFIG));
  }

  @Override
  public Future<StoredFile> removeConfig(CertificateIdentity caller, RemoveFileRequest request) {
    return commits.submit(
        caller.name(),
        proposal -> SecretAndConfigChanges.remove(proposal, FILE_KIND_CONFIG, request.getName()));
  }

  @Override
  public Future<ChangeResponse> abandonSlot(
      CertificateIdentity caller, AbandonSlotRequest request) {
    return change(caller, request.getService(), changes -> changes.abandon(request));
  }

  @Override
  public Future<ChangeResponse> scaleService(
      CertificateIdentity caller, ScaleServiceRequest request) {
    return change(caller, request.getService(), changes -> changes.scale(request));
  }

  @Override
  public Future<ChangeResponse> restartService(
      CertificateIdentity caller, RestartServiceRequest request) {
    return change(caller, request.getService(), changes -> changes.restart(request.getService()));
  }

  @Override
  public Future<ChangeResponse> rollbackService(
      CertificateIdentity caller, RollbackServiceRequest request) {
    return change(caller, request.getService(), changes -> changes.rollBack(request));
  }

  @Override
  public Future<ChangeResponse> rollbackStack(
      CertificateIdentity caller, RollbackStackRequest request) {
    String stack = request.getStack();
    return refusedCommands.track(
        stack,
        commits.submit(
            caller.name(), proposal -> new StackRollback(proposal, stack).decide(commandContext)));
  }

  @Override
  public Future<ChangeResponse> removeService(
      CertificateIdentity caller, RemoveServiceRequest request) {
    return change(
        caller, request.getService(), changes -> changes.removeService(request.getService()));
  }

  @Override
  public Future<ChangeResponse> removeStack(
      CertificateIdentity caller, RemoveStackRequest request) {
    return change(caller, request.getStack(), changes -> changes.removeStack(request.getStack()));
  }

  @Override
  public Future<Void> await(
      CertificateIdentity caller, WaitRequest request, ResponseStream<Progress> response) {
    return WaitStream.run(vertx, replica, request, response);
  }

  @Override
  public Future<ListServicesResponse> listServices(
      CertificateIdentity caller, ListServicesRequest request) {
    return succeededFuture(queries.services(request.getStack()));
  }

  @Override
  public Future<ListTasksResponse> listTasks(CertificateIdentity caller, ListTasksRequest request) {
    return succeededFuture(queries.tasks(request));
  }

  @Override
  public Future<InspectResponse> inspect(CertificateIdentity caller, InspectRequest request) {
    return succeededFuture(queries.inspect(request.getTarget()));
  }

  @Override
  public Future<ListProblemsResponse> listProblems(
      CertificateIdentity caller, ListProblemsRequest request) {
    String target = request.getTarget();
    List<ServiceProblem> refusals = refusedCommands.refusalsOf(target);
    // If a stack's first deploy was refused, the stack does not exist and cannot be queried.
    ListProblemsResponse known =
        refusals.isEmpty() || QueryTarget.find(replica.view(), target).isPresent()
            ? queries.problems(target, Instant.now())
            : ListProblemsResponse.getDefaultInstance();
    return succeededFuture(known.toBuilder().addAllProblems(refusals).build());
  }

  @Override
  public Future<Void> streamLogs(
      CertificateIdentity caller, StreamLogsRequest request, ResponseStream<LogLine> response) {
    return LogStream.run(vertx, replica, logs, request, response);
  }

  @Override
  public Future<Void> streamEvents(
      CertificateIdentity caller, StreamEventsRequest request, ResponseStream<Event> response) {
    return EventStream.run(replica, request, response);
  }

  @Override
  public Future<Void> exec(
      CertificateIdentity caller,
      ExecRequest first,
      ResponseStream<ExecResponse> response,
      PullStreamReader<ExecRequest> requests) {
    ExecStart start = ExecTaskSelector.validate(first);
    return commits
        .submit(
            caller.name(),
            proposal ->
                ExecTaskSelector.selectAndRecord(proposal, start.getTarget(), execs::isReachable))
        .compose(
            task ->
                execs.relay(
                    task, replica.view().nodeName(task.nodeId()), start, requests, response));
  }

  @Override
  public Future<IssuedCredential> createCredential(
      CertificateIdentity caller, CreateCredentialRequest request) {
    return commits.submit(
        caller.name(), proposal -> access.create(proposal, caller.name(), request));
  }

  @Override
  public Future<ListCredentialsResponse> listCredentials(
      CertificateIdentity caller, ListCredentialsRequest request) {
    return succeededFuture(new AccessList(replica.view()).list());
  }

  @Override
  public Future<Credential> revokeCredential(
      CertificateIdentity caller, RevokeCredentialRequest request) {
    return commits.submit(
        caller.name(), proposal -> access.revoke(proposal, caller.name(), request));
  }

  @Override
  public Future<Registry> setRegistry(CertificateIdentity caller, SetRegistryRequest request) {
    RegistryCredential credential =
        RegistryCredential.newBuilder()
            .setRegistry(request.getRegistry())
            .setUsername(request.getUsername())
            .setPassword(request.getPassword())
            .setIdentityToken(request.getIdentityToken())
            .build();
    return deploys.login(caller, credential);
  }

  @Override
  public Future<ListRegistriesResponse> listRegistries(
      CertificateIdentity caller, ListRegistriesRequest request) {
    return succeededFuture(
        ListRegistriesResponse.newBuilder()
            .addAllRegistries(RegistryCredentials.list(replica.view()))
            .build());
  }

  @Override
  public Future<Registry> removeRegistry(
      CertificateIdentity caller, RemoveRegistryRequest request) {
    return commits.submit(
        caller.name(), proposal -> RegistryCredentials.remove(proposal, request.getRegistry()));
  }

  private Future<ChangeResponse> change(
      CertificateIdentity caller, String name, Function<ServiceChanges, ChangeResponse> change) {
    return refusedCommands.track(
        name,
        commits.submit(caller.name(), proposal -> change.apply(new ServiceChanges(proposal))));
  }
}
