package dev.muster.agent.session;

import static io.vertx.core.Future.failedFuture;

import com.google.protobuf.ByteString;
import dev.muster.agent.session.GatewayConnector.Reply;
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
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLHandshakeException;

/**
 * Exchanges a join token for a node certificate. An instance is the result: the credentials, and
 * the gateway that issued them. The private key never leaves the host.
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

  private record Answer(URI gateway, Reply<JoinResponse> reply) {}

  /**
   * Joins through the first of the token's gateways that answers.
   *
   * @param expired the credentials that no longer work, if the node is rejoining under its old id
   * @param keys the key of a new node
   */
  public static Future<NodeJoinClient> request(
      Vertx vertx, Token token, String name, Optional<TlsCredentials> expired, KeyPair keys) {
    JoinRequest.Builder request =
        JoinRequest.newBuilder().setPermit(token.getPermit()).setNodeName(name);
    expired.ifPresentOrElse(
        own -> request.setEarlierCertificate(ByteString.copyFrom(Pem.bytes(own.certificate()))),
        () -> request.setPublicKey(ByteString.copyFrom(keys.getPublic().getEncoded())));
    var trust = new PinnedCaTrustManager(token.getAuthorityHash().toByteArray());
    Future<Answer> answer = failedFuture("no manager answers");
    for (String address : token.getGatewaysList()) {
      URI gateway = GatewayConnector.url(address);
      answer =
          answer.recover(
              earlier ->
                  requestFrom(vertx, gateway, trust, request.build())
                      .recover(cause -> failedFuture(appendError(earlier, address, cause))));
    }
    PrivateKey key = expired.map(TlsCredentials::key).orElse(keys.getPrivate());
    return answer.compose(found -> readCredentials(found.gateway(), found.reply(), trust, key));
  }

  private static String appendError(Throwable earlier, String address, Throwable cause) {
    String why =
        cause instanceof SSLHandshakeException
            ? "TLS failed, as it does under another authority than the token's. After `muster ca rotate`, get a new token"
            : cause.getMessage();
    return earlier.getMessage() + "\n  " + address + ": " + why;
  }

  /** Fails only if another gateway is worth trying. */
  private static Future<Answer> requestFrom(
      Vertx vertx, URI gateway, PinnedCaTrustManager trust, JoinRequest request) {
    var options = GatewayConnector.options(trust);
    return GatewayConnector.call(vertx, gateway, options, AgentGatewayGrpcClient.Join)
        .exchange(request, RESPONSE_TIMEOUT)
        .compose(
            reply -> {
              if (reply.status() == null) return failedFuture("it has hung up");
              if (reply.status() == GrpcStatus.UNAVAILABLE) return failedFuture(reply.message());
              return Future.succeededFuture(new Answer(gateway, reply));
            });
  }

  private static Future<NodeJoinClient> readCredentials(
      URI gateway, Reply<JoinResponse> reply, PinnedCaTrustManager trust, PrivateKey key) {
    if (reply.status() == GrpcStatus.PERMISSION_DENIED) return failedFuture(reply.message());
    JoinResponse answer = reply.answer();
    if (answer == null) return failedFuture(new JoinFailedException(reply.message()));
    try {
      var certificate = Pem.certificate(answer.getCertificate().toByteArray());
      // A manager of the last release names no authorities.
      List<X509Certificate> trusted =
          answer.getAuthoritiesCount() == 0
              ? List.of(trust.authority().orElseThrow())
              : Pem.certificates(answer.getAuthoritiesList());
      var credentials = TlsCredentials.of(trusted, certificate, key);
      return Future.succeededFuture(new NodeJoinClient(credentials, gateway));
    } catch (GeneralSecurityException e) {
      return failedFuture(
          new JoinFailedException("the manager's answer is no certificate: " + e.getMessage()));
    }
  }
}
