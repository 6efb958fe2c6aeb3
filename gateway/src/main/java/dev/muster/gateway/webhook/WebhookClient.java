package dev.muster.gateway.webhook;

import static dev.muster.api.v1.WebhookFormat.WEBHOOK_FORMAT_SLACK;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Throwables;
import dev.muster.api.v1.Notification;
import dev.muster.model.alert.WebhookQueue.Attempt;
import dev.muster.model.alert.WebhookUrl;
import dev.muster.rest.RestJson;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.WebhookRecord;
import io.netty.channel.ConnectTimeoutException;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpStatusClass;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.PemTrustOptions;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLException;

/**
 * Posts one message to a webhook, over a connection of its own. It follows no redirect. Its errors
 * are its own words, since a library's message or a receiver's answer may quote the URL.
 */
final class WebhookClient {
  // Bad Request, Content Too Large and Unprocessable Content. Other errors are not the message's.
  private static final Set<Integer> REFUSALS = Set.of(400, 413, 422);

  private final Vertx vertx;
  private final Duration deadline;

  WebhookClient(Vertx vertx, Duration deadline) {
    this.vertx = vertx;
    this.deadline = deadline;
  }

  /** Never fails. */
  Future<Attempt> post(WebhookUrl url, WebhookRecord webhook, Notification message) {
    var options = new HttpClientOptions().setSsl(url.usesTls()).setVerifyHost(true);
    options.setConnectTimeout((int) deadline.toMillis());
    if (!webhook.getTrustedCertificates().isEmpty())
      options.setTrustOptions(
          new PemTrustOptions().addCertValue(Buffer.buffer(webhook.getTrustedCertificates())));
    HttpClientAgent client =
        vertx
            .httpClientBuilder()
            .with(options)
            // Otherwise Vert.x logs a connection's errors, with its address.
            .withConnectHandler(connection -> connection.exceptionHandler(error -> {}))
            .build();
    return Future.succeededFuture(url)
        .compose(target -> client.request(request(target, message)))
        .compose(request -> request.send(body(webhook, message)))
        // Closing the client cuts off the answer's body, which is of no interest.
        .map(response -> judge(response.exceptionHandler(error -> {})))
        .timeout(deadline.toMillis(), TimeUnit.MILLISECONDS)
        .otherwise(cause -> Attempt.failed(describe(cause)))
        .andThen(done -> client.close());
  }

  private static RequestOptions request(WebhookUrl url, Notification message) {
    RequestOptions request =
        new RequestOptions()
            .setMethod(HttpMethod.POST)
            .setHost(url.host())
            .setPort(url.port())
            .setURI(url.pathAndQuery())
            .setFollowRedirects(false)
            .putHeader("Content-Type", "application/json; charset=utf-8")
            .putHeader("User-Agent", "Muster")
            .putHeader("Idempotency-Key", message.getId());
    url.login()
        .map(login -> Base64.getEncoder().encodeToString(login.getBytes(UTF_8)))
        .ifPresent(login -> request.putHeader("Authorization", "Basic " + login));
    return request;
  }

  private static String body(WebhookRecord webhook, Notification message) {
    return webhook.getFormat() == WEBHOOK_FORMAT_SLACK
        ? SlackMessage.of(message).encode()
        : RestJson.print(message);
  }

  private static Attempt judge(HttpClientResponse response) {
    HttpStatusClass kind = HttpStatusClass.valueOf(response.statusCode());
    if (kind == HttpStatusClass.SUCCESS) return Attempt.ACCEPTED;
    String error = "it answered " + HttpResponseStatus.valueOf(response.statusCode());
    return new Attempt(
        kind == HttpStatusClass.REDIRECTION ? error + ", and redirects are not followed" : error,
        retryAfter(requireNonNullElse(response.getHeader("Retry-After"), "").strip()),
        REFUSALS.contains(response.statusCode()));
  }

  /** The header is a number of seconds, or a date. */
  private static Duration retryAfter(String header) {
    if (header.matches("[0-9]{1,18}")) return Duration.ofSeconds(Long.parseLong(header));
    try {
      return Duration.between(
          Instant.now(), DateTimeFormatter.RFC_1123_DATE_TIME.parse(header, Instant::from));
    } catch (DateTimeParseException absentOrMalformed) {
      return Duration.ZERO;
    }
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
