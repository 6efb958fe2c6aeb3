package dev.muster.gateway.leader;

import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.gateway.server.GrpcEndpoint;
import dev.muster.gateway.server.RestEndpoint;
import dev.muster.rest.AllowedRoles;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.LeaderRequirement;
import dev.muster.rest.MusterHeaders;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.net.SocketAddress;
import java.security.cert.X509Certificate;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * A call that has arrived and that {@link LeaderRouter} has yet to route.
 *
 * @param caller the certificate for the leader to authorise, if the call is forwarded
 * @param body present if the body has already been read
 */
public record IncomingCall(
    HttpServerRequest request,
    LeaderRequirement requirement,
    Optional<X509Certificate> caller,
    Optional<Buffer> body) {
  private static final Pattern DOCKER_PING = Pattern.compile("(/v\\d+\\.\\d+)?/_ping");

  /** Describes a request that arrived on the TLS port. */
  public static IncomingCall of(HttpServerRequest request) {
    return new IncomingCall(
        request,
        requirementOf(request),
        CallerAuthorizer.certificate(request.connection(), request.headers()),
        Optional.empty());
  }

  private static LeaderRequirement requirementOf(HttpServerRequest request) {
    String path = String.valueOf(request.path());
    if (GrpcEndpoint.accepts(request)) return GrpcEndpoint.leaderRequirement(path);
    Optional<ApiRoute> route = RestEndpoint.findRoute(request.method(), path);
    if (route.isPresent()) return route.get().leaderRequirement();
    // The rest is mostly the Docker API, which on this port involves no engine.
    if (DOCKER_PING.matcher(path).matches()) return LeaderRequirement.LOCAL;
    return request.method().equals(HttpMethod.GET)
        ? LeaderRequirement.READ
        : LeaderRequirement.CHANGE;
  }

  /**
   * Whether an admin or a deployer asks for a change. Other callers' changes will be refused, so
   * they do not justify a write to the Raft log to confirm the quorum.
   */
  boolean isAllowedChange() {
    return requirement == LeaderRequirement.CHANGE
        && caller
            .flatMap(CertificateIdentity::of)
            .filter(who -> AllowedRoles.DEPLOYER.includes(who.role()))
            .isPresent();
  }

  /**
   * Whether the call comes from the manager's own host, on one of its Docker sockets or with the
   * credential in its home. Only these are served without a quorum: a manager that is cut off
   * cannot know which credentials have been revoked since.
   */
  boolean isFromThisManager() {
    SocketAddress local = request.localAddress();
    if (local == null || local.isDomainSocket()) return true;
    return local.hostAddress().equals(request.remoteAddress().hostAddress())
        && !request.headers().contains(MusterHeaders.CALLER)
        && caller
            .flatMap(CertificateIdentity::of)
            .filter(who -> who.name().equals(CertificateAuthority.BUILT_IN_ADMIN))
            .isPresent();
  }

  HttpServerResponse response() {
    return request.response();
  }
}
