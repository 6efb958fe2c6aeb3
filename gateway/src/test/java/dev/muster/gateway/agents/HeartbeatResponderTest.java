package dev.muster.gateway.agents;

import static dev.muster.gateway.agents.RealGateway.AUTHORITY;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.Heartbeat;
import dev.muster.protocol.v1.Hello;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HeartbeatResponderTest {
  private static final Heartbeat ASKING = Heartbeat.getDefaultInstance();
  private static final Heartbeat CONTENT = Heartbeat.newBuilder().setNeedsNoAnswer(true).build();

  @Test
  void oneThatNeedsNoAnswerGetsOneUnlessTheClusterIsLarge(@TempDir Path folder) {
    try (var gateway = new RealGateway(folder)) {
      for (int number = 1; number < HeartbeatResponder.BATCHING_THRESHOLD; number++)
        answers(gateway, "n" + number).await();

      assertThat(answers(gateway, "last").await()).containsExactly(CONTENT, ASKING);
      assertThat(answers(gateway, "beyond").await()).containsExactly(ASKING);
    }
  }

  /** Connects a node, which stays, and sends one heartbeat of each kind. */
  private static Future<List<Heartbeat>> answers(RealGateway gateway, String node) {
    Promise<List<Heartbeat>> all = Promise.promise();
    List<Heartbeat> heard = new ArrayList<>();
    gateway
        .session(AUTHORITY.issue(CertificateRole.NODE, node, List.of()))
        .compose(
            out -> {
              out.write(
                  AgentMessage.newBuilder().setHello(Hello.newBuilder().setNodeName(node)).build());
              out.write(AgentMessage.newBuilder().setHeartbeat(CONTENT).build());
              out.write(AgentMessage.newBuilder().setHeartbeat(ASKING).build());
              return out.response();
            })
        .onFailure(all::fail)
        .onSuccess(
            in ->
                in.handler(
                    message -> {
                      if (!message.hasHeartbeat()) return;
                      heard.add(message.getHeartbeat());
                      if (message.getHeartbeat().equals(ASKING)) all.complete(heard);
                    }));
    return all.future().timeout(1, TimeUnit.MINUTES);
  }
}
