package dev.muster.gateway.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.net.SocketAddress;
import io.vertx.grpc.client.GrpcClient;
import io.vertx.grpc.client.InvalidStatusException;
import io.vertx.grpc.common.GrpcStatus;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ExecAccessTest {
  @RegisterExtension static final ScriptedServer server = new ScriptedServer();

  @Test
  void onlyAnAdminRunsCommands() {
    assertThat(status(null)).isEqualTo(GrpcStatus.UNAUTHENTICATED);
    for (CertificateRole role :
        List.of(CertificateRole.READ_ONLY, CertificateRole.NODE, CertificateRole.MANAGER))
      assertThat(status(server.holder(role))).isEqualTo(GrpcStatus.PERMISSION_DENIED);
    assertThat(server.received).isEmpty();

    assertThat(status(server.holder(CertificateRole.ADMIN))).isEqualTo(GrpcStatus.OK);
    assertThat(server.received).hasSize(1);
  }

  private static GrpcStatus status(TlsCredentials shown) {
    GrpcClient client = server.grpcClient(shown);
    return ScriptedServer.done(
        client
            .request(
                SocketAddress.inetSocketAddress(server.port(), ScriptedServer.HOST),
                MusterGrpcClient.Exec)
            .compose(call -> call.send(ExecRequest.getDefaultInstance()))
            .compose(
                answer -> answer.end().transform(end -> Future.succeededFuture(answer.status())))
            .recover(
                cause ->
                    cause instanceof InvalidStatusException refusal
                        ? Future.succeededFuture(refusal.actualStatus())
                        : Future.failedFuture(cause))
            .eventually(() -> client.close()));
  }
}
