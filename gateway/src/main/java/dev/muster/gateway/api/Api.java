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
import dev.muster.model.ApiException;
import dev.muster.streams.PullStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;

/**
 * The calls of the service dev.muster.api.v1.Muster, independent of the transport. The transport
 * has already authorised the caller. Every method runs on the gateway's context.
 *
 * <p>A call is refused with an {@link ApiException}, thrown or as a failed future. A streaming call
 * writes to its {@link ResponseStream}, and completes its future to end the stream.
 */
public interface Api {
  Future<Cluster> getCluster(CertificateIdentity caller, GetClusterRequest request);

  Future<Void> createBackup(
      CertificateIdentity caller,
      CreateBackupRequest request,
      ResponseStream<BackupChunk> response);

  Future<ChangeResponse> deploy(CertificateIdentity caller, DeployRequest request);

  Future<Plan> planDeploy(CertificateIdentity caller, DeployRequest request);

  Future<JoinToken> createJoinToken(CertificateIdentity caller, CreateJoinTokenRequest request);

  Future<Node> getNode(CertificateIdentity caller, GetNodeRequest request);

  Future<ChangeResponse> updateNode(CertificateIdentity caller, UpdateNodeRequest request);

  Future<ChangeResponse> removeNode(CertificateIdentity caller, RemoveNodeRequest request);

  Future<ChangeResponse> rebalance(CertificateIdentity caller, RebalanceRequest request);

  Future<Network> createNetwork(CertificateIdentity caller, CreateNetworkRequest request);

  Future<ListNetworksResponse> listNetworks(
      CertificateIdentity caller, ListNetworksRequest request);

  Future<ChangeResponse> removeNetwork(CertificateIdentity caller, RemoveNetworkRequest request);

  Future<ChangeResponse> setSecret(CertificateIdentity caller, SetFileRequest request);

  Future<ListFilesResponse> listSecrets(CertificateIdentity caller, ListFilesRequest request);

  Future<StoredFile> removeSecret(CertificateIdentity caller, RemoveFileRequest request);

  Future<ChangeResponse> setConfig(CertificateIdentity caller, SetFileRequest request);

  Future<ListFilesResponse> listConfigs(CertificateIdentity caller, ListFilesRequest request);

  Future<StoredFile> removeConfig(CertificateIdentity caller, RemoveFileRequest request);

  Future<ChangeResponse> abandonSlot(CertificateIdentity caller, AbandonSlotRequest request);

  Future<ChangeResponse> scaleService(CertificateIdentity caller, ScaleServiceRequest request);

  Future<ChangeResponse> restartService(CertificateIdentity caller, RestartServiceRequest request);

  Future<ChangeResponse> rollbackService(
      CertificateIdentity caller, RollbackServiceRequest request);

  Future<ChangeResponse> rollbackStack(CertificateIdentity caller, RollbackStackRequest request);

  Future<ChangeResponse> removeService(CertificateIdentity caller, RemoveServiceRequest request);

  Future<ChangeResponse> removeStack(CertificateIdentity caller, RemoveStackRequest request);

  Future<Void> await(
      CertificateIdentity caller, WaitRequest request, ResponseStream<Progress> response);

  Future<ListServicesResponse> listServices(
      CertificateIdentity caller, ListServicesRequest request);

  Future<ListTasksResponse> listTasks(CertificateIdentity caller, ListTasksRequest request);

  Future<InspectResponse> inspect(CertificateIdentity caller, InspectRequest request);

  Future<ListProblemsResponse> listProblems(
      CertificateIdentity caller, ListProblemsRequest request);

  Future<Void> streamLogs(
      CertificateIdentity caller, StreamLogsRequest request, ResponseStream<LogLine> response);

  Future<Void> streamEvents(
      CertificateIdentity caller, StreamEventsRequest request, ResponseStream<Event> response);

  /** Runs a command in a task. The reader supplies the requests that follow the first. */
  Future<Void> exec(
      CertificateIdentity caller,
      ExecRequest first,
      ResponseStream<ExecResponse> response,
      PullStreamReader<ExecRequest> requests);

  Future<IssuedCredential> createCredential(
      CertificateIdentity caller, CreateCredentialRequest request);

  Future<ListCredentialsResponse> listCredentials(
      CertificateIdentity caller, ListCredentialsRequest request);

  Future<Credential> revokeCredential(CertificateIdentity caller, RevokeCredentialRequest request);

  Future<Registry> setRegistry(CertificateIdentity caller, SetRegistryRequest request);

  Future<ListRegistriesResponse> listRegistries(
      CertificateIdentity caller, ListRegistriesRequest request);

  Future<Registry> removeRegistry(CertificateIdentity caller, RemoveRegistryRequest request);
}
