package dev.muster.gateway.server;

import static dev.muster.gateway.server.ScriptedServer.done;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.WaitRequest;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.net.SocketAddress;
import io.vertx.grpc.client.GrpcClient;
import io.vertx.grpc.client.GrpcClientResponse;
import io.vertx.grpc.common.GrpcMessageDecoder;
import io.vertx.grpc.common.GrpcMessageEncoder;
import io.vertx.grpc.common.GrpcStatus;
import io.vertx.grpc.common.ServiceMethod;
import io.vertx.grpc.common.ServiceName;
import io.vertx.grpc.health.v1.HealthCheckRequest;
import io.vertx.grpc.health.v1.HealthCheckResponse;
import io.vertx.grpc.reflection.v1.ServerReflectionRequest;
import io.vertx.grpc.reflection.v1.ServerReflectionResponse;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GrpcTest {
  @RegisterExtension static final ScriptedServer server = new ScriptedServer();

  private static final DeployRequest DEPLOY = DeployRequest.newBuilder().setStack("shop").build();

  private record Answer<A>(GrpcStatus status, String words, List<A> messages) {}

  @Test
  void answersACall() {
    var response = ChangeResponse.newBuilder().addWarnings("mind").build();
    server.script(outlet -> Future.succeededFuture(response));

    var answer = call(server.holder(CertificateRole.ADMIN), MusterGrpcClient.Deploy, DEPLOY);

    assertThat(server.onlyRequest()).isEqualTo(DEPLOY);
    assertThat(answer.status()).isEqualTo(GrpcStatus.OK);
    assertThat(answer.messages()).containsExactly(response);
  }

  @Test
  void checksRolesAsRestDoes() {
    assertThat(call(null, MusterGrpcClient.Deploy, DEPLOY).status())
        .isEqualTo(GrpcStatus.UNAUTHENTICATED);
    for (CertificateRole role :
        List.of(CertificateRole.READ_ONLY, CertificateRole.NODE, CertificateRole.MANAGER)) {
      assertThat(call(server.holder(role), MusterGrpcClient.Deploy, DEPLOY).status())
          .isEqualTo(GrpcStatus.PERMISSION_DENIED);
    }
    assertThat(server.received).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"dev.muster.api.v1.Muster", "dev.muster.api.v1.Other"})
  void anUndeclaredCallIsServedToNobody(String service) {
    var undeclared = method(service, "ListPasswords", ChangeResponse.getDefaultInstance());

    assertThat(call(null, undeclared, DEPLOY).status()).isEqualTo(GrpcStatus.UNIMPLEMENTED);
    for (CertificateRole role : CertificateRole.values())
      assertThat(call(server.holder(role), undeclared, DEPLOY).status())
          .isEqualTo(GrpcStatus.UNIMPLEMENTED);
    assertThat(server.received).isEmpty();
  }

  @Test
  void aRefusalKeepsItsWords() {
    server.script(outlet -> Future.failedFuture(ApiException.refused("shop_web: 100% gone\né")));

    var answer = call(server.holder(CertificateRole.ADMIN), MusterGrpcClient.Deploy, DEPLOY);

    assertThat(answer.status()).isEqualTo(GrpcStatus.FAILED_PRECONDITION);
    assertThat(answer.words()).isEqualTo("shop_web: 100% gone\né");
  }

  @Test
  void aRefusalTooLongForHeadersKeepsItsStatus() {
    server.script(
        outlet -> Future.failedFuture(ApiException.refused("no image\n".repeat(200_000))));

    var answer = call(server.holder(CertificateRole.ADMIN), MusterGrpcClient.Deploy, DEPLOY);

    assertThat(answer.status()).isEqualTo(GrpcStatus.FAILED_PRECONDITION);
    assertThat(answer.words()).startsWith("no image\n").endsWith("limit on headers]");
  }

  @Test
  void streamsMessagesAndThenTheStatus() {
    var progress = Progress.newBuilder().setMessage("pulling").build();
    server.script(
        outlet -> {
          outlet.send(progress);
          outlet.send(progress);
          return Future.failedFuture(ApiException.notFound("gone"));
        });

    var answer =
        call(
            server.holder(CertificateRole.READ_ONLY),
            MusterGrpcClient.Wait,
            WaitRequest.getDefaultInstance());

    assertThat(answer.messages()).containsExactly(progress, progress);
    assertThat(answer.status()).isEqualTo(GrpcStatus.NOT_FOUND);
  }

  @Test
  void aStreamThatOutrunsItsClientIsEnded() {
    var progress = Progress.newBuilder().setMessage("x".repeat(1 << 16)).build();
    Promise<Boolean> ended = Promise.promise();
    server.script(
        outlet -> {
          for (int i = 0; i < ServerLimits.MAX_BACKLOG_BYTES >> 15; i++) outlet.send(progress);
          ended.complete(outlet.closed().isComplete());
          return Future.succeededFuture();
        });

    var answer =
        call(
            server.holder(CertificateRole.ADMIN),
            MusterGrpcClient.Wait,
            WaitRequest.getDefaultInstance());

    assertThat(done(ended.future())).isTrue();
    assertThat(answer.status()).isEqualTo(GrpcStatus.RESOURCE_EXHAUSTED);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aStreamLearnsThatItsClientLeft(boolean byCancelling) {
    Promise<ResponseStream<Message>> opened = Promise.promise();
    server.script(
        outlet -> {
          opened.complete(outlet);
          return outlet.closed();
        });
    GrpcClient client = server.grpcClient(server.holder(CertificateRole.ADMIN));
    var request = done(client.request(address(), MusterGrpcClient.Wait));
    done(request.end(WaitRequest.getDefaultInstance()));
    ResponseStream<Message> outlet = done(opened.future());
    assertThat(outlet.closed().isComplete()).isFalse();

    if (byCancelling) request.cancel();
    else done(request.connection().close());

    done(outlet.closed());
    done(client.close());
  }

  @Test
  void reflectionIsForUsersAndHealthForAnyMember() {
    var reflect =
        method(
            "grpc.reflection.v1.ServerReflection",
            "ServerReflectionInfo",
            ServerReflectionResponse.getDefaultInstance());
    var list = ServerReflectionRequest.newBuilder().setListServices("*").build();
    var check = method("grpc.health.v1.Health", "Check", HealthCheckResponse.getDefaultInstance());
    var whole = HealthCheckRequest.getDefaultInstance();

    assertThat(call(server.holder(CertificateRole.READ_ONLY), reflect, list).messages().toString())
        .contains("dev.muster.api.v1.Muster");
    assertThat(call(server.holder(CertificateRole.NODE), reflect, list).status())
        .isEqualTo(GrpcStatus.PERMISSION_DENIED);
    assertThat(call(server.holder(CertificateRole.NODE), check, whole).messages())
        .extracting(HealthCheckResponse::getStatus)
        .containsExactly(HealthCheckResponse.ServingStatus.SERVING);
    assertThat(call(null, check, whole).status()).isEqualTo(GrpcStatus.UNAUTHENTICATED);
  }

  private static <A extends Message> ServiceMethod<A, Message> method(
      String service, String name, A type) {
    return ServiceMethod.client(
        ServiceName.create(service),
        name,
        GrpcMessageEncoder.encoder(),
        GrpcMessageDecoder.decoder(type));
  }

  private static <Q, A> Answer<A> call(
      TlsCredentials shown, ServiceMethod<A, Q> method, Q message) {
    GrpcClient client = server.grpcClient(shown);
    try {
      return done(
          client
              .request(address(), method)
              .compose(request -> request.send(message).compose(GrpcTest::whole)));
    } finally {
      done(client.close());
    }
  }

  private static <A> Future<Answer<A>> whole(GrpcClientResponse<?, A> response) {
    List<A> messages = new ArrayList<>();
    response.handler(messages::add);
    return response
        .end()
        .otherwiseEmpty()
        .map(ended -> new Answer<>(response.status(), response.statusMessage(), messages));
  }

  private static SocketAddress address() {
    return SocketAddress.inetSocketAddress(server.port(), ScriptedServer.HOST);
  }
}
