package dev.muster.agent.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.LogLine;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BlockingCallExecutorTest {
  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private EngineConnection docker;
  private BlockingCallExecutor calls;
  private BlockingCallExecutor.Lane patient;
  private Path socket;

  @BeforeEach
  void connect(@TempDir Path folder) {
    socket = folder.resolve("s");
    docker = EngineConnection.to("unix://" + socket);
    calls = new BlockingCallExecutor(vertx.getOrCreateContext(), docker);
    patient = calls.lane(Duration.ofMinutes(1));
  }

  @AfterEach
  void close() {
    calls.close();
    docker.close();
    vertx.close().await();
  }

  @Test
  void aCallToASilentEngineMeetsItsDeadlineAndGivesItsThreadBack() throws Exception {
    var returned = new CountDownLatch(1);
    try (var silent = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      silent.bind(UnixDomainSocketAddress.of(socket));
      Future<Void> call =
          calls
              .lane(Duration.ofSeconds(1))
              .run(
                  "answer",
                  () -> {
                    try {
                      docker.get("/info");
                    } finally {
                      returned.countDown();
                    }
                  });

      assertThat(refusal(call))
          .isEqualTo(
              new EngineError(
                  EngineError.Kind.NO_ANSWER, docker.host() + " did not answer within 1s"));
      assertThat(returned.await(30, TimeUnit.SECONDS)).isTrue();
    }
  }

  @Test
  void aMissingSocketIsNoAnswer() {
    EngineError refusal = refusal(patient.run("answer", docker.commands().pingCmd()::exec));
    assertThat(refusal.kind()).isEqualTo(EngineError.Kind.NO_ANSWER);
  }

  @ParameterizedTest
  @ValueSource(strings = {"{\"message\":\"no \\\"room\\\"\"}\n", "no \"room\""})
  void aRefusalIsInTheEnginesOwnWords(String body) {
    vertx
        .createHttpServer()
        .requestHandler(
            request ->
                request.response().putHeader("Api-Version", "1.41").setStatusCode(500).end(body))
        .listen(SocketAddress.domainSocketAddress(socket.toString()))
        .await();
    var expected = new EngineError(EngineError.Kind.REFUSED, "no \"room\"");

    assertThat(refusal(patient.run("answer", docker.commands().startContainerCmd("web")::exec)))
        .isEqualTo(expected);
    assertThat(refusal(patient.call("answer", () -> docker.get("/info")))).isEqualTo(expected);
  }

  @Test
  void linesGoInBatchesAndASlowSinkMakesTheReaderWait() {
    List<List<LogLine>> batches = new CopyOnWriteArrayList<>();
    Promise<Void> slow = Promise.promise();
    var queue =
        new LogLineQueue(
            vertx.getOrCreateContext(),
            lines -> {
              batches.add(lines);
              return slow.future();
            });
    List<LogLine> lines =
        IntStream.range(0, 1_000)
            .mapToObj(number -> LogLine.newBuilder().setText("x".repeat(200) + number).build())
            .toList();
    var reader = new AtomicReference<Thread>();
    ContainerEngine.EngineStream feed =
        calls.stream(
            () -> {
              reader.set(Thread.currentThread());
              for (LogLine line : lines) queue.add(line);
              queue.flush();
            });

    await().until(() -> !batches.isEmpty() && reader.get().getState() == Thread.State.WAITING);
    assertThat(batches).hasSize(1);
    assertThat(feed.ended().isComplete()).isFalse();

    slow.complete();
    feed.ended().await();
    assertThat(batches.stream().flatMap(List::stream)).containsExactlyElementsOf(lines);
    assertThat(batches.get(1)).hasSizeBetween(100, 200);
  }

  private static EngineError refusal(Future<?> call) {
    return call.transform(
            result -> Future.succeededFuture(EngineException.toEngineError(result.cause())))
        .await();
  }
}
