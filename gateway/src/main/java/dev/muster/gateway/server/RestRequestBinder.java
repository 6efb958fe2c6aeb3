package dev.muster.gateway.server;

import static dev.muster.model.ApiException.invalid;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.muster.api.v1.CreateBackupRequest;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.SetFileRequest;
import dev.muster.api.v1.SetRegistryRequest;
import dev.muster.model.ApiException;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.RestParameters;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Builds an rpc's request message from a REST body, path and query. Unknown or conflicting input is
 * an error, and is never ignored.
 */
final class RestRequestBinder {
  private static final JsonFactory STRICT_JSON =
      JsonFactory.builder().enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION).build();
  private static final char REPLACEMENT_CHARACTER = '\uFFFD';

  private final ApiRoute route;
  private final Message.Builder request;
  private final Set<FieldDescriptor> given = new HashSet<>();

  RestRequestBinder(ApiRoute route, Message type) {
    this.route = route;
    this.request = type.newBuilderForType();
  }

  Message bind(
      Map<String, String> path, @Nullable String query, @Nullable String contentType, String body) {
    bindBody(contentType, body);
    for (FieldDescriptor field : route.pathFields()) {
      set(field, field.getName(), requireNonNull(path.get(field.getName())));
    }
    for (String pair : Objects.requireNonNullElse(query, "").split("&", -1)) {
      if (pair.isEmpty()) continue;
      String[] parts = pair.split("=", 2);
      String name = unescape(parts[0]);
      if (parts.length < 2) throw invalid("the parameter '" + name + "' has no value");
      bindParameter(name, unescape(parts[1]));
    }
    return request.build();
  }

  private void bindBody(@Nullable String contentType, String body) {
    boolean json =
        contentType != null
            && contentType.split(";", -1)[0].strip().equalsIgnoreCase(RestResponseWriter.JSON);
    if (request instanceof DeployRequest.Builder deploy && !json) {
      if (body.isBlank()) {
        throw invalid("the body is empty: send a stack file (curl --data-binary @FILE)");
      }
      deploy.setYaml(body);
    } else if (!body.isEmpty()) {
      if (!route.hasBody()) throw invalid("a " + route.method() + " takes no body");
      bindJson(body);
    }
  }

  private void bindJson(String body) {
    // Protobuf's parser alone accepts unquoted words, duplicate keys and text after the object.
    try (JsonParser syntax = STRICT_JSON.createParser(body)) {
      boolean object = syntax.nextToken() == JsonToken.START_OBJECT;
      if (!object || syntax.skipChildren().nextToken() != null) {
        throw invalid("the body must be one JSON object");
      }
      JsonFormat.parser().merge(body, request);
    } catch (IOException e) {
      throw malformed(e);
    }
  }

  /** Hides the parser's message for requests that hold secrets, because it quotes the body. */
  private ApiException malformed(IOException error) {
    if (request instanceof SetFileRequest.Builder)
      return invalid("the body must be JSON such as {\"content\": BASE64}");
    if (request instanceof CreateBackupRequest.Builder)
      return invalid("the body must be JSON such as {\"passphrase\": TEXT}");
    if (request instanceof SetRegistryRequest.Builder)
      return invalid("the body must be JSON such as {\"username\": TEXT, \"password\": TEXT}");
    if (error instanceof JsonProcessingException e) {
      String place =
          e.getLocation() == null ? "" : " (" + e.getLocation().offsetDescription() + ")";
      return invalid("the body is not JSON" + place + ": " + e.getOriginalMessage());
    }
    return invalid("the body does not fit the request: " + error.getMessage());
  }

  private void bindParameter(String name, String text) {
    String[] parts = name.split("\\.", 2);
    for (FieldDescriptor field : route.queryFields()) {
      boolean named = parts[0].equals(field.getJsonName()) || parts[0].equals(field.getName());
      if (!named || field.isMapField() != (parts.length == 2)) continue;
      if (field.isMapField()) put(field, parts[1], text);
      else set(field, name, text);
      return;
    }
    String known =
        route.queryFields().stream()
            .map(field -> field.getJsonName() + (field.isMapField() ? ".NAME" : ""))
            .collect(joining(", "));
    throw invalid(
        "unknown parameter '%s'; this route takes %s"
            .formatted(name, known.isEmpty() ? "none" : known));
  }

  private void set(FieldDescriptor field, String name, String text) {
    Object value;
    try {
      value = RestParameters.read(field, text);
    } catch (IllegalArgumentException e) {
      throw invalid(
          "the parameter '%s' must be %s, not '%s'".formatted(name, e.getMessage(), text));
    }
    boolean again = !given.add(field) || request.hasField(field);
    if (again && !request.getField(field).equals(value)) throw givenTwice(name);
    request.setField(field, value);
  }

  private void put(FieldDescriptor map, String key, String value) {
    FieldDescriptor keyField = map.getMessageType().findFieldByName("key");
    FieldDescriptor valueField = map.getMessageType().findFieldByName("value");
    for (int i = 0; i < request.getRepeatedFieldCount(map); i++) {
      Message entry = (Message) request.getRepeatedField(map, i);
      if (!entry.getField(keyField).equals(key)) continue;
      if (entry.getField(valueField).equals(value)) return;
      throw givenTwice(map.getJsonName() + "." + key);
    }
    Message.Builder entry = request.newBuilderForField(map).setField(keyField, key);
    request.addRepeatedField(map, entry.setField(valueField, value).build());
  }

  private static ApiException givenTwice(String name) {
    return invalid("'" + name + "' is given twice, with different values");
  }

  private static String unescape(String text) {
    // The request line arrives with one character for each byte, escaped or not.
    byte[] bytes =
        URLDecoder.decode(text, StandardCharsets.ISO_8859_1).getBytes(StandardCharsets.ISO_8859_1);
    String decoded = new String(bytes, StandardCharsets.UTF_8);
    if (decoded.indexOf(REPLACEMENT_CHARACTER) < 0) return decoded;
    throw invalid("'" + text + "' in the query is not UTF-8");
  }
}
