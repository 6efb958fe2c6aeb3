package dev.muster.agent.session;

import com.google.protobuf.ByteString;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.JoinRequest;
import dev.muster.protocol.v1.JoinResponse;
import dev.muster.protocol.v1.Token;
import dev.muster.trust.Pem;
import dev.muster.trust.PinnedCaTrustManager;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.grpc.common.GrpcStatus;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.PrivateKey;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Exchanges a join token for a node certificate. An instance is the result: the credentials, and
 * the gateway that issued them. The private key is generated here and never leaves the host.
 */
public record NodeJoinClient(TlsCredentials credentials, URI gateway) {
  private static final Duration RESPONSE_TIMEOUT = Duration.ofSeconds(20);

  /** The token is valid, but the join failed for another reason. */
  public static final class JoinFailedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    JoinFailedException(String message) {
      super(message, null, false, false);
    }
  }

  private record Reply(
      URI gateway, Optional<JoinResponse> answer, GrpcStatus status, String message) {}

  /**
   * Joins through the first of the token's gateways that answers.
   *
   * @param expired the node's expired credentials, if it is rejoining under its old id
   */
  public static Future<NodeJoinClient> request(
      Vertx vertx, Token token, String name, Optional<TlsCredentials> expired) {
    KeyPair keys = Pem.newKeys();
    JoinRequest.Builder request =
        JoinRequest.newBuilder().setPermit(token.getPermit()).setNodeName(name);
    expired.ifPresentOrElse(
        own -> request.setExpiredCertificate(ByteString.copyFrom(Pem.bytes(own.certificate()))),
        () -> request.setPublicKey(ByteString.copyFrom(keys.getPublic().getEncoded())));
    var trust = new PinnedCaTrustManager(token.getAuthorityHash().toByteArray());
    Future<Reply> reply = Future.failedFuture("no manager answers");
    for (String address : token.getGatewaysList()) {
      reply =
          reply.recover(
              earlier ->
                  requestFrom(vertx, URI.create("https://" + address), trust, request.build())
                      .recover(
                          cause ->
                              Future.failedFuture(
                                  earlier.getMessage()
                                      + "\n  "
                                      + address
                                      + ": "
                                      + cause.getMessage())));
    }
    return reply.compose(
        found ->
            readCredentials(
                found, trust, expired.map(TlsCredentials::key).orElse(keys.getPrivate())));
  }

  private static Future<Reply> requestFrom(
      Vertx vertx, URI gateway, PinnedCaTrustManager trust, JoinRequest request) {
    GatewayConnector.Call<JoinRequest, JoinResponse> call =
        GatewayConnector.callAnonymously(vertx, gateway, trust, AgentGatewayGrpcClient.Join);
    return call.request()
        .compose(out -> out.send(request))
        .compose(
            in ->
                in.last()
                    .transform(
                        last ->
                            reply(
                                gateway,
                                Optional.ofNullable(last.result()),
                                in.status(),
                                in.statusMessage())))
        .timeout(RESPONSE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .andThen(done -> call.hangUp().run());
  }

  /** Fails only if another gateway is worth trying. */
  private static Future<Reply> reply(
      URI gateway,
      Optional<JoinResponse> answer,
      @Nullable GrpcStatus status,
      @Nullable String message) {
    if (status == null) return Future.failedFuture("it has hung up");
    if (status == GrpcStatus.UNAVAILABLE) return Future.failedFuture(String.valueOf(message));
    return Future.succeededFuture(new Reply(gateway, answer, status, String.valueOf(message)));
  }

  private static Future<NodeJoinClient> readCredentials(
      Reply reply, PinnedCaTrustManager trust, PrivateKey key) {
    if (reply.status() == GrpcStatus.PERMISSION_DENIED) return Future.failedFuture(reply.message());
    if (reply.answer().isEmpty())
      return Future.failedFuture(new JoinFailedException(reply.message()));
    try {
      return Future.succeededFuture(
          new NodeJoinClient(
              new TlsCredentials(
                  trust.authority().orElseThrow(),
                  Pem.certificate(reply.answer().get().getCertificate().toByteArray()),
                  key),
              reply.gateway()));
    } catch (GeneralSecurityException e) {
      return Future.failedFuture(
          new JoinFailedException("the manager's answer is no certificate: " + e.getMessage()));
    }
  }
}
