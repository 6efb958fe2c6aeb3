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
 * Parses Docker's JSON into protobuf messages as Go would: field names match in any case, and null means absent.
 */
public final class DockerJsonReader {
  private final Consumer<String> unknown;

  private DockerJsonReader(Consumer<String> unknown) {
    this.unknown = unknown;
  }

  /**
   * Parses into the builder. An {@link ApiException} names the invalid field, never its value.
   *
   * @param unknown receives the path of each non-null field that the message does not have
   */
  public static <B extends Message.Builder> B read(String json, B into, Consumer<String> unknown) {
    Object parsed;
    try {
      parsed = Json.decodeValue(json);
    } catch (DecodeException malformed) {
      throw ApiException.invalid("invalid JSON: the request's body is malformed");
    }
    if (!(parsed instanceof JsonObject object))
      throw ApiException.invalid("invalid JSON: the request's body must be an object");
    new DockerJsonReader(unknown).fields("", object, into);
    return into;
  }

  /**
   * Ignores unknown fields, for calls whose responses cannot carry a warning.
   */
  public static <B extends Message.Builder> B read(String json, B into) {
    return read(json, into, path -> {});
  }

  private void fields(String path, JsonObject object, Message.Builder into) {
    for (String name : object.fieldNames()) {
      Object value = object.getValue(name);
      if (value == null) continue;
      into.getDescriptorForType().getFields().stream()
          .filter(field -> field.getJsonName().equalsIgnoreCase(name))
          .findFirst()
          .ifPresentOrElse(
              field -> field(path + name, value, field, into), () -> unknown.accept(path + name));
    }
  }

  private void field(String path, Object value, FieldDescriptor field, Message.Builder into) {
    into.clearField(field);
    if (field.isMapField()) {
      JsonObject entries = as(JsonObject.class, "an object", path, value);
      for (String key : entries.fieldNames()) {
        Message.Builder entry = into.newBuilderForField(field);
        Object text = Objects.requireNonNullElse(entries.getValue(key), "");
        entry.setField(field.getMessageType().findFieldByName("key"), key);
        entry.setField(
            field.getMessageType().findFieldByName("value"),
            as(String.class, "a string", path + "." + key, text));
        into.addRepeatedField(field, entry.build());
      }
    } else if (field.isRepeated()) {
      JsonArray items = as(JsonArray.class, "an array", path, value);
      for (int at = 0; at < items.size(); at++)
        into.addRepeatedField(field, one(path + "[" + at + "]", items.getValue(at), field, into));
    } else {
      into.setField(field, one(path, value, field, into));
    }
  }

  private Object one(
      String path, @Nullable Object value, FieldDescriptor field, Message.Builder parent) {
    return switch (field.getType()) {
      case STRING -> as(String.class, "a string", path, value);
      case BOOL -> as(Boolean.class, "true or false", path, value);
      case DOUBLE -> as(Number.class, "a number", path, value).doubleValue();
      case UINT32 -> Integer.valueOf((int) whole(path, value, 0, Integer.MAX_VALUE));
      case UINT64 -> Long.valueOf(whole(path, value, 0, Long.MAX_VALUE));
      case INT64 -> Long.valueOf(whole(path, value, Long.MIN_VALUE, Long.MAX_VALUE));
      case BYTES -> bytes(path, as(String.class, "a string", path, value));
      case MESSAGE -> part(path, value, parent.newBuilderForField(field));
      default -> throw new IllegalStateException("no JSON for " + field.getFullName());
    };
  }

  private Message part(String path, @Nullable Object value, Message.Builder part) {
    if (part instanceof SwarmStringList.Builder)
      field(
          path,
          as(JsonArray.class, "an array", path, value),
          SwarmStringList.getDescriptor().getFields().get(0),
          part);
    else fields(path + ".", as(JsonObject.class, "an object", path, value), part);
    return part.build();
  }

  private static long whole(String path, @Nullable Object value, long least, long most) {
    String expected = "a whole number from " + least + " to " + most;
    try {
      long number =
          new BigDecimal(as(Number.class, expected, path, value).toString()).longValueExact();
      if (number >= least && number <= most) return number;
    } catch (ArithmeticException | NumberFormatException notWhole) {
      throw wrong(path, expected);
    }
    throw wrong(path, expected);
  }

  private static ByteString bytes(String path, String text) {
    try {
      // The API reference specifies URL-safe Base64, but Docker's client sends standard Base64.
      String plain = text.replace('-', '+').replace('_', '/').replaceAll("[\r\n]", "");
      return ByteString.copyFrom(Base64.getDecoder().decode(plain));
    } catch (IllegalArgumentException malformed) {
      throw wrong(path, "Base64");
    }
  }

  private static <T> T as(Class<T> type, String expected, String path, @Nullable Object value) {
    if (value == null || !type.isInstance(value)) throw wrong(path, expected);
    return type.cast(value);
  }

  private static ApiException wrong(String path, String expected) {
    return ApiException.invalid("invalid JSON: " + path + " must be " + expected);
  }
}
