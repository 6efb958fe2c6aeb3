package dev.muster.gateway.agents;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Ticker;
import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.Stats;
import dev.muster.model.access.CallerScope;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.stats.NodeSamples;
import dev.muster.model.stats.StatsQuery;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.NodeRole;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.rules.AgentProtocol;
import dev.muster.store.v1.Entry;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.Write;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Keyring;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.grpc.server.GrpcServerResponse;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class StatsCollectorTest {
  private static final StatsRequest ALL = StatsRequest.getDefaultInstance();

  private final ClusterView view = new ClusterView();
  private final List<GatewayMessage> sent = new ArrayList<>();
  private final AgentSession session =
      new AgentSession(
          "any",
          view,
          new SecretCipher(() -> Keyring.of(RealGateway.AUTHORITY)),
          NodeRole::getDefaultInstance,
          recorder());
  private final Vertx vertx = Vertx.vertx();
  private final Context loop = vertx.getOrCreateContext();
  private final AtomicLong nanos = new AtomicLong();
  private final StatsCollector collector =
      new StatsCollector(
          vertx,
          new Ticker() {
            @Override
            public long read() {
              return nanos.get();
            }
          },
          id -> id.equals("away") ? Optional.empty() : Optional.of(session));

  @AfterEach
  void close() {
    vertx.close().await();
  }

  @Test
  void eachNodeWithoutAnAnswerHasItsReason() {
    int current = AgentProtocol.VERSION;
    Future<NodeSamples> collected =
        collector.collect(
            List.of(
                node("good", current),
                node("mute", current),
                node("away", current),
                node("old", 1)),
            ALL,
            Function.identity());
    session.onReply(sent.get(0).getStatsRequest().getId(), AgentMessage.getDefaultInstance());

    NodeSamples samples = collected.await();

    assertThat(sent).hasSize(2);
    assertThat(samples.replies()).containsOnlyKeys("good");
    assertThat(samples.failures())
        .isEqualTo(
            Map.of(
                "mute", "its agent did not answer within 3s",
                "away", "its agent is not connected",
                "old", "its agent must be upgraded first"));
  }

  @Test
  void equalQuestionsShareOneReplyForAShortTime() {
    Future<NodeSamples> first = collect(ALL);
    Future<NodeSamples> second = collect(ALL);
    answerAll();

    assertThat(List.of(first.await(), second.await(), collect(ALL).await()))
        .allMatch(samples -> samples.replies().containsKey("good"));
    assertThat(sent).hasSize(1);

    Future<NodeSamples> other = collect(StatsRequest.newBuilder().addServiceIds("web").build());
    nanos.addAndGet(StatsCollector.REUSE.toNanos());
    Future<NodeSamples> later = collect(ALL);
    answerAll();
    Future.all(other, later).await();
    assertThat(sent).hasSize(3);
  }

  @Test
  void aFailureIsNotShared() {
    Future<NodeSamples> failed = collect(ALL);
    session.failPendingRequests();
    assertThat(failed.await().replies()).isEmpty();

    Future<NodeSamples> again = collect(ALL);
    answerAll();

    assertThat(again.await().replies()).containsOnlyKeys("good");
  }

  @Test
  void aHistoryIsAskedForOnceAStep() {
    NodeRecord record = node("good", AgentProtocol.VERSION).record();
    view.apply(
        1,
        List.of(
            Write.newBuilder()
                .setKey(RecordKind.NODE.key("good"))
                .setEntry(Entry.newBuilder().setNode(record))
                .build()));
    var request = GetStatsRequest.newBuilder().setHistory(true).build();

    for (int second : List.of(1002, 1006, 1011, 1012)) {
      nanos.set(Duration.ofSeconds(second).toNanos());
      var query =
          new StatsQuery(CallerScope.unlimited(view), request, Instant.ofEpochSecond(second));
      Future<NodeSamples> history = collector.histories(query);
      answerAll();
      assertThat(history.await().replies()).containsOnlyKeys("good");
      assertThat(sent).hasSize(second < 1012 ? 1 : 2);
    }
  }

  @Test
  void oneCredentialsCallsLockOutNoOther() {
    var greedy = new CallerScope(view, CertificateRole.READ_ONLY, "greedy");
    var other = new CallerScope(view, CertificateRole.READ_ONLY, "other");
    var request = GetStatsRequest.getDefaultInstance();

    onLoop(
        () -> {
          List<Future<Stats>> calls = new ArrayList<>();
          for (int call = 0; call < StatsCollector.MAX_CALLS; call++)
            calls.add(collector.get(greedy, request));
          assertThatThrownBy(() -> collector.get(greedy, request)).hasMessageContaining("too many");
          calls.add(collector.get(other, request));
          return Future.all(calls);
        });

    assertThat(onLoop(() -> collector.get(greedy, request)).getTotal().hasUsage()).isTrue();
  }

  @Test
  void theSumIsMadeOffTheEventLoopAndHandedBackToIt() {
    List<Boolean> onEventLoop =
        onLoop(
            () ->
                collector
                    .collect(List.of(), ALL, samples -> Context.isOnEventLoopThread())
                    .map(summing -> List.of(summing, Context.isOnEventLoopThread())));

    assertThat(onEventLoop).containsExactly(false, true);
  }

  @Test
  void aRequestTimesOutOnTheEventLoop() {
    Duration brief = Duration.ofMillis(1);

    boolean onEventLoop =
        onLoop(
            () ->
                session
                    .sendRequest(id -> GatewayMessage.newBuilder(), brief)
                    .transform(late -> Future.succeededFuture(Context.isOnEventLoopThread())));

    assertThat(onEventLoop).isTrue();
  }

  private <T> T onLoop(Supplier<Future<T>> work) {
    Promise<Void> turn = Promise.promise();
    Future<T> result = turn.future().compose(given -> work.get());
    loop.runOnContext(given -> turn.complete());
    return result.await();
  }

  private Future<NodeSamples> collect(StatsRequest request) {
    return collector.collect(
        List.of(node("good", AgentProtocol.VERSION)), request, Function.identity());
  }

  private void answerAll() {
    for (GatewayMessage message : sent)
      session.onReply(message.getStatsRequest().getId(), AgentMessage.getDefaultInstance());
  }

  private static NodeView node(String id, int protocol) {
    NodeFacts facts = NodeFacts.newBuilder().setProtocol(protocol).build();
    return new NodeView(NodeRecord.newBuilder().setId(id).setFacts(facts).build(), null);
  }

  @SuppressWarnings("unchecked") // A session only writes to it, and asks whether it may.
  private GrpcServerResponse<AgentMessage, GatewayMessage> recorder() {
    return (GrpcServerResponse<AgentMessage, GatewayMessage>)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {GrpcServerResponse.class},
            (self, method, args) -> {
              if (method.getName().equals("writeQueueFull")) return false;
              sent.add((GatewayMessage) args[0]);
              return Future.succeededFuture();
            });
  }
}
