package dev.muster.agent.ingress;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerRequest;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The clients here never retry, so any request that the ingress drops fails the test. */
class UpdateUnderLoadTest extends IngressFixture {
  private static final int ANSWER_BYTES = "HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\na".length();

  private final Map<Character, AtomicInteger> answers = new ConcurrentHashMap<>();
  private final CompletableFuture<Runnable> slowAnswer = new CompletableFuture<>();
  private volatile boolean loading = true;

  @Test
  void replacingEveryTaskFailsNoRequest() throws Exception {
    publish("web", port);
    HttpServer old = start('a');
    Socket slow = connect();
    send(slow, "/slow");
    Runnable finishSlow = slowAnswer.get(PATIENCE_MILLIS, TimeUnit.MILLISECONDS);
    List<CompletableFuture<Void>> clients =
        Stream.of(true, true, true, false, false)
            .map(keepAlive -> CompletableFuture.runAsync(() -> load(keepAlive), threads))
            .toList();

    for (char task = 'b'; task <= 'e'; task++) {
      String leaving = String.valueOf((char) (task - 1));
      HttpServer next = start(task);
      run(ingress -> ingress.withdraw(leaving));
      AtomicInteger served = answers.computeIfAbsent(task, name -> new AtomicInteger());
      awaitTrue(() -> served.get() > 50);
      if (leaving.equals("a")) {
        assertThat(drained).isEmpty();
        finishSlow.run();
        assertThat(receive(slow)).isEqualTo('a');
      }
      awaitTrue(() -> call(ingress -> ingress.openConnections(leaving)) == 0);
      run(ingress -> ingress.disconnect(leaving));
      old.close().await();
      old = next;
    }

    loading = false;
    clients.forEach(CompletableFuture::join);
    send(slow, "/");
    assertThat(receive(slow)).as("a connection that was idle all along").isEqualTo('e');
  }

  @Test
  void aKeepAliveConnectionStaysWithTheLastTaskWhileItDrains() throws IOException {
    publish("web", port);
    start('a');
    Socket socket = connect();
    send(socket, "/");
    receive(socket);

    run(ingress -> ingress.withdraw("a"));

    send(socket, "/");
    assertThat(receive(socket)).isEqualTo('a');
  }

  private HttpServer start(char task) {
    HttpServer server =
        vertx
            .createHttpServer()
            .requestHandler(request -> answer(request, task))
            .listen(0, LOOPBACK)
            .await();
    serve(String.valueOf(task), "web", port, server.actualPort());
    return server;
  }

  private void answer(HttpServerRequest request, char task) {
    Runnable answer = () -> request.response().end(String.valueOf(task));
    if (request.path().equals("/slow")) slowAnswer.complete(answer);
    else answer.run();
  }

  private void load(boolean keepAlive) {
    while (loading) {
      try (Socket socket = connect()) {
        do {
          send(socket, "/");
          answers.computeIfAbsent(receive(socket), task -> new AtomicInteger()).incrementAndGet();
        } while (keepAlive && loading);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private static void send(Socket socket, String path) throws IOException {
    socket
        .getOutputStream()
        .write(
            ("GET " + path + " HTTP/1.1\r\nHost: web\r\n\r\n").getBytes(StandardCharsets.US_ASCII));
  }

  private static char receive(Socket socket) throws IOException {
    String answer =
        new String(socket.getInputStream().readNBytes(ANSWER_BYTES), StandardCharsets.US_ASCII);
    assertThat(answer).startsWith("HTTP/1.1 200 OK").hasSize(ANSWER_BYTES);
    return answer.charAt(ANSWER_BYTES - 1);
  }
}
