package dev.muster.dockerapi.http;

import static java.util.stream.Collectors.toMap;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.MapEntry;
import com.google.protobuf.Message;
import com.google.protobuf.Timestamp;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.SwarmStringList;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Writes protobuf messages as Docker's JSON. Protobuf's own printer would quote large numbers. */
public final class DockerJsonWriter {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS'Z'").withZone(ZoneOffset.UTC);

  private DockerJsonWriter() {}

  /** Fields that are not set are left out. */
  public static JsonObject of(Message message) {
    var json = new JsonObject();
    message.getAllFields().forEach((field, value) -> json.put(name(field), field(field, value)));
    return json;
  }

  public static String time(Instant time) {
    return TIME.format(time);
  }

  public static String time(Timestamp time) {
    return time(ProtoTimes.instant(time));
  }

  /** The id, version and timestamps with which every Swarm object begins. */
  public static JsonObject objectHeader(String id, long version, Instant created, Instant updated) {
    return JsonObject.of(
        "ID", id,
        "Version", JsonObject.of("Index", version),
        "CreatedAt", time(created),
        "UpdatedAt", time(ProtoTimes.later(created, updated)));
  }

  public static JsonObject labels(Map<String, String> labels) {
    return new JsonObject(new TreeMap<String, Object>(labels));
  }

  private static String name(FieldDescriptor field) {
    String name = field.getJsonName();
    return Character.toUpperCase(name.charAt(0)) + name.substring(1);
  }

  private static Object field(FieldDescriptor field, Object value) {
    if (!(value instanceof List<?> items)) return toJsonValue(value);
    if (!field.isMapField())
      return new JsonArray(items.stream().map(DockerJsonWriter::toJsonValue).toList());
    return labels(
        items.stream()
            .map(item -> (MapEntry<?, ?>) item)
            .collect(toMap(entry -> (String) entry.getKey(), entry -> (String) entry.getValue())));
  }

  private static Object toJsonValue(Object value) {
    if (value instanceof SwarmStringList words)
      return new JsonArray(List.copyOf(words.getWordsList()));
    if (value instanceof Message part) return of(part);
    if (value instanceof ByteString bytes)
      return Base64.getEncoder().encodeToString(bytes.toByteArray());
    return value;
  }
}
