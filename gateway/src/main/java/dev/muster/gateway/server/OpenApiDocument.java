package dev.muster.gateway.server;

import static com.google.common.base.CaseFormat.LOWER_CAMEL;
import static com.google.common.base.CaseFormat.UPPER_UNDERSCORE;
import static dev.muster.gateway.server.RestResponseWriter.JSON;
import static dev.muster.gateway.server.RestResponseWriter.JSON_LINES;

import com.google.common.collect.Lists;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Timestamp;
import dev.muster.api.v1.ApiError;
import dev.muster.api.v1.DeployRequest;
import dev.muster.rest.ApiRoute;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** Generates the OpenAPI 3 document from the routes and the protobuf descriptors. */
final class OpenApiDocument {
  static final String PATH = "/v1/openapi.json";

  private final Map<String, Object> schemas = new TreeMap<>();

  private OpenApiDocument() {}

  static String document() {
    return new OpenApiDocument().build().encodePrettily();
  }

  private JsonObject build() {
    var paths = new JsonObject();
    for (ApiRoute route : ApiRoute.restRoutes()) {
      JsonObject methods = paths.getJsonObject(route.path(), new JsonObject());
      paths.put(
          route.path(), methods.put(route.method().toLowerCase(Locale.ROOT), operation(route)));
    }
    var certificate = JsonObject.of("certificate", JsonObject.of("type", "mutualTLS"));
    return JsonObject.of(
        "openapi", "3.1.0",
        "info", JsonObject.of("title", "Muster", "version", "v1"),
        "servers", List.of(JsonObject.of("url", "https://127.0.0.1:7377")),
        "security", List.of(JsonObject.of("certificate", List.of())),
        "paths", paths,
        "components",
            JsonObject.of("securitySchemes", certificate, "schemas", new JsonObject(schemas)));
  }

  private JsonObject operation(ApiRoute route) {
    List<JsonObject> parameters = new ArrayList<>();
    route
        .pathFields()
        .forEach(field -> parameters.add(parameter(field, "path").put("required", true)));
    route.queryFields().forEach(field -> parameters.add(parameter(field, "query")));
    var operation =
        JsonObject.of(
            "operationId",
            UPPER_UNDERSCORE.to(LOWER_CAMEL, route.name()),
            "description",
            "The rpc %s, for the role %s."
                .formatted(route.rpc().getFullName(), route.roles().describe()),
            "parameters",
            parameters);
    if (route.hasBody()) {
      JsonObject content = content(JSON, schema(route.rpc().getInputType()));
      if (route.rpc().getInputType().equals(DeployRequest.getDescriptor()))
        content.mergeIn(content("application/yaml", type("string")));
      operation.put("requestBody", JsonObject.of("content", content));
    }
    JsonObject error = content(JSON, schema(ApiError.getDescriptor()));
    return operation.put(
        "responses", JsonObject.of("200", success(route), "default", response("An error.", error)));
  }

  private JsonObject success(ApiRoute route) {
    JsonObject responseSchema = schema(route.rpc().getOutputType());
    if (!route.rpc().isServerStreaming())
      return response("The answer.", content(JSON, responseSchema));
    JsonObject error =
        type("object")
            .put("required", List.of("error"))
            .put("properties", JsonObject.of("error", schema(ApiError.getDescriptor())));
    return response(
        "One message on each line. If the stream fails, its last line holds the error.",
        content(JSON_LINES, JsonObject.of("anyOf", List.of(responseSchema, error))));
  }

  private static JsonObject response(String description, JsonObject content) {
    return JsonObject.of("description", description, "content", content);
  }

  private JsonObject parameter(FieldDescriptor field, String location) {
    var parameter =
        JsonObject.of("name", field.getJsonName(), "in", location, "schema", schema(field));
    if (!field.isMapField()) return parameter;
    return parameter.put(
        "description",
        "A parameter for each entry, whose name is " + field.getJsonName() + ".NAME.");
  }

  private JsonObject schema(Descriptor message) {
    if (message.equals(Timestamp.getDescriptor())) return type("string").put("format", "date-time");
    if (message.equals(com.google.protobuf.Duration.getDescriptor())) {
      return type("string").put("pattern", "^[0-9]+(\\.[0-9]+)?s$");
    }
    if (!schemas.containsKey(message.getName())) {
      var properties = new JsonObject();
      schemas.put(message.getName(), type("object").put("properties", properties));
      message.getFields().forEach(field -> properties.put(field.getJsonName(), schema(field)));
    }
    return JsonObject.of("$ref", "#/components/schemas/" + message.getName());
  }

  private JsonObject schema(FieldDescriptor field) {
    if (field.isMapField()) {
      return type("object")
          .put("additionalProperties", schema(field.getMessageType().findFieldByName("value")));
    }
    JsonObject valueSchema =
        switch (field.getJavaType()) {
          case STRING -> type("string");
          case BYTE_STRING -> type("string").put("contentEncoding", "base64");
          case BOOLEAN -> type("boolean");
          case INT -> type("integer");
          // Protobuf's JSON quotes 64-bit integers, because JavaScript would round them.
          case LONG ->
              type("string").put("format", field.getType().name().toLowerCase(Locale.ROOT));
          case FLOAT, DOUBLE -> type("number");
          case ENUM ->
              type("string")
                  .put(
                      "enum",
                      Lists.transform(
                          field.getEnumType().getValues(), EnumValueDescriptor::getName));
          case MESSAGE -> schema(field.getMessageType());
        };
    return field.isRepeated() ? type("array").put("items", valueSchema) : valueSchema;
  }

  private static JsonObject content(String mediaType, JsonObject schema) {
    return JsonObject.of(mediaType, JsonObject.of("schema", schema));
  }

  private static JsonObject type(String name) {
    return JsonObject.of("type", name);
  }
}
