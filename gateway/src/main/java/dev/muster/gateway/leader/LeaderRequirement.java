package dev.muster.gateway.leader;

import dev.muster.rest.RestRoute;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What a call needs of the leader. */
public enum LeaderRequirement {
  /** Nothing: it asks about this gateway, or this host. */
  LOCAL,
  /** Without a leader, it may be answered from what is known, marked as stale. */
  READ,
  /** As a read, but this gateway answers it, since this host's engine has a part in the answer. */
  READ_HERE,
  /** It changes nothing, but only the leader can answer it. */
  WATCH,
  CHANGE,
  /** An agent's, which had better try another gateway than wait for an election. */
  AGENT;

  private static final Set<String> WATCHING = Set.of("Wait", "StreamLogs", "PlanDeploy");
  private static final Pattern WATCHING_PATH =
      Pattern.compile("/v1/(wait|logs/.*|stacks/[^/]*/(wait|plan))");

  /** Of a call over REST or gRPC. */
  public static LeaderRequirement of(HttpServerRequest request) {
    String path = String.valueOf(request.path()).replaceFirst("^/v\\d+\\.\\d+/", "/");
    if (!EarlyErrorResponses.isGrpc(request)) {
      if (path.equals("/_ping")) return LOCAL;
      if (WATCHING_PATH.matcher(path).matches()) return WATCH;
      return request.method().equals(HttpMethod.GET) ? READ : CHANGE;
    }
    if (path.startsWith("/grpc.")) return LOCAL;
    if (path.startsWith("/dev.muster.protocol.")) return AGENT;
    String rpc = path.substring(path.lastIndexOf('/') + 1);
    if (WATCHING.contains(rpc)) return WATCH;
    return Stream.of(RestRoute.values())
            .anyMatch(route -> route.rpc().getName().equals(rpc) && route.method().equals("GET"))
        ? READ
        : CHANGE;
  }
}
