package dev.muster.gateway.server;

import com.google.protobuf.Message;
import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.CreateBackupRequest;
import dev.muster.api.v1.CreateCredentialRequest;
import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.api.v1.CreateNetworkRequest;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.GetClusterRequest;
import dev.muster.api.v1.GetNodeRequest;
import dev.muster.api.v1.InspectRequest;
import dev.muster.api.v1.ListCredentialsRequest;
import dev.muster.api.v1.ListFilesRequest;
import dev.muster.api.v1.ListNetworksRequest;
import dev.muster.api.v1.ListProblemsRequest;
import dev.muster.api.v1.ListRegistriesRequest;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.RebalanceRequest;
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
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.api.v1.WaitRequest;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.rest.RestRoute;
import dev.muster.streams.PullStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import java.util.function.BiFunction;

/** Maps each route's rpc to the {@link Api} method that implements it. */
final class RpcBindings {
  /** An rpc's handler with its types erased. A unary rpc is a stream of one message. */
  record Binding(Message requestType, StreamingHandler<Message, Message> handler) {}

  interface StreamingHandler<Q, A> {
    Future<Void> call(CertificateIdentity caller, Q request, ResponseStream<A> response);
  }

  private final Api api;

  private final ApiMetrics metrics;

  RpcBindings(Api api, ApiMetrics metrics) {
    this.api = api;
    this.metrics = metrics;
  }

  ApiMetrics metrics() {
    return metrics;
  }

  Binding of(RestRoute route) {
    return switch (route) {
      case GET_CLUSTER -> unary(GetClusterRequest.getDefaultInstance(), api::getCluster);
      case CREATE_BACKUP -> streaming(CreateBackupRequest.getDefaultInstance(), api::createBackup);
      case DEPLOY -> unary(DeployRequest.getDefaultInstance(), api::deploy);
      case PLAN_DEPLOY -> unary(DeployRequest.getDefaultInstance(), api::planDeploy);
      case CREATE_JOIN_TOKEN ->
          unary(CreateJoinTokenRequest.getDefaultInstance(), api::createJoinToken);
      case GET_NODE -> unary(GetNodeRequest.getDefaultInstance(), api::getNode);
      case UPDATE_NODE -> unary(UpdateNodeRequest.getDefaultInstance(), api::updateNode);
      case REMOVE_NODE -> unary(RemoveNodeRequest.getDefaultInstance(), api::removeNode);
      case REBALANCE -> unary(RebalanceRequest.getDefaultInstance(), api::rebalance);
      case CREATE_NETWORK -> unary(CreateNetworkRequest.getDefaultInstance(), api::createNetwork);
      case LIST_NETWORKS -> unary(ListNetworksRequest.getDefaultInstance(), api::listNetworks);
      case REMOVE_NETWORK -> unary(RemoveNetworkRequest.getDefaultInstance(), api::removeNetwork);
      case SET_SECRET -> unary(SetFileRequest.getDefaultInstance(), api::setSecret);
      case SET_CONFIG -> unary(SetFileRequest.getDefaultInstance(), api::setConfig);
      case LIST_SECRETS -> unary(ListFilesRequest.getDefaultInstance(), api::listSecrets);
      case LIST_CONFIGS -> unary(ListFilesRequest.getDefaultInstance(), api::listConfigs);
      case REMOVE_SECRET -> unary(RemoveFileRequest.getDefaultInstance(), api::removeSecret);
      case REMOVE_CONFIG -> unary(RemoveFileRequest.getDefaultInstance(), api::removeConfig);
      case ABANDON_SLOT -> unary(AbandonSlotRequest.getDefaultInstance(), api::abandonSlot);
      case SCALE_SERVICE -> unary(ScaleServiceRequest.getDefaultInstance(), api::scaleService);
      case RESTART_SERVICE ->
          unary(RestartServiceRequest.getDefaultInstance(), api::restartService);
      case ROLLBACK_SERVICE ->
          unary(RollbackServiceRequest.getDefaultInstance(), api::rollbackService);
      case ROLLBACK_STACK -> unary(RollbackStackRequest.getDefaultInstance(), api::rollbackStack);
      case REMOVE_SERVICE -> unary(RemoveServiceRequest.getDefaultInstance(), api::removeService);
      case REMOVE_STACK -> unary(RemoveStackRequest.getDefaultInstance(), api::removeStack);
      case WAIT, WAIT_FOR_STACK -> streaming(WaitRequest.getDefaultInstance(), api::await);
      case LIST_SERVICES -> unary(ListServicesRequest.getDefaultInstance(), api::listServices);
      case LIST_TASKS -> unary(ListTasksRequest.getDefaultInstance(), api::listTasks);
      case INSPECT -> unary(InspectRequest.getDefaultInstance(), api::inspect);
      case LIST_PROBLEMS -> unary(ListProblemsRequest.getDefaultInstance(), api::listProblems);
      case STREAM_LOGS -> streaming(StreamLogsRequest.getDefaultInstance(), api::streamLogs);
      case STREAM_EVENTS -> streaming(StreamEventsRequest.getDefaultInstance(), api::streamEvents);
      case CREATE_CREDENTIAL ->
          unary(CreateCredentialRequest.getDefaultInstance(), api::createCredential);
      case LIST_CREDENTIALS ->
          unary(ListCredentialsRequest.getDefaultInstance(), api::listCredentials);
      case REVOKE_CREDENTIAL ->
          unary(RevokeCredentialRequest.getDefaultInstance(), api::revokeCredential);
      case SET_REGISTRY -> unary(SetRegistryRequest.getDefaultInstance(), api::setRegistry);
      case LIST_REGISTRIES ->
          unary(ListRegistriesRequest.getDefaultInstance(), api::listRegistries);
      case REMOVE_REGISTRY ->
          unary(RemoveRegistryRequest.getDefaultInstance(), api::removeRegistry);
    };
  }

  /** Binds Exec, the only rpc without a REST route. The reader supplies its later requests. */
  Binding exec(PullStreamReader<ExecRequest> requests) {
    return RpcBindings.<ExecRequest, ExecResponse>streaming(
        ExecRequest.getDefaultInstance(),
        (caller, first, response) -> api.exec(caller, first, response, requests));
  }

  private static <Q extends Message, A extends Message> Binding unary(
      Q type, BiFunction<CertificateIdentity, Q, Future<A>> method) {
    return RpcBindings.<Q, A>streaming(
        type,
        (caller, request, response) ->
            method
                .apply(caller, request)
                .compose(
                    result -> {
                      response.send(result);
                      return Future.succeededFuture();
                    }));
  }

  @SuppressWarnings("unchecked") // The request is built from the type, and an outlet only takes.
  private static <Q extends Message, A extends Message> Binding streaming(
      Q type, StreamingHandler<Q, A> method) {
    return new Binding(
        type,
        (caller, request, response) ->
            method.call(caller, (Q) request, (ResponseStream<A>) response));
  }
}
