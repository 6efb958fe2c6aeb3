package dev.muster.gateway.agents;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.GetStatsRequest;
import dev.muster.model.access.CallerScope;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.stats.NodeSamples;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.NodeRole;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.rules.AgentProtocol;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import dev.muster.trust.Keyring;
import io.vertx.core.Future;
import io.vertx.grpc.server.GrpcServerResponse;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
  private final StatsCollector collector =
      new StatsCollector(id -> id.equals("away") ? Optional.empty() : Optional.of(session));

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
            ALL);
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
  void callsAreRefusedWhileTooManyQuestionsAreOpen() {
    var caller = CallerScope.unlimited(view);
    Future<NodeSamples> crowd =
        collector.collect(
            Collections.nCopies(StatsCollector.MAX_PENDING, node("mute", AgentProtocol.VERSION)),
            ALL);

    assertThatThrownBy(() -> collector.get(caller, GetStatsRequest.getDefaultInstance()))
        .hasMessageContaining("too many");

    session.failPendingRequests();
    crowd.await();
    assertThat(collector.get(caller, GetStatsRequest.getDefaultInstance()).succeeded()).isTrue();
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
