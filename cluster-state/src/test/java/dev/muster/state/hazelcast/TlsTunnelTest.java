package dev.muster.state.hazelcast;

import static dev.muster.model.SampleRecords.LOOPBACK;
import static dev.muster.model.SampleRecords.MANAGER;
import static dev.muster.model.SampleRecords.NODE;
import static dev.muster.model.SampleRecords.STRANGER;
import static dev.muster.state.Waits.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.model.SampleRecords;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.RenewableCredentials;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Vertx;
import io.vertx.core.net.NetServer;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TlsTunnelTest {
  private static final String NEAR = new HazelcastLoopbackAddresses(SampleRecords.CLUSTER).local();

  private final Vertx vertx = Vertx.vertx();
  private final AtomicInteger admitted = new AtomicInteger();
  private final RenewableCredentials own = new RenewableCredentials(MANAGER);
  private TlsTunnel exit;

  @BeforeEach
  void openExitToAnEcho() {
    NetServer echo =
        vertx
            .createNetServer()
            .connectHandler(
                socket -> {
                  admitted.incrementAndGet();
                  socket.pipeTo(socket);
                });
    exit =
        result(
            TlsTunnel.openServerEnd(
                vertx, own, LOOPBACK, 0, result(echo.listen(0, NEAR))::actualPort));
  }

  @AfterEach
  void close() {
    result(vertx.close());
  }

  @Test
  void aManagerGetsThrough() throws IOException {
    assertThat(echoesThroughEntrance(MANAGER)).isTrue();
  }

  @Test
  void nobodyElseDoes() throws IOException {
    assertThat(echoesThroughEntrance(NODE)).isFalse();
    assertThat(echoesThroughEntrance(STRANGER)).isFalse();
    assertThat(echoes(LOOPBACK, exit.port())).isFalse();
    assertThat(admitted).hasValue(0);
  }

  @Test
  void aRetiredAuthorityLosesItsOpenConnectionsToo() throws IOException {
    TlsCredentials renewed =
        CertificateAuthority.create(SampleRecords.CLUSTER)
            .issue(CertificateRole.MANAGER, "m1", List.of());
    var other =
        new RenewableCredentials(
            MANAGER.trusting(List.of(MANAGER.authority(), renewed.authority())));
    int entrance = result(TlsTunnel.openClientEnd(vertx, other, LOOPBACK, exit.port())).port();
    try (var open = new Socket(NEAR, entrance)) {
      open.setSoTimeout(10_000);
      open.getOutputStream().write(1);
      assertThat(open.getInputStream().read()).isEqualTo(1);

      own.replace(renewed);

      assertThat(open.getInputStream().read()).isEqualTo(-1);
    }
    assertThat(echoes(NEAR, entrance)).isFalse();
    other.replace(renewed);
    await().until(() -> echoes(NEAR, entrance));
  }

  private boolean echoesThroughEntrance(TlsCredentials caller) throws IOException {
    return echoes(
        new HazelcastLoopbackAddresses(caller.identity().cluster()).local(),
        result(TlsTunnel.openClientEnd(vertx, caller, LOOPBACK, exit.port())).port());
  }

  private static boolean echoes(String host, int port) throws IOException {
    byte[] greeting = "hello there".getBytes(StandardCharsets.US_ASCII);
    try (var socket = new Socket(host, port)) {
      socket.setSoTimeout(60_000);
      socket.getOutputStream().write(greeting);
      return Arrays.equals(socket.getInputStream().readNBytes(greeting.length), greeting);
    } catch (SocketException reset) {
      return false;
    }
  }
}
