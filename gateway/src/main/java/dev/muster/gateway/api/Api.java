package dev.muster.gateway.api;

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
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Plan;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.RebalanceRequest;
import dev.muster.api.v1.Registry;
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
import dev.muster.api.v1.SetFileRequest;
import dev.muster.api.v1.SetRegistryRequest;
import dev.muster.api.v1.StoredFile;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.api.v1.WaitRequest;
import dev.muster.streams.Inlet;
import dev.muster.trust.Identity;
import io.vertx.core.Future;

/**
 * The calls of the service dev.muster.api.v1.Muster, whichever way they came in. The transport has
 * authorised the caller. Everything runs on the gateway's context.
 *
 * <p>A refusal is an {@link ApiException}, thrown or as a failed future. A streaming call writes to
 * its outlet, and its future completes when the stream should end.
 */
public interface Api {
  Future<Cluster> getCluster(Identity caller, GetClusterRequest request);

  Future<Void> createBackup(
      Identity caller, CreateBackupRequest request, Outlet<BackupChunk> outlet);

  Future<ChangeResponse> deploy(Identity caller, DeployRequest request);

  Future<Plan> planDeploy(Identity caller, DeployRequest request);

  Future<JoinToken> createJoinToken(Identity caller, CreateJoinTokenRequest request);

  Future<Node> getNode(Identity caller, GetNodeRequest request);

  Future<ChangeResponse> updateNode(Identity caller, UpdateNodeRequest request);

  Future<ChangeResponse> removeNode(Identity caller, RemoveNodeRequest request);

  Future<ChangeResponse> rebalance(Identity caller, RebalanceRequest request);

  Future<Network> createNetwork(Identity caller, CreateNetworkRequest request);

  Future<ListNetworksResponse> listNetworks(Identity caller, ListNetworksRequest request);

  Future<ChangeResponse> removeNetwork(Identity caller, RemoveNetworkRequest request);

  Future<ChangeResponse> setSecret(Identity caller, SetFileRequest request);

  Future<ListFilesResponse> listSecrets(Identity caller, ListFilesRequest request);

  Future<StoredFile> removeSecret(Identity caller, RemoveFileRequest request);

  Future<ChangeResponse> setConfig(Identity caller, SetFileRequest request);

  Future<ListFilesResponse> listConfigs(Identity caller, ListFilesRequest request);

  Future<StoredFile> removeConfig(Identity caller, RemoveFileRequest request);

  Future<ChangeResponse> abandonSlot(Identity caller, AbandonSlotRequest request);

  Future<ChangeResponse> scaleService(Identity caller, ScaleServiceRequest request);

  Future<ChangeResponse> restartService(Identity caller, RestartServiceRequest request);

  Future<ChangeResponse> rollbackService(Identity caller, RollbackServiceRequest request);

  Future<ChangeResponse> rollbackStack(Identity caller, RollbackStackRequest request);

  Future<ChangeResponse> removeService(Identity caller, RemoveServiceRequest request);

  Future<ChangeResponse> removeStack(Identity caller, RemoveStackRequest request);

  Future<Void> await(Identity caller, WaitRequest request, Outlet<Progress> outlet);

  Future<ListServicesResponse> listServices(Identity caller, ListServicesRequest request);

  Future<ListTasksResponse> listTasks(Identity caller, ListTasksRequest request);

  Future<InspectResponse> inspect(Identity caller, InspectRequest request);

  Future<ListProblemsResponse> listProblems(Identity caller, ListProblemsRequest request);

  Future<Void> streamLogs(Identity caller, StreamLogsRequest request, Outlet<LogLine> outlet);

  Future<Void> streamEvents(Identity caller, StreamEventsRequest request, Outlet<Event> outlet);

  /** The inlet has the requests after the first. */
  Future<Void> exec(
      Identity caller, ExecRequest first, Outlet<ExecResponse> outlet, Inlet<ExecRequest> inlet);

  Future<IssuedCredential> createCredential(Identity caller, CreateCredentialRequest request);

  Future<ListCredentialsResponse> listCredentials(Identity caller, ListCredentialsRequest request);

  Future<Credential> revokeCredential(Identity caller, RevokeCredentialRequest request);

  Future<Registry> setRegistry(Identity caller, SetRegistryRequest request);

  Future<ListRegistriesResponse> listRegistries(Identity caller, ListRegistriesRequest request);

  Future<Registry> removeRegistry(Identity caller, RemoveRegistryRequest request);
}
