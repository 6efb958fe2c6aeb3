package dev.muster.dockerapi.http;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.muster.model.ApiException;
import dev.muster.store.v1.SwarmStringList;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.math.BigDecimal;
import java.util.Base64;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Parses Docker's JSON into protobuf messages as Go would: field names match in any case, and null
 * means absent.
 */
public final class DockerJsonReader {
  private final Consumer<String> onUnknownField;

  private DockerJsonReader(Consumer<String> onUnknownField) {
    this.onUnknownField = onUnknownField;
  }

  /**
   * Parses into the builder. An {@link ApiException} names the invalid field, never its value.
   *
   * @param onUnknownField receives the path of each non-null field that the message does not have
   */
  public static <B extends Message.Builder> B read(
      String json, B into, Consumer<String> onUnknownField) {
    Object parsed;
    try {
      parsed = Json.decodeValue(json);
    } catch (DecodeException malformed) {
      throw ApiException.invalid("invalid JSON: the request's body is malformed");
    }
    if (!(parsed instanceof JsonObject object))
      throw ApiException.invalid("invalid JSON: the request's body must be an object");
    new DockerJsonReader(onUnknownField).readFields("", object, into);
    return into;
  }

  /** Ignores unknown fields, for calls whose responses cannot carry a warning. */
  public static <B extends Message.Builder> B read(String json, B into) {
    return read(json, into, path -> {});
  }

  private void readFields(String path, JsonObject object, Message.Builder into) {
    for (String name : object.fieldNames()) {
      Object value = object.getValue(name);
      if (value == null) continue;
      into.getDescriptorForType().getFields().stream()
          .filter(field -> field.getJsonName().equalsIgnoreCase(name))
          .findFirst()
          .ifPresentOrElse(
              field -> field(path + name, value, field, into),
              () -> onUnknownField.accept(path + name));
    }
  }

  private void field(String path, Object value, FieldDescriptor field, Message.Builder into) {
    into.clearField(field);
    if (field.isMapField()) {
      JsonObject entries = requireType(JsonObject.class, "an object", path, value);
      for (String key : entries.fieldNames()) {
        Message.Builder entry = into.newBuilderForField(field);
        Object text = Objects.requireNonNullElse(entries.getValue(key), "");
        entry.setField(field.getMessageType().findFieldByName("key"), key);
        entry.setField(
            field.getMessageType().findFieldByName("value"),
            requireType(String.class, "a string", path + "." + key, text));
        into.addRepeatedField(field, entry.build());
      }
    } else if (field.isRepeated()) {
      JsonArray items = requireType(JsonArray.class, "an array", path, value);
      for (int at = 0; at < items.size(); at++)
        into.addRepeatedField(
            field, readValue(path + "[" + at + "]", items.getValue(at), field, into));
    } else {
      into.setField(field, readValue(path, value, field, into));
    }
  }

  private Object readValue(
      String path, @Nullable Object value, FieldDescriptor field, Message.Builder parent) {
    return switch (field.getType()) {
      case STRING -> requireType(String.class, "a string", path, value);
      case BOOL -> requireType(Boolean.class, "true or false", path, value);
      case DOUBLE -> requireType(Number.class, "a number", path, value).doubleValue();
      case UINT32 -> Integer.valueOf((int) readInteger(path, value, 0, Integer.MAX_VALUE));
      case UINT64 -> Long.valueOf(readInteger(path, value, 0, Long.MAX_VALUE));
      case INT64 -> Long.valueOf(readInteger(path, value, Long.MIN_VALUE, Long.MAX_VALUE));
      case BYTES -> readBytes(path, requireType(String.class, "a string", path, value));
      case MESSAGE -> part(path, value, parent.newBuilderForField(field));
      default -> throw new IllegalStateException("no JSON for " + field.getFullName());
    };
  }

  private Message part(String path, @Nullable Object value, Message.Builder part) {
    if (part instanceof SwarmStringList.Builder)
      field(
          path,
          requireType(JsonArray.class, "an array", path, value),
          SwarmStringList.getDescriptor().getFields().get(0),
          part);
    else readFields(path + ".", requireType(JsonObject.class, "an object", path, value), part);
    return part.build();
  }

  private static long readInteger(String path, @Nullable Object value, long min, long max) {
    String expected = "a whole number from " + min + " to " + max;
    try {
      long number =
          new BigDecimal(requireType(Number.class, expected, path, value).toString())
              .longValueExact();
      if (number >= min && number <= max) return number;
    } catch (ArithmeticException | NumberFormatException notWhole) {
      throw typeError(path, expected);
    }
    throw typeError(path, expected);
  }

  private static ByteString readBytes(String path, String text) {
    try {
      // The API reference specifies URL-safe Base64, but Docker's client sends standard Base64.
      String plain = text.replace('-', '+').replace('_', '/').replaceAll("[\r\n]", "");
      return ByteString.copyFrom(Base64.getDecoder().decode(plain));
    } catch (IllegalArgumentException malformed) {
      throw typeError(path, "Base64");
    }
  }

  private static <T> T requireType(
      Class<T> type, String expected, String path, @Nullable Object value) {
    if (value == null || !type.isInstance(value)) throw typeError(path, expected);
    return type.cast(value);
  }

  private static ApiException typeError(String path, String expected) {
    return ApiException.invalid("invalid JSON: " + path + " must be " + expected);
  }
}
