package dev.muster.gateway.webhook;

import static dev.muster.api.v1.WebhookFormat.WEBHOOK_FORMAT_SLACK;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import dev.muster.api.v1.Notification;
import dev.muster.model.alert.WebhookQueue.Attempt;
import dev.muster.model.alert.WebhookUrl;
import dev.muster.rest.RestJson;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.WebhookRecord;
import io.netty.channel.ConnectTimeoutException;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetClientOptions;
import io.vertx.core.net.NetSocket;
import io.vertx.core.net.PemTrustOptions;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLException;

/**
 * Posts one message to a webhook, over a connection of its own. It follows no redirect. Its errors
 * are its own words, since a library's message or a receiver's answer may quote the URL. It does
 * without Vert.x's HTTP client, whose parsing can be loosened only together with the servers'.
 */
final class WebhookClient {
  private final Vertx vertx;
  private final Duration deadline;

  WebhookClient(Vertx vertx, Duration deadline) {
    this.vertx = vertx;
    this.deadline = deadline;
  }

  /** Never fails. */
  Future<Attempt> post(WebhookUrl url, WebhookRecord webhook, Notification message) {
    var options = new NetClientOptions().setSsl(url.usesTls());
    options.setHostnameVerificationAlgorithm("HTTPS").setConnectTimeout((int) deadline.toMillis());
    if (!webhook.getTrustedCertificates().isEmpty())
      options.setTrustOptions(
          new PemTrustOptions().addCertValue(Buffer.buffer(webhook.getTrustedCertificates())));
    NetClient client = vertx.createNetClient(options);
    var answer = new WebhookResponseParser();
    Future<NetSocket> connected =
        Future.succeededFuture(url).compose(target -> client.connect(target.port(), target.host()));
    return connected
        .compose(socket -> exchange(socket, request(url, webhook, message), answer))
        .timeout(deadline.toMillis(), TimeUnit.MILLISECONDS)
        .transform(
            end ->
                Future.succeededFuture(
                    answer.judge().orElseGet(() -> withoutStatus(connected, answer, end))))
        .andThen(done -> client.close());
  }

  /** Ends once the request is written and enough of the answer is read, or with the connection. */
  private static Future<?> exchange(
      NetSocket socket, Buffer request, WebhookResponseParser answer) {
    Promise<Void> read = Promise.promise();
    socket.exceptionHandler(read::tryFail).endHandler(end -> read.tryComplete());
    socket.handler(
        bytes -> {
          if (!read.future().isComplete() && answer.add(bytes)) read.tryComplete();
        });
    // A receiver may answer before it has read the request, or instead of reading it.
    return socket.write(request).transform(written -> read.future());
  }

  private static Buffer request(WebhookUrl url, WebhookRecord webhook, Notification message) {
    Buffer body = Buffer.buffer(body(webhook, message));
    var head = new StringJoiner("\r\n", "", "\r\n\r\n");
    head.add("POST " + url.pathAndQuery() + " HTTP/1.1")
        .add("Host: " + url.hostHeader())
        .add("User-Agent: Muster")
        .add("Connection: close")
        .add("Content-Type: application/json; charset=utf-8")
        .add("Content-Length: " + body.length())
        .add("Idempotency-Key: " + message.getId());
    url.login()
        .map(login -> Base64.getEncoder().encodeToString(login.getBytes(UTF_8)))
        .ifPresent(login -> head.add("Authorization: Basic " + login));
    return Buffer.buffer(head.toString()).appendBuffer(body);
  }

  private static String body(WebhookRecord webhook, Notification message) {
    return webhook.getFormat() == WEBHOOK_FORMAT_SLACK
        ? SlackMessage.of(message).encode()
        : RestJson.print(message);
  }

  private Attempt withoutStatus(
      Future<?> connected, WebhookResponseParser answer, AsyncResult<?> end) {
    // With TLS 1.3, a server rejects a client only after the handshake seems complete.
    if (!connected.succeeded()
        || (end.failed() && has(Throwables.getCausalChain(end.cause()), SSLException.class)))
      return Attempt.failed(describe(end.cause()));
    if (!answer.isEmpty()) return Attempt.unconfirmed("its answer has no HTTP status");
    return Attempt.unconfirmed(
        end.cause() instanceof TimeoutException
            ? describe(end.cause())
            : "it closed the connection without an answer");
  }

  private String describe(Throwable failure) {
    List<Throwable> chain = Throwables.getCausalChain(failure);
    if (has(chain, TimeoutException.class) || has(chain, ConnectTimeoutException.class))
      return "it did not answer within " + ProtoTimes.describe(deadline);
    if (has(chain, UnknownHostException.class)) return "its host's name does not resolve";
    if (has(chain, CertificateException.class))
      return "its certificate is not trusted, has expired, or is for another name";
    if (has(chain, SSLException.class)) return "the TLS handshake failed";
    if (has(chain, ConnectException.class)) return "it refused the connection";
    if (has(chain, NoRouteToHostException.class)) return "there is no route to its host";
    return "the connection failed (" + failure.getClass().getSimpleName() + ")";
  }

  private static boolean has(List<Throwable> chain, Class<?> type) {
    return chain.stream().anyMatch(type::isInstance);
  }
}
