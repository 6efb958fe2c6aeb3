package dev.muster.dockerapi.http;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rules.Durations;
import io.vertx.core.Future;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One Docker API request, with helpers to read its parameters and to write its response. */
public class DockerRequest {
  private static final Logger LOG = LoggerFactory.getLogger(DockerRequest.class);
  private static final Pattern VERSIONED = Pattern.compile("/v(\\d+\\.\\d+)(/.*)");
  private static final Pattern UNIX_TIME = Pattern.compile("(\\d{1,11})(?:\\.(\\d{1,9})\\d*)?");
  private static final Set<String> FALSE_VALUES = Set.of("", "0", "no", "false", "none");

  private final HttpServerRequest request;
  private final Optional<DockerApiVersion> version;
  private final String path;

  public DockerRequest(HttpServerRequest request) {
    this.request = request;
    String fullPath = Objects.requireNonNullElse(request.path(), "");
    Matcher parts = VERSIONED.matcher(fullPath);
    version = parts.matches() ? DockerApiVersion.parse(parts.group(1)) : Optional.empty();
    path = version.isPresent() ? parts.group(2) : fullPath;
  }

  public HttpServerRequest http() {
    return request;
  }

  /** The API version in the path, if any. */
  public Optional<DockerApiVersion> version() {
    return version;
  }

  /** The path without the version, still percent-encoded. */
  public String path() {
    return path;
  }

  /** The path and query as sent, without the version. */
  public String target() {
    return request.query() == null ? path : path + "?" + request.query();
  }

  public static String unescape(String segment) {
    try {
      return URLDecoder.decode(segment.replace("+", "%2B"), StandardCharsets.UTF_8);
    } catch (IllegalArgumentException malformed) {
      throw ApiException.invalid("the URL has a malformed escape");
    }
  }

  /** A query parameter, or an empty string if it is absent. */
  public String param(String name) {
    try {
      return request.getParam(name, "");
    } catch (IllegalArgumentException malformed) {
      throw ApiException.invalid("the URL has a malformed escape");
    }
  }

  public boolean flag(String name) {
    return !FALSE_VALUES.contains(param(name).strip().toLowerCase(Locale.ROOT));
  }

  public ListFilters filters(String... allowed) {
    return ListFilters.parse(param("filters"), allowed);
  }

  public Optional<Instant> time(String name) {
    return Optional.of(param(name))
        .filter(text -> !text.isEmpty())
        .map(text -> parseTime(name, text, Instant.now()));
  }

  /** Accepts Unix seconds with an optional fraction, an ISO date-time, or a duration before now. */
  public static Instant parseTime(String name, String text, Instant now) {
    Matcher unix = UNIX_TIME.matcher(text);
    if (unix.matches()) {
      String fraction = Objects.requireNonNullElse(unix.group(2), "") + "000000000";
      return Instant.ofEpochSecond(
          Long.parseLong(unix.group(1)), Long.parseLong(fraction.substring(0, 9)));
    }
    try {
      return Durations.parse(text)
          .map(now::minus)
          .orElseGet(() -> OffsetDateTime.parse(text).toInstant());
    } catch (DateTimeParseException malformed) {
      throw ApiException.invalid(name + ": '" + text + "' is not a time in seconds since 1970");
    }
  }

  /** The object version on which the client based its update. */
  public long objectVersion() {
    String text = param("version");
    if (text.matches("\\d{1,18}")) return Long.parseLong(text);
    throw ApiException.invalid("invalid version '" + text + "': give the object's Version.Index");
  }

  /** Rejects a stale update. Clients recognise the error's wording, and read the object again. */
  public static void requireCurrentVersion(long given, long current) {
    if (given != current)
      throw new ApiException(
          ErrorCode.ABORTED, "rpc error: code = Unknown desc = update out of sequence");
  }

  public Future<Void> respond(JsonObject json) {
    return respond(200, json.encode());
  }

  public Future<Void> respond(List<JsonObject> list) {
    return respond(200, new JsonArray(list).encode());
  }

  public Future<Void> respondCreated(JsonObject json) {
    return respond(201, json.encode());
  }

  public Future<Void> respondEmpty(int status) {
    return request.response().setStatusCode(status).end();
  }

  /** Sends the error, or resets the response if its headers have already been sent. */
  public void fail(Throwable cause) {
    HttpServerResponse response = request.response();
    if (response.closed() || response.ended()) return;
    if (response.headWritten()) {
      response.reset();
      return;
    }
    ApiException refusal = cause instanceof ApiException known ? known : internalError(cause);
    // Over HTTP/2, a request that has been read to its end cannot be resumed.
    if (!request.isEnded()) request.resume();
    respond(status(refusal.status()), JsonObject.of("message", refusal.getMessage()).encode());
  }

  /** A JSON response as this caller may see it. */
  protected String shown(String json) {
    return json;
  }

  private ApiException internalError(Throwable cause) {
    LOG.error("{} {} failed", request.method(), path, cause);
    return new ApiException(ErrorCode.INTERNAL, "the gateway failed; its log has the details");
  }

  @CanIgnoreReturnValue
  private Future<Void> respond(int status, String json) {
    return request
        .response()
        .setStatusCode(status)
        .putHeader(HttpHeaders.CONTENT_TYPE, "application/json")
        .end(shown(json) + "\n");
  }

  /** The HTTP status that an engine in a swarm returns for the same gRPC code. */
  private static int status(ErrorCode code) {
    return switch (code) {
      case INVALID_ARGUMENT, FAILED_PRECONDITION, OUT_OF_RANGE -> 400;
      case UNAUTHENTICATED -> 401;
      case PERMISSION_DENIED -> 403;
      case NOT_FOUND -> 404;
      case ALREADY_EXISTS -> 409;
      case RESOURCE_EXHAUSTED -> 413;
      case UNIMPLEMENTED -> 501;
      case UNAVAILABLE -> 503;
      case UNKNOWN, ABORTED, DEADLINE_EXCEEDED, INTERNAL -> 500;
    };
  }
}
