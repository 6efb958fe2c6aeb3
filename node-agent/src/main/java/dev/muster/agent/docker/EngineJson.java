package dev.muster.agent.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.BufferedReader;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.Objects;
import java.util.stream.Stream;

/** Reads the engine's JSON, in which an empty object or array may be null or missing. */
public final class EngineJson {
  private EngineJson() {}

  /** The object at this path of field names. */
  public static JsonObject objectAt(JsonObject parent, String... path) {
    JsonObject found = parent;
    for (String name : path)
      found = Objects.requireNonNullElseGet(found.getJsonObject(name), JsonObject::new);
    return found;
  }

  public static Stream<JsonObject> objectsAt(JsonObject parent, String name) {
    return items(parent, name).map(JsonObject.class::cast);
  }

  public static Stream<String> stringsAt(JsonObject parent, String name) {
    return items(parent, name).map(String::valueOf);
  }

  /** Reads a stream of one object a line, such as events or a pull's progress. Blocks. */
  public static Stream<JsonObject> lines(InputStream body) {
    return new BufferedReader(new InputStreamReader(body, UTF_8))
        .lines()
        .filter(line -> !line.isBlank())
        .map(JsonObject::new);
  }

  private static Stream<Object> items(JsonObject parent, String name) {
    JsonArray array = parent.getJsonArray(name);
    return array == null ? Stream.empty() : array.stream();
  }
}
