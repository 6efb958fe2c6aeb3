package dev.muster.gateway.webhook;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.muster.model.alert.WebhookQueue.Attempt;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpStatusClass;
import io.vertx.core.buffer.Buffer;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads the status and Retry-After from a receiver's answer, and ignores the rest. Many receivers
 * are small scripts, whose answers an HTTP client would reject although they took the message. The
 * connection is not used again, so it does not matter where the answer ends.
 */
final class WebhookResponseParser {
  private static final int MAX_BYTES = 16 << 10;
  // Bad Request, Content Too Large and Unprocessable Content. Other errors are not the message's.
  private static final Set<Integer> REFUSALS = Set.of(400, 413, 422);
  // Passes over interim answers, such as 100 Continue.
  private static final Pattern STATUS = Pattern.compile("(?m)^HTTP/[0-9.]+ +([2-9][0-9]{2})\\b");
  private static final Pattern END_OF_HEADERS = Pattern.compile("\n\r?\n");
  private static final Pattern RETRY_AFTER = Pattern.compile("(?im)^Retry-After:(.*)");

  private final StringBuilder text = new StringBuilder();

  /** Returns whether there is nothing more to wait for. */
  boolean add(Buffer bytes) {
    int room = MAX_BYTES - text.length();
    text.append(bytes.slice(0, Math.min(room, bytes.length())).toString(ISO_8859_1));
    Matcher status = STATUS.matcher(text);
    return text.length() == MAX_BYTES
        || (status.find() && END_OF_HEADERS.matcher(text).find(status.end()));
  }

  boolean isEmpty() {
    return text.isEmpty();
  }

  /** Empty if no status has come. */
  Optional<Attempt> judge() {
    Matcher status = STATUS.matcher(text);
    if (!status.find()) return Optional.empty();
    int code = Integer.parseInt(status.group(1));
    HttpStatusClass kind = HttpStatusClass.valueOf(code);
    if (kind == HttpStatusClass.SUCCESS) return Optional.of(Attempt.ACCEPTED);
    String error = "it answered " + HttpResponseStatus.valueOf(code);
    return Optional.of(
        new Attempt(
            REFUSALS.contains(code) ? Attempt.Outcome.REFUSED : Attempt.Outcome.FAILED,
            kind == HttpStatusClass.REDIRECTION
                ? error + ", and redirects are not followed"
                : error,
            retryAfter(END_OF_HEADERS.split(text.substring(status.start()), 2)[0])));
  }

  /** The header is a number of seconds, or a date. */
  private static Duration retryAfter(String headers) {
    Matcher header = RETRY_AFTER.matcher(headers);
    String value = header.find() ? header.group(1).strip() : "";
    if (value.matches("[0-9]{1,18}")) return Duration.ofSeconds(Long.parseLong(value));
    try {
      return Duration.between(
          Instant.now(), DateTimeFormatter.RFC_1123_DATE_TIME.parse(value, Instant::from));
    } catch (DateTimeParseException absentOrMalformed) {
      return Duration.ZERO;
    }
  }
}
