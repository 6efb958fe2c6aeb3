package dev.muster.gateway.leader;

import dev.muster.rest.RestRoute;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** How much a call depends on the leader, which decides how {@link LeaderRouter} routes it. */
public enum LeaderRequirement {
  /** Needs no leader: the call is about this gateway or this host. */
  LOCAL,
  /** Without a leader, the call may be answered from the local view and marked as stale. */
  READ,
  /** Like READ, but never forwarded, because this host's engine supplies part of the response. */
  READ_HERE,
  /** Changes nothing, but only the leader can answer. */
  WATCH,
  CHANGE,
  /** An agent's call. The agent should try another gateway rather than wait for an election. */
  AGENT;

  private static final Set<String> WATCH_RPCS = Set.of("Wait", "StreamLogs", "PlanDeploy");
  private static final Pattern WATCH_PATH =
      Pattern.compile("/v1/(wait|logs/.*|stacks/[^/]*/(wait|plan))");

  /** Classifies a REST or gRPC request. */
  public static LeaderRequirement of(HttpServerRequest request) {
    String path = String.valueOf(request.path()).replaceFirst("^/v\\d+\\.\\d+/", "/");
    if (!EarlyErrorResponses.isGrpc(request)) {
      if (path.equals("/_ping")) return LOCAL;
      if (WATCH_PATH.matcher(path).matches()) return WATCH;
      return request.method().equals(HttpMethod.GET) ? READ : CHANGE;
    }
    if (path.startsWith("/grpc.")) return LOCAL;
    if (path.startsWith("/dev.muster.protocol.")) return AGENT;
    String rpc = path.substring(path.lastIndexOf('/') + 1);
    if (WATCH_RPCS.contains(rpc)) return WATCH;
    return Stream.of(RestRoute.values())
            .anyMatch(route -> route.rpc().getName().equals(rpc) && route.method().equals("GET"))
        ? READ
        : CHANGE;
  }
}
