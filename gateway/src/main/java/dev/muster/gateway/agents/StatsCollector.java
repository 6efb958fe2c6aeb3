package dev.muster.gateway.agents;

import static dev.muster.rules.AgentProtocol.Feature.STATS;

import com.google.common.base.Ticker;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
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
import dev.muster.rules.SamplingIntervals;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/**
 * Asks agents what their tasks use. Their replies are added up on a worker thread, since with many
 * tasks that would hold back the event loop's answers to heartbeats.
 */
public final class StatsCollector {
  /** Well within the time that Prometheus gives a scrape. */
  static final Duration DEADLINE = Duration.ofSeconds(3);

  /** An agent does not sample more often than this. */
  static final Duration REUSE = Duration.ofSeconds(1);

  /** The calls that one credential may have under way. No credential can lock another out. */
  static final int MAX_CALLS = 16;

  private static final int SUMMING_THREADS = 2;

  private record SamplesKey(String nodeId, StatsRequest request) {}

  private record HistoryKey(String nodeId, StatsRequest selection, Instant start) {}

  private final Function<String, Optional<AgentSession>> sessions;
  private final WorkerExecutor summing;
  private final StatsReplyCache<SamplesKey> samples;
  private final StatsReplyCache<HistoryKey> histories;
  private final Multiset<CallerScope> calls = HashMultiset.create();

  StatsCollector(Vertx vertx, Ticker ticker, Function<String, Optional<AgentSession>> sessions) {
    this.sessions = sessions;
    summing = vertx.createSharedWorkerExecutor("muster-stats", SUMMING_THREADS);
    samples = new StatsReplyCache<>(REUSE, ticker);
    histories = new StatsReplyCache<>(SamplingIntervals.STEP, ticker);
  }

  public Future<Stats> get(CallerScope caller, GetStatsRequest request) {
    if (calls.count(caller) >= MAX_CALLS)
      throw new ApiException(
          ErrorCode.UNAVAILABLE,
          "too many requests for stats are under way with this credential. Try again");
    var query = new StatsQuery(caller, request, Instant.now());
    Future<NodeSamples> current = samples(query.nodesToAsk(), query.agentRequest());
    Future<NodeSamples> past = histories(query);
    calls.add(caller);
    return Future.join(current, past)
        .compose(
            both ->
                summing.executeBlocking(() -> query.answer(current.result(), past.result()), false))
        .andThen(done -> calls.remove(caller));
  }

  /**
   * Waits for the nodes until the deadline. The sum runs on a worker, and may not read the view.
   */
  public <T> Future<T> collect(
      List<NodeView> nodes, StatsRequest request, Function<NodeSamples, T> sum) {
    return samples(nodes, request)
        .compose(collected -> summing.executeBlocking(() -> sum.apply(collected), false));
  }

  private Future<NodeSamples> samples(List<NodeView> nodes, StatsRequest request) {
    return gather(
        nodes, node -> samples.get(new SamplesKey(node.id(), request), () -> ask(node, request)));
  }

  Future<NodeSamples> histories(StatsQuery query) {
    StatsRequest selection = query.agentRequest();
    StatsRequest request = query.historyRequest();
    return gather(
        query.nodesToAskForHistory(),
        node ->
            histories.get(
                new HistoryKey(node.id(), selection, query.historyStart()),
                () -> ask(node, request)));
  }

  /** Never fails. */
  private static Future<NodeSamples> gather(
      List<NodeView> nodes, Function<NodeView, Future<StatsReply>> ask) {
    Map<String, StatsReply> replies = new HashMap<>();
    Map<String, String> failures = new HashMap<>();
    List<Future<?>> questions = new ArrayList<>();
    for (NodeView node : nodes)
      questions.add(
          ask.apply(node)
              .andThen(
                  result -> {
                    if (result.succeeded()) replies.put(node.id(), result.result());
                    else failures.put(node.id(), reason(result.cause()));
                  }));
    return Future.join(questions)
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
