package dev.muster.agent.ingress;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TcpRelayTest extends IngressFixture {
  @BeforeEach
  void publishWeb() {
    publish("web", port);
  }

  @Test
  void tasksTakeTurnsAndOneThatRefusesIsPassedOver() throws IOException {
    serve("a", "web", port, echoing('a'));
    serve("dead", "web", port, freePort());
    serve("b", "web", port, echoing('b'));

    assertThat(List.of(greeting(), greeting(), greeting(), greeting()))
        .containsExactly('a', 'b', 'a', 'b');
    assertThat(open("dead")).isZero();
  }

  @Test
  void aTaskThatListensAMomentLateStillGetsTheConnection() throws IOException {
    int target = freePort();
    serve("late", "web", port, target);
    Socket socket = connect();
    socket.getOutputStream().write('x');

    listen(target, task -> task.getOutputStream().write(task.getInputStream().read()));

    assertThat(socket.getInputStream().read()).isEqualTo('x');
  }

  @Test
  void aClientThatHasFinishedSendingStillGetsItsAnswer() throws IOException {
    serve(
        "task",
        "web",
        port,
        listen(0, task -> task.getOutputStream().write(task.getInputStream().readAllBytes())));
    byte[] sent = new byte[3 << 20];
    new Random(1).nextBytes(sent);
    Socket socket = connect();

    socket.getOutputStream().write(sent);
    socket.shutdownOutput();

    assertThat(Arrays.mismatch(socket.getInputStream().readAllBytes(), sent)).isEqualTo(-1);
    awaitTrue(() -> open("task") == 0);
  }

  @Test
  void aTaskThatHasFinishedSendingStillHearsItsClient() throws Exception {
    var heard = new CompletableFuture<byte[]>();
    serve(
        "task",
        "web",
        port,
        listen(
            0,
            task -> {
              task.shutdownOutput();
              heard.complete(task.getInputStream().readAllBytes());
            }));
    Socket socket = connect();

    assertThat(socket.getInputStream().read()).isEqualTo(-1);
    socket.getOutputStream().write(new byte[] {1, 2});
    socket.close();

    assertThat(heard.get(PATIENCE_MILLIS, TimeUnit.MILLISECONDS)).containsExactly(1, 2);
    awaitTrue(() -> open("task") == 0);
  }

  @Test
  void aClientThatDoesNotReadHoldsTheTaskBackAndLosesNothing() throws IOException {
    long total = 128 << 20;
    var written = new AtomicLong();
    serve(
        "task",
        "web",
        port,
        listen(
            0,
            task -> {
              byte[] block = new byte[1 << 16];
              while (written.addAndGet(block.length) <= total) task.getOutputStream().write(block);
            }));
    Socket socket = connect();

    var last = new AtomicLong();
    Awaitility.await()
        .until(() -> written.get() > 0 && last.getAndSet(written.get()) == written.get());

    assertThat(written.get()).isLessThan(total / 2);
    assertThat(socket.getInputStream().transferTo(OutputStream.nullOutputStream()))
        .isEqualTo(total);
  }

  @Test
  void aResetOnEitherSideEndsBoth() throws IOException {
    var ended = new CountDownLatch(1);
    serve(
        "task",
        "web",
        port,
        listen(
            0,
            task -> {
              task.getOutputStream().write('a');
              if (task.getInputStream().read() == -1) ended.countDown();
              else task.setSoLinger(true, 0);
            }));
    Socket resetting = connect();
    Socket reset = connect();
    assertThat(List.of(resetting.getInputStream().read(), reset.getInputStream().read()))
        .containsOnly((int) 'a');

    resetting.setSoLinger(true, 0);
    resetting.close();
    reset.getOutputStream().write('x');

    assertThat(reset.getInputStream().read()).isEqualTo(-1);
    awaitTrue(() -> ended.getCount() == 0 && open("task") == 0);
  }

  @Test
  void aWithdrawnTaskKeepsItsConnectionsGetsNoMoreAndIsReportedDrained() throws IOException {
    serve("a", "web", port, echoing('a'));
    Socket socket = connect();
    assertThat(socket.getInputStream().read()).isEqualTo('a');
    serve("b", "web", port, echoing('b'));

    run(ingress -> ingress.withdraw("a"));

    assertThat(List.of(greeting(), greeting())).containsOnly('b');
    socket.getOutputStream().write('x');
    assertThat(socket.getInputStream().read()).isEqualTo('x');
    assertThat(open("a")).isOne();
    assertThat(drained).isEmpty();

    socket.close();
    awaitTrue(() -> drained.equals(List.of("a")));
    assertThat(open("a")).isZero();
  }

  @Test
  void nothingReachesATaskOnceItIsCut() throws IOException {
    serve("task", "web", port, echoing('a'));
    Socket socket = connect();
    assertThat(socket.getInputStream().read()).isEqualTo('a');

    run(ingress -> ingress.disconnect("task"));

    assertThat(socket.getInputStream().read()).isEqualTo(-1);
    assertThat(connect().getInputStream().read()).isEqualTo(-1);
    assertThat(open("task")).isZero();
  }

  private int open(String task) {
    return call(ingress -> ingress.openConnections(task));
  }
}
