package dev.muster.gateway.agents;

import static dev.muster.rules.AgentProtocol.Feature.STATS;

import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.Stats;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.access.CallerScope;
import dev.muster.model.stats.NodeSamples;
import dev.muster.model.stats.StatsQuery;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/** Asks agents what their tasks use. It keeps nothing, so no answer is older than its question. */
public final class StatsCollector {
  /** Well within the time that Prometheus gives a scrape. */
  static final Duration DEADLINE = Duration.ofSeconds(3);

  /** Users' calls are refused while this many questions to agents are unanswered. */
  static final int MAX_PENDING = 2000;

  private final Function<String, Optional<AgentSession>> sessions;
  private int pending;

  StatsCollector(Function<String, Optional<AgentSession>> sessions) {
    this.sessions = sessions;
  }

  public Future<Stats> get(CallerScope caller, GetStatsRequest request) {
    if (pending >= MAX_PENDING)
      throw new ApiException(
          ErrorCode.UNAVAILABLE, "too many requests for stats are under way. Try again");
    var query = new StatsQuery(caller, request, Instant.now());
    return collect(query.nodesToAsk(), query.agentRequest()).map(query::answer);
  }

  /** Never fails, and ends by the deadline. */
  public Future<NodeSamples> collect(List<NodeView> nodes, StatsRequest request) {
    Map<String, StatsReply> replies = new HashMap<>();
    Map<String, String> failures = new HashMap<>();
    List<Future<?>> calls = new ArrayList<>();
    for (NodeView node : nodes) {
      pending++;
      calls.add(
          ask(node, request)
              .andThen(
                  result -> {
                    pending--;
                    if (result.succeeded()) replies.put(node.id(), result.result());
                    else failures.put(node.id(), reason(result.cause()));
                  }));
    }
    return Future.join(calls)
        .transform(done -> Future.succeededFuture(new NodeSamples(replies, failures)));
  }

  private Future<StatsReply> ask(NodeView node, StatsRequest request) {
    if (node.down()) return Future.failedFuture("its agent is silent");
    if (node.lacks(STATS)) return Future.failedFuture("its agent must be upgraded first");
    AgentSession session = sessions.apply(node.id()).orElse(null);
    if (session == null) return Future.failedFuture("its agent is not connected");
    if (session.writeQueueFull()) return Future.failedFuture("its agent is not keeping up");
    return session
        .sendRequest(
            id -> GatewayMessage.newBuilder().setStatsRequest(request.toBuilder().setId(id)),
            DEADLINE)
        .map(message -> message.getStatsReply());
  }

  private static String reason(Throwable failure) {
    return failure instanceof TimeoutException
        ? "its agent did not answer within " + ProtoTimes.describe(DEADLINE)
        : String.valueOf(failure.getMessage());
  }
}
