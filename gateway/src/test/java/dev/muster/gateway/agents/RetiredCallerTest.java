package dev.muster.gateway.agents;

import static dev.muster.gateway.agents.RealGateway.AUTHORITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Hello;
import dev.muster.rest.MusterHeaders;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.grpc.client.GrpcClientRequest;
import io.vertx.grpc.client.GrpcClientResponse;
import io.vertx.grpc.common.GrpcStatus;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The ways past TLS that a retired authority's certificate might still have, on a real gateway. */
class RetiredCallerTest {
  private static final CertificateAuthority NEW = CertificateAuthority.create("test");

  @Test
  void itLosesItsOpenCallsAndCannotBeForwarded(@TempDir Path folder) throws IOException {
    TlsCredentials old = AUTHORITY.issue(CertificateRole.NODE, "old", List.of());
    TlsCredentials manager = NEW.issue(CertificateRole.MANAGER, "other", List.of());
    try (var gateway = new RealGateway(folder)) {
      GrpcClientResponse<?, ?> open = hello(gateway.session(old).await());
      Future<Void> ended = open.end();
      assertThat(ended.isComplete()).isFalse();

      gateway.keys().install(Keyring.of(NEW));

      await().until(ended::isComplete);
      await().ignoreExceptions().until(() -> gateway.session(manager).await() != null);
      var forwarded = gateway.session(manager).await();
      String caller = Base64.getEncoder().encodeToString(Pem.bytes(old.certificate()));
      forwarded.headers().add(MusterHeaders.CALLER, caller);
      GrpcClientResponse<?, ?> refused = hello(forwarded);
      await().until(() -> refused.status() == GrpcStatus.UNAUTHENTICATED);
    }
  }

  private static GrpcClientResponse<?, ?> hello(
      GrpcClientRequest<AgentMessage, GatewayMessage> call) {
    call.write(AgentMessage.newBuilder().setHello(Hello.newBuilder().setNodeName("old")).build());
    return call.response().await();
  }
}
