package dev.muster.dockerapi.http;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.gateway.server.RequestBodyReader;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import io.vertx.core.Future;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One request, and the means to answer it. */
public final class DockerRequest {
  private static final Logger LOG = LoggerFactory.getLogger(DockerRequest.class);
  private static final Pattern VERSIONED = Pattern.compile("/v(\\d+\\.\\d+)(/.*)");
  private static final Set<String> FALSE = Set.of("", "0", "no", "false", "none");

  private final HttpServerRequest request;
  private final Optional<DockerApiVersion> version;
  private final String path;
  private @Nullable Future<String> body;

  public DockerRequest(HttpServerRequest request) {
    this.request = request;
    String whole = Objects.requireNonNullElse(request.path(), "");
    Matcher parts = VERSIONED.matcher(whole);
    version = parts.matches() ? DockerApiVersion.parse(parts.group(1)) : Optional.empty();
    path = version.isPresent() ? parts.group(2) : whole;
  }

  public HttpServerRequest request() {
    return request;
  }

  /** Empty if the path names none. */
  public Optional<DockerApiVersion> version() {
    return version;
  }

  /** Without the version, and still escaped. */
  public String path() {
    return path;
  }

  /** The path and the query, as they were sent but without the version. */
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

  /** Empty if it is not given. */
  public String param(String name) {
    try {
      return request.getParam(name, "");
    } catch (IllegalArgumentException malformed) {
      throw ApiException.invalid("the URL has a malformed escape");
    }
  }

  public boolean flag(String name) {
    return !FALSE.contains(param(name).strip().toLowerCase(Locale.ROOT));
  }

  public ListFilters filters(String... allowed) {
    return ListFilters.parse(param("filters"), allowed);
  }

  public Optional<Instant> time(String name) {
    return Optional.of(param(name))
        .filter(text -> !text.isEmpty())
        .map(text -> DockerTimestamps.parse(name, text, Instant.now()));
  }

  /** The version of the object that an update was worked out from. */
  public long objectVersion() {
    String text = param("version");
    if (text.matches("\\d{1,18}")) return Long.parseLong(text);
    throw ApiException.invalid("invalid version '" + text + "': give the object's Version.Index");
  }

  /** Clients recognise this refusal by its words, and then read the object again. */
  public static void requireCurrent(long given, long current) {
    if (given != current)
      throw new ApiException(
          ErrorCode.ABORTED, "rpc error: code = Unknown desc = update out of sequence");
  }

  /** Must first be called in the turn in which the request arrives. */
  public Future<String> body() {
    if (body == null) body = RequestBodyReader.read(request);
    return body;
  }

  /** For a call that should have no body, so that it can still be passed on later. */
  public Future<String> noBody() {
    body = Future.succeededFuture("");
    return body;
  }

  /** Whether the body can no longer be streamed from the request. */
  public boolean bodyTaken() {
    return body != null;
  }

  public Future<Void> answer(JsonObject json) {
    return answer(200, json.encode());
  }

  public Future<Void> answer(List<JsonObject> list) {
    return answer(200, new JsonArray(list).encode());
  }

  public Future<Void> created(JsonObject json) {
    return answer(201, json.encode());
  }

  public Future<Void> answerEmpty(int status) {
    return request.response().setStatusCode(status).end();
  }

  /** An answer that has begun can only be cut off. */
  public void fail(Throwable cause) {
    HttpServerResponse response = request.response();
    if (response.closed() || response.ended()) return;
    if (response.headWritten()) {
      response.reset();
      return;
    }
    ApiException refusal = cause instanceof ApiException known ? known : internal(cause);
    request.resume();
    answer(status(refusal.status()), JsonObject.of("message", refusal.getMessage()).encode());
  }

  private ApiException internal(Throwable cause) {
    LOG.error("{} {} failed", request.method(), path, cause);
    return new ApiException(ErrorCode.INTERNAL, "the gateway failed; its log has the details");
  }

  @CanIgnoreReturnValue
  private Future<Void> answer(int status, String json) {
    return request
        .response()
        .setStatusCode(status)
        .putHeader(HttpHeaders.CONTENT_TYPE, "application/json")
        .end(json + "\n");
  }

  /** As an engine answers for the same code from its swarm. */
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
