package dev.muster.agent.docker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.ExecSession;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.FileCopy;
import dev.muster.protocol.v1.EndOfInput;
import dev.muster.protocol.v1.ExecInput;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Uploads to an engine on loopback, in whose container every path is a folder. */
@Timeout(60)
class FileCopyLimiterTest {
  private static final Duration SHORT = Duration.ofSeconds(1);
  private static final Duration LONG = Duration.ofHours(1);
  private static final FileCopy UPLOAD = FileCopy.newBuilder().setToTask(true).setPath("/").build();

  private final Vertx vertx = Vertx.vertx();
  private final Context context = vertx.getOrCreateContext();
  private volatile boolean unpackHangs;
  private EngineConnection docker;
  private BlockingCallExecutor executor;
  private Path spool;

  @BeforeEach
  void startEngine(@TempDir Path folder) {
    spool = folder;
    var server = vertx.createHttpServer().requestHandler(this::answer);
    docker =
        EngineConnection.to(
            "tcp://127.0.0.1:" + server.listen(0, "127.0.0.1").await().actualPort());
    executor = new BlockingCallExecutor(context, docker);
  }

  @AfterEach
  void stop() {
    executor.close();
    docker.close();
    vertx.close().await();
  }

  @Test
  void anUploadThatFallsIdleIsRefused() {
    ExecSession upload = start(copies(1, SHORT, LONG));
    send(upload, ExecInput.newBuilder().setStdin(ByteString.copyFromUtf8("half")));

    assertThat(error(upload))
        .isEqualTo(
            new EngineError(
                EngineError.Kind.REFUSED, "nothing was copied, as no data arrived for 1s"));
  }

  @Test
  void anEngineThatNeverFinishesUnpackingMeetsTheDeadline() {
    unpackHangs = true;
    ExecSession upload = start(copies(1, LONG, SHORT));
    sendEmptyArchive(upload);

    assertThat(error(upload).message())
        .isEqualTo("part of it may have been copied: the engine did not answer within 1s");
  }

  @Test
  void aCopyBeyondTheCapIsRefusedUntilAnotherHasEnded() {
    FileCopyLimiter copies = copies(2, LONG, LONG);
    ExecSession finished = start(copies);
    ExecSession abandoned = start(copies);
    assertThat(error(start(copies)).message()).contains("2 copies under way");

    sendEmptyArchive(finished);
    assertThat(finished.exitCode().await()).isZero();
    context.runOnContext(turn -> abandoned.close());

    for (ExecSession next : new ExecSession[] {start(copies), start(copies)}) {
      sendEmptyArchive(next);
      assertThat(next.exitCode().await()).isZero();
    }
  }

  private FileCopyLimiter copies(int atOnce, Duration idle, Duration unpack) {
    return new FileCopyLimiter(
        context, executor, spool, new FileCopyLimiter.Limits(atOnce, idle, unpack));
  }

  private ExecSession start(FileCopyLimiter copies) {
    var files = new ContainerFiles(docker, "c");
    return onLoop(
        () ->
            Future.succeededFuture(
                copies.start(files, UPLOAD, output -> Future.succeededFuture())));
  }

  private void sendEmptyArchive(ExecSession upload) {
    send(upload, ExecInput.newBuilder().setStdin(ByteString.copyFrom(new byte[1024])));
    send(upload, ExecInput.newBuilder().setEnd(EndOfInput.getDefaultInstance()));
  }

  private void send(ExecSession upload, ExecInput.Builder input) {
    var unused = onLoop(() -> upload.sendInput(input.build()).map(true));
  }

  private <T> T onLoop(Supplier<Future<T>> work) {
    Promise<T> result = Promise.promise();
    context.runOnContext(turn -> work.get().onComplete(result));
    return result.future().await();
  }

  private static EngineError error(ExecSession session) {
    return session
        .exitCode()
        .transform(result -> Future.succeededFuture(EngineException.toEngineError(result.cause())))
        .await();
  }

  private void answer(HttpServerRequest request) {
    if (unpackHangs && request.method().equals(HttpMethod.PUT)) return;
    String folder = Base64.getEncoder().encodeToString("{\"mode\": 2147483648}".getBytes(UTF_8));
    request
        .response()
        .putHeader("Api-Version", "1.41")
        .putHeader("X-Docker-Container-Path-Stat", folder);
    request.end().onSuccess(read -> request.response().end("{}"));
  }
}
