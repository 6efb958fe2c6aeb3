package dev.muster.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.LogLine;
import io.vertx.core.Vertx;
import io.vertx.core.http.WebSocketConnectOptions;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LogSocketTest {
  private static final int LINES = 20_000;

  @Test
  void aPageThatFallsBehindGetsTheLatestLinesAndACountOfTheRest() throws Exception {
    Vertx vertx = Vertx.vertx();
    try (var running = new RunningConsole()) {
      running.cluster.log =
          IntStream.rangeClosed(1, LINES)
              .mapToObj(number -> LogLine.newBuilder().setText("\u001b[31mline " + number).build())
              .toList();
      var options =
          new WebSocketConnectOptions()
              .setHost("127.0.0.1")
              .setPort(running.port)
              .setURI("/-/" + running.key + "/logs?target=shop")
              .putHeader("Host", running.host)
              .putHeader("Origin", "http://" + running.host)
              .putHeader("Cookie", running.cookie);
      BlockingQueue<JsonObject> batches = new LinkedBlockingQueue<>();
      var client = vertx.createWebSocketClient();
      var socket = client.webSocket();
      socket.textMessageHandler(text -> batches.add(new JsonObject(text)));
      socket.connect(options).await();
      assertThat(running.cluster.logsRead.await(1, TimeUnit.MINUTES)).isTrue();

      long accounted = 0;
      JsonArray lines = new JsonArray();
      for (int asked = 0; asked < 2 && accounted < LINES; asked++) {
        JsonObject batch = batches.poll(1, TimeUnit.MINUTES);
        lines = batch.getJsonArray("lines");
        assertThat(lines.size()).isLessThanOrEqualTo(1_000);
        accounted += lines.size() + batch.getLong("skipped");
        socket.writeTextMessage("more");
      }

      assertThat(accounted).isEqualTo(LINES);
      assertThat(lines.getJsonObject(lines.size() - 1).getString("text"))
          .isEqualTo("line " + LINES);
      socket.close();
      assertThat(running.cluster.logsClosed.await(1, TimeUnit.MINUTES))
          .as("the stream ends with the page")
          .isTrue();
      client.close();
    } finally {
      vertx.close().await();
    }
  }
}
