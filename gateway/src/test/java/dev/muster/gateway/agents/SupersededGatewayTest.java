package dev.muster.gateway.agents;

import static dev.muster.gateway.agents.RealGateway.AUTHORITY;
import static dev.muster.gateway.agents.RealGateway.MANAGER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.Hello;
import dev.muster.protocol.v1.ManagerGeneration;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.vertx.grpc.client.GrpcClientResponse;
import io.vertx.grpc.common.GrpcStatus;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SupersededGatewayTest {
  private static final TlsCredentials NODE =
      AUTHORITY.issue(CertificateRole.NODE, "one", List.of());

  @Test
  void onlyAManagerOfALaterGenerationTakesAGatewayOutOfService(@TempDir Path folder) {
    try (var gateway = new RealGateway(folder)) {
      assertThat(tell(gateway, NODE, 2).status()).isEqualTo(GrpcStatus.PERMISSION_DENIED);
      assertThat(tell(gateway, MANAGER, 1).last().await().getHasQuorum()).isTrue();

      assertThat(tell(gateway, MANAGER, 2).last().await().getHasQuorum()).isFalse();

      var hello = AgentMessage.newBuilder().setHello(Hello.newBuilder().setNodeName("one")).build();
      var refusal = gateway.session(NODE).compose(out -> out.send(hello)).await();
      assertThat(refusal.statusMessage()).contains("before the cluster's restore");
    }
  }

  private static GrpcClientResponse<ManagerGeneration, ManagerGeneration> tell(
      RealGateway gateway, TlsCredentials caller, long generation) {
    return gateway
        .request(caller, AgentGatewayGrpcClient.CompareGenerations)
        .compose(out -> out.send(ManagerGeneration.newBuilder().setGeneration(generation).build()))
        .compose(in -> in.last().otherwiseEmpty().map(in))
        .await();
  }
}
