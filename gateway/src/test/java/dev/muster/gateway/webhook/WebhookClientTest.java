package dev.muster.gateway.webhook;

import static dev.muster.api.v1.AlertKind.ALERT_KIND_CRASH_LOOP;
import static dev.muster.api.v1.WebhookFormat.WEBHOOK_FORMAT_SLACK;
import static dev.muster.model.alert.WebhookQueue.Attempt.Outcome.FAILED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Alert;
import dev.muster.api.v1.Notification;
import dev.muster.model.alert.WebhookQueue.Attempt;
import dev.muster.model.alert.WebhookUrl;
import dev.muster.rest.RestJson;
import dev.muster.store.v1.WebhookRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.NetSocket;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Deliveries to receivers on loopback. */
class WebhookClientTest {
  private static final Notification MESSAGE =
      Notification.newBuilder()
          .setId("m1")
          .addAlerts(Alert.newBuilder().setKind(ALERT_KIND_CRASH_LOOP).setSummary("web crashes"))
          .build();

  private final Vertx vertx = Vertx.vertx();
  private final List<HttpServerRequest> requests = new CopyOnWriteArrayList<>();
  private final List<String> bodies = new CopyOnWriteArrayList<>();
  private final WebhookRecord.Builder webhook = WebhookRecord.newBuilder();
  private Duration deadline = Duration.ofSeconds(30);

  @AfterEach
  void close() {
    vertx.close().await();
  }

  @Test
  void itPostsJsonWithTheMessagesIdAndTheUrlsLogin() {
    int port = listen(response -> response.setStatusCode(204).end());

    assertThat(post("http://me:p%40ss@127.0.0.1:" + port + "/a%2Fb?key=1").accepted()).isTrue();

    assertThat(requests.get(0).uri()).isEqualTo("/a%2Fb?key=1");
    assertThat(requests.get(0).getHeader("Host")).isEqualTo("127.0.0.1:" + port);
    assertThat(requests.get(0).getHeader("Idempotency-Key")).isEqualTo("m1");
    assertThat(requests.get(0).getHeader("Authorization")).isEqualTo("Basic bWU6cEBzcw==");
    assertThat(new JsonObject(bodies.get(0)).getJsonArray("alerts").getJsonObject(0).getMap())
        .containsEntry("kind", "ALERT_KIND_CRASH_LOOP")
        .containsEntry("ended", false);
  }

  @ParameterizedTest
  @ValueSource(ints = {302, 303, 307})
  void itFollowsNoRedirect(int status) {
    int port =
        listen(response -> response.setStatusCode(status).putHeader("Location", "/other").end());

    assertThat(post(port).error()).contains("answered " + status, "redirects are not followed");
    assertThat(requests).hasSize(1);
  }

  @Test
  void itReadsRetryAfterAndQuotesNothingOfTheAnswer() {
    assertThat(refusal("120"))
        .isEqualTo(new Attempt(FAILED, "it answered 429 Too Many Requests", Duration.ofMinutes(2)));
    assertThat(refusal("Fri, 01 Jan 2100 00:00:00 GMT").retryAfter())
        .isGreaterThan(Duration.ofDays(1));
    assertThat(refusal("soon").retryAfter()).isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "400,REFUSED",
    "413,REFUSED",
    "422,REFUSED",
    "401,FAILED",
    "404,FAILED",
    "500,FAILED"
  })
  void onlySomeAnswersRefuseTheMessageItself(int status, Attempt.Outcome outcome) {
    int port = listen(response -> response.setStatusCode(status).end());

    assertThat(post(port).outcome()).isEqualTo(outcome);
  }

  @Test
  void aReceiverThatNeverAnswersMeetsTheDeadline() {
    deadline = Duration.ofMillis(200);

    assertThat(post(listen(response -> {})).error()).isEqualTo("it did not answer within 200ms");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "HTTP/1.1 200 OK\n\n",
        "HTTP/1.1 200 OK\r\nContent-Type: text/plain\n\nok\n",
        "HTTP/1.0 200 OK\r\n\r\nno length",
        "HTTP/1.1 200 OK\r\n",
        "HTTP/1.1 204",
        "HTTP/1.1 200 OK\r\nno header at all\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: many\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nshort",
        "HTTP/1.1 100 Continue\n\nHTTP/1.1 202 Accepted\n\n"
      })
  void aSuccessCountsHoweverOddTheRestOfTheAnswer(String answer) {
    assertThat(post(listenRaw(socket -> socket.end(Buffer.buffer(answer)))))
        .isEqualTo(Attempt.ACCEPTED);
  }

  @Test
  void aSuccessWhoseHeadersNeverEndCounts() {
    String answer = "HTTP/1.1 200 OK\r\n" + "X: y\r\n".repeat(10_000);

    assertThat(post(listenRaw(socket -> socket.write(answer)))).isEqualTo(Attempt.ACCEPTED);
  }

  @Test
  void anOddFailureIsStillAFailure() {
    Buffer answer = Buffer.buffer("HTTP/1.0 503 Busy\nretry-after: 7\n\nHTTP/1.1 200 OK\n\n");

    assertThat(post(listenRaw(socket -> socket.end(answer))))
        .isEqualTo(
            new Attempt(FAILED, "it answered 503 Service Unavailable", Duration.ofSeconds(7)));
  }

  @ParameterizedTest
  @CsvSource({
    "'', it closed the connection without an answer",
    "thanks, its answer has no HTTP status"
  })
  void aMessageThatWentOutAndGotNoStatusMayHaveArrived(String answer, String error) {
    assertThat(post(listenRaw(socket -> socket.end(Buffer.buffer(answer)))))
        .isEqualTo(Attempt.unconfirmed(error));
  }

  @Test
  void anAnswerWhoseBodyNeverEndsCountsAndIsCutOff() {
    var closed = new CompletableFuture<Void>();
    int port =
        listen(response -> response.closeHandler(closed::complete).setChunked(true).write("ok"));

    assertThat(post(port).accepted()).isTrue();
    assertThat(closed).succeedsWithin(deadline);
  }

  @Test
  void itVerifiesTheCertificatesAuthorityAndName() {
    var authority = CertificateAuthority.create("receiver");
    String right = listenWithTls(authority, "127.0.0.1");
    String misnamed = listenWithTls(authority, "other.example");
    String refusal = "its certificate is not trusted, has expired, or is for another name";

    assertThat(post(right)).isEqualTo(Attempt.failed(refusal));
    webhook.setTrustedCertificates(Pem.text(authority.certificate()));
    assertThat(post(misnamed).error()).isEqualTo(refusal);
    assertThat(requests).isEmpty();
    assertThat(post(right).error()).isEmpty();
  }

  @Test
  void slackGetsUsersTextOnlyAsPlainTextAndWithinItsLimits() {
    Alert alert =
        MESSAGE.getAlerts(0).toBuilder()
            .setWhy("<!channel> @here <https://x.example|click> *a* & b")
            .setOutput("<".repeat(1_000))
            .build();
    webhook.setFormat(WEBHOOK_FORMAT_SLACK);
    String url = "http://127.0.0.1:" + listen(response -> response.end("ok"));

    post(url, Notification.newBuilder().addAllAlerts(Collections.nCopies(100, alert)).build());

    assertThat(bodies.get(0))
        .doesNotContain("<", ">", "\"type\":\"mrkdwn\"")
        .contains("&lt;!channel&gt;");
    var body = new JsonObject(bodies.get(0));
    assertThat(body.getString("text")).doesNotContain("@here", "x.example").endsWith("and 90 more");
    JsonArray blocks = body.getJsonArray("blocks");
    assertThat(blocks.size()).isLessThanOrEqualTo(50);
    assertThat(blocks.encode().split("web crashes", -1)).as("each is named").hasSize(101);
    for (int i = 0; i < blocks.size() - 1; i++) {
      JsonObject text = blocks.getJsonObject(i).getJsonObject("text");
      assertThat(text.getString("type")).isEqualTo("plain_text");
      assertThat(text.getString("text")).hasSizeBetween(1, 3_000);
    }
  }

  private Attempt refusal(String retryAfter) {
    return post(
        listen(
            response ->
                response
                    .setStatusCode(429)
                    .setStatusMessage("hunter2")
                    .putHeader("Retry-After", retryAfter)
                    .end("hunter2")));
  }

  private String listenWithTls(CertificateAuthority authority, String host) {
    TlsCredentials own = authority.issue(CertificateRole.MANAGER, "receiver", List.of(host));
    var options =
        new HttpServerOptions()
            .setSsl(true)
            .setKeyCertOptions(KeyCertOptions.wrap(own.keyManagers()));
    return "https://127.0.0.1:" + listen(options, HttpServerResponse::end);
  }

  private int listen(Consumer<HttpServerResponse> answer) {
    return listen(new HttpServerOptions(), answer);
  }

  private int listen(HttpServerOptions options, Consumer<HttpServerResponse> answer) {
    return vertx
        .createHttpServer(options)
        .requestHandler(
            request ->
                request.bodyHandler(
                    body -> {
                      requests.add(request);
                      bodies.add(body.toString());
                      answer.accept(request.response());
                    }))
        .listen(0, "127.0.0.1")
        .await()
        .actualPort();
  }

  /** Answers with any bytes, once the request's body has ended. */
  private int listenRaw(Consumer<NetSocket> answer) {
    return vertx
        .createNetServer()
        .connectHandler(
            socket -> {
              Buffer request = Buffer.buffer();
              socket.handler(
                  bytes -> {
                    if (request.appendBuffer(bytes).toString().endsWith(RestJson.print(MESSAGE)))
                      answer.accept(socket);
                  });
            })
        .listen(0, "127.0.0.1")
        .await()
        .actualPort();
  }

  private Attempt post(int port) {
    return post("http://127.0.0.1:" + port + "/hunter2");
  }

  private Attempt post(String url) {
    return post(url, MESSAGE);
  }

  private Attempt post(String url, Notification message) {
    return new WebhookClient(vertx, deadline)
        .post(WebhookUrl.parse(url), webhook.build(), message)
        .await();
  }
}
