package dev.muster.cli.client;

import static dev.muster.cli.CommandException.unreachable;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Makes calls of Docker's API, to an engine or to Muster. Paths have no version. */
public interface DockerApiClient {
  /** A whole answer, of any status. */
  record Reply(int status, ByteString body) {
    /** Returns the body, or throws a {@link CommandException} with the server's message. */
    @CanIgnoreReturnValue
    public ByteString orThrow() {
      if (status < 300) return body;
      String message = body.toStringUtf8().strip();
      try {
        message = new JsonObject(message).getString("message", message);
      } catch (DecodeException plainText) {
        // A proxy in between may answer in any form.
      }
      throw new CommandException(status == 503 ? ExitCode.UNREACHABLE : ExitCode.FAILED, message);
    }

    public JsonObject object() {
      String text = orThrow().toStringUtf8();
      return text.isBlank() ? new JsonObject() : parse(() -> new JsonObject(text));
    }

    public List<JsonObject> objects() {
      String text = orThrow().toStringUtf8();
      if (text.strip().equals("null")) return List.of();
      return parse(() -> new JsonArray(text)).stream().map(JsonObject.class::cast).toList();
    }

    /** The parser's error is dropped, since it may quote a secret. */
    private static <T> T parse(Supplier<T> parser) {
      try {
        return parser.get();
      } catch (DecodeException cutShort) {
        throw unreachable("an answer of Docker's API is not whole JSON");
      }
    }
  }

  /** Throws a {@link CommandException} if there is no answer. */
  Reply send(String method, String path, Map<String, String> headers, ByteString body);

  default Reply get(String path) {
    return send("GET", path, Map.of(), ByteString.EMPTY);
  }

  default Reply post(String path, JsonObject body) {
    return post(path, Map.of(), body);
  }

  default Reply post(String path, Map<String, String> headers, JsonObject body) {
    Map<String, String> all = new HashMap<>(headers);
    all.put("Content-Type", "application/json");
    return send("POST", path, all, ByteString.copyFromUtf8(body.encode()));
  }

  /** What is gone already is no error. */
  default void delete(String path) {
    Reply reply = send("DELETE", path, Map.of(), ByteString.EMPTY);
    if (reply.status() != 404) reply.orThrow();
  }

  /** The query of a list call with one filter. */
  static String filter(String name, String value) {
    return "?filters=" + URLEncoder.encode(JsonObject.of(name, List.of(value)).encode(), UTF_8);
  }
}
