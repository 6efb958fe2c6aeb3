package dev.muster.agent.docker;

import static java.net.HttpURLConnection.HTTP_BAD_REQUEST;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;

import com.github.dockerjava.api.exception.DockerException;
import com.github.dockerjava.transport.DockerHttpClient;
import com.github.dockerjava.transport.DockerHttpClient.Request;
import com.github.dockerjava.transport.DockerHttpClient.Response;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Raw JSON requests over docker-java's transport, for calls that its model covers only in part.
 * They block, and an error status throws {@link DockerException}, as docker-java's commands do.
 */
record DockerHttpRequests(DockerHttpClient http) {
  /** Empty if the engine answers "not found". */
  Optional<JsonObject> get(String path) throws IOException {
    try (Response response = open(path)) {
      return Optional.of(new JsonObject(text(response)));
    } catch (DockerException error) {
      if (error.getHttpStatus() == HTTP_NOT_FOUND) return Optional.empty();
      throw error;
    }
  }

  /** For frequent list calls, since docker-java's model parses each item three times. */
  Stream<JsonObject> list(String path) throws IOException {
    try (Response response = open(path)) {
      return new JsonArray(text(response)).stream().map(JsonObject.class::cast);
    }
  }

  /** Blocks until the whole response has arrived, and returns its body. */
  @CanIgnoreReturnValue
  String post(String path, JsonObject body) throws IOException {
    Request.Builder request =
        Request.builder()
            .method(Request.Method.POST)
            .path(path)
            .putHeader("Content-Type", "application/json")
            .bodyBytes(body.toBuffer().getBytes());
    try (Response response = send(request)) {
      return text(response);
    }
  }

  Response open(String path) throws IOException {
    return send(Request.builder().method(Request.Method.GET).path(path));
  }

  static String escape(String text) {
    return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20");
  }

  /** The engine's error message, without the status and the JSON around it. */
  static String errorMessage(DockerException error) {
    String body = String.valueOf(error.getMessage()).replaceFirst("^Status \\d+: ", "").strip();
    try {
      return new JsonObject(body).getString("message", body).strip();
    } catch (DecodeException plainText) {
      return body;
    }
  }

  private Response send(Request.Builder request) throws IOException {
    Response response = http.execute(request.build());
    if (response.getStatusCode() < HTTP_BAD_REQUEST) return response;
    try (response) {
      throw new DockerException(text(response), response.getStatusCode());
    }
  }

  private static String text(Response response) throws IOException {
    return new String(response.getBody().readAllBytes(), StandardCharsets.UTF_8);
  }
}
