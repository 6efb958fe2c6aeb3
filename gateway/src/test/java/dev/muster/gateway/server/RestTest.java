package dev.muster.gateway.server;

import static dev.muster.gateway.server.ScriptedServer.done;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.muster.api.v1.ApiError;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.ResolveImage;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.api.v1.WaitRequest;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.gateway.server.ScriptedServer.Answer;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.RestJson;
import dev.muster.rules.ProtoTimes;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RestTest {
  @RegisterExtension static final ScriptedServer server = new ScriptedServer();

  private static final String YAML = "services:\n  web:\n    image: a+b%20&c=é\n";

  @Test
  void deploysAFileAsCurlSendsIt() {
    Answer answer =
        server.rest(
            "POST /v1/stacks/shop/deploy?prune=true&resolveImage=never&variables.TAG=1%202",
            YAML, "Content-Type", "application/x-www-form-urlencoded");

    assertThat(answer.status()).isEqualTo(200);
    assertThat(server.onlyRequest())
        .isEqualTo(
            DeployRequest.newBuilder()
                .setStack("shop")
                .setYaml(YAML)
                .setPrune(true)
                .setResolveImage(ResolveImage.RESOLVE_IMAGE_NEVER)
                .putVariables("TAG", "1 2")
                .build());
  }

  @Test
  void readsAFileThatWindowsSavedAsUtf16() {
    var body = Buffer.buffer(YAML.getBytes(StandardCharsets.UTF_16));

    server.rest(server.holder(CertificateRole.ADMIN), "POST /v1/stacks/shop/deploy", body);

    assertThat(((DeployRequest) server.onlyRequest()).getYaml()).isEqualTo(YAML);
  }

  @Test
  void bindsWhatTheRouteTableWrites() {
    var request =
        StreamLogsRequest.newBuilder()
            .setTarget("a b/../c?d#é+%")
            .setFollow(true)
            .setTail(0)
            .setSince(ProtoTimes.timestamp(Instant.parse("2030-01-31T12:00:00.5Z")))
            .build();

    server.rest("GET " + ApiRoute.STREAM_LOGS.uri(request), "");

    assertThat(server.onlyRequest()).isEqualTo(request);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          GET /v1/nothing                        |                      | 404 | no route /v1/nothing
          PUT /v1/services                       |                      | 405 | takes GET, not PUT
          DELETE /v1/stacks/                     |                      | 405 | takes GET, not DELETE
          GET /v1/tasks?al=true                  |                      | 400 | unknown parameter 'al'
          GET /v1/tasks?all=yes                  |                      | 400 | true or false
          GET /v1/tasks?all                      |                      | 400 | has no value
          GET /v1/tasks?target=a&target=b        |                      | 400 | given twice
          GET /v1/tasks?target=%ff               |                      | 400 | not UTF-8
          GET /v1/tasks?target=%zz               |                      | 400 | escape
          GET /v1/inspect/%zz                    |                      | 400 | escape
          GET /v1/stacks/a/wait?timeout=soon     |                      | 400 | a duration
          PUT /v1/registries/a?password=b        |                      | 400 | unknown parameter
          POST /v1/stacks/a/deploy               |                      | 400 | the body is empty
          POST /v1/services/a/scale?replicas=-1  |                      | 400 | a whole number
          POST /v1/services/a/scale              | {"replica":1}        | 400 | replica
          POST /v1/services/a/scale              | {"replicas":1} x     | 400 | not JSON
          POST /v1/services/a/scale              | [1]                  | 400 | one JSON object
          POST /v1/services/a/scale              | {"service":"b"}      | 400 | given twice
          DELETE /v1/stacks/a                    | {}                   | 400 | takes no body
          """)
  void refusesABadRequestBeforeTheApiSeesIt(String line, String body, int status, String words) {
    Answer answer = server.rest(line, body == null ? "" : body);

    assertThat(answer.status()).as(answer.body()).isEqualTo(status);
    assertThat(answer.type()).isEqualTo("application/json");
    assertThat(new JsonObject(answer.body()).getString("message")).contains(words);
    assertThat(server.received).isEmpty();
  }

  @Test
  void refusesAnOversizedBody() {
    Answer answer =
        server.rest("POST /v1/stacks/a/deploy", "#".repeat(ServerLimits.MAX_MESSAGE_BYTES + 1));

    assertThat(answer.status()).isEqualTo(413);
    assertThat(server.received).isEmpty();
  }

  @Test
  void aRefusalKeepsItsCodeWordsAndProblems() throws IOException {
    var problem = ServiceProblem.newBuilder().setService("shop_web").build();
    var refusal =
        new ApiException(ErrorCode.FAILED_PRECONDITION, "no 'a'\nno <b>", List.of(problem));
    server.script(outlet -> Future.failedFuture(refusal));

    Answer answer = server.rest("POST /v1/stacks/shop/deploy", YAML);

    assertThat(answer.status()).isEqualTo(409);
    assertThat(answer.body()).contains("no 'a'\\nno <b>");
    assertThat(RestJson.read(answer.body(), ApiError.getDefaultInstance()))
        .isEqualTo(refusal.toError());
  }

  @Test
  void aHandlerThatThrowsIsAnsweredWithoutItsText() {
    server.script(
        outlet -> {
          throw new IllegalStateException("password=hunter2");
        });

    Answer answer = server.rest("GET /v1/services", "");

    assertThat(answer.status()).isEqualTo(500);
    assertThat(answer.body()).contains("INTERNAL").doesNotContain("hunter2");
  }

  @Test
  void aStreamThatFailsEndsWithItsError() {
    server.script(
        outlet -> {
          outlet.send(Progress.newBuilder().setMessage("one\ntwo").build());
          return Future.failedFuture(ApiException.notFound("gone"));
        });

    Answer answer = server.rest("GET /v1/stacks/shop/wait?timeout=90s", "");

    assertThat(server.onlyRequest())
        .isEqualTo(
            WaitRequest.newBuilder()
                .setStack("shop")
                .setTimeout(ProtoTimes.proto(Duration.ofSeconds(90)))
                .build());
    assertThat(answer.type()).isEqualTo("application/x-ndjson");
    List<JsonObject> lines = answer.body().lines().map(JsonObject::new).toList();
    assertThat(lines).hasSize(2);
    assertThat(lines.get(0).getString("message")).isEqualTo("one\ntwo");
    assertThat(lines.get(1).getJsonObject("error").getString("code")).isEqualTo("NOT_FOUND");
  }

  @Test
  void anIdleStreamSendsItsHeadersAndLearnsThatTheClientLeft() {
    var opened = new AtomicReference<ResponseStream<Message>>();
    server.script(
        outlet -> {
          opened.set(outlet);
          return outlet.closed();
        });
    var response =
        done(
            server
                .client(server.holder(CertificateRole.ADMIN))
                .request(HttpMethod.GET, "/v1/events?follow=true")
                .compose(request -> request.send()));
    assertThat(response.statusCode()).isEqualTo(200);
    assertThat(opened.get().closed().isComplete()).isFalse();

    done(response.request().connection().close());

    done(opened.get().closed());
  }

  @Test
  void aStreamWaitsForAClientThatHasFallenBehind() {
    var line = LogLine.newBuilder().setText("x".repeat(1 << 16)).build();
    Promise<Void> behind = Promise.promise();
    int most = ServerLimits.MAX_BACKLOG_BYTES / line.getSerializedSize();
    var sent = new AtomicInteger();
    server.script(
        outlet -> {
          while (sent.get() < most && outlet.drained().isComplete()) {
            outlet.send(line);
            sent.incrementAndGet();
          }
          behind.complete();
          return outlet.drained();
        });
    var response =
        server
            .client(server.holder(CertificateRole.ADMIN))
            .request(HttpMethod.GET, "/v1/logs/shop")
            .compose(request -> request.send().map(HttpClientResponse::pause));
    done(behind.future());
    assertThat(sent.get()).isLessThan(most);

    Future<Buffer> body = done(response).body();
    done(response).resume();

    assertThat(done(body).toString().lines().count()).isEqualTo(sent.get());
  }

  @ParameterizedTest
  @ValueSource(strings = {"secrets/a", "configs/a", "registries/a"})
  void aMalformedBodyThatMayBeASecretIsNotRepeated(String path) {
    var answer = server.rest("PUT /v1/" + path, "hunter2");

    assertThat(answer.status()).isEqualTo(400);
    assertThat(answer.body()).doesNotContain("hunter2");
  }
}
