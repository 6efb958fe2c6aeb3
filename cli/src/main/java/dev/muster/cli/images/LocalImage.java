package dev.muster.cli.images;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.ShippedImage;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.ShippedImages;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * An image in the user's engine.
 *
 * @param pulled whether the engine knows that a registry has it. The containerd store never says so
 */
record LocalImage(String engineId, ShippedImage description, boolean pulled) {
  /** What a container gets from its image. The rest differs between builds of the same content. */
  private static final List<String> SETTINGS =
      List.of(
          "ArgsEscaped",
          "Cmd",
          "Entrypoint",
          "Env",
          "ExposedPorts",
          "Healthcheck",
          "Labels",
          "Shell",
          "StopSignal",
          "StopTimeout",
          "User",
          "Volumes",
          "WorkingDir");

  /** Older engines spell out the settings that are not set. */
  private static final Set<String> UNSET = Set.of("null", "false", "\"\"", "[]", "{}");

  /** Reads one result of {@code docker image inspect}. */
  static LocalImage parse(String stack, JsonObject inspected) {
    JsonObject given = requireNonNullElse(inspected.getJsonObject("Config"), new JsonObject());
    var settings = new JsonObject();
    for (String name : SETTINGS) {
      if (!UNSET.contains(Json.encode(given.getValue(name))))
        settings.put(name, given.getValue(name));
    }
    String platform =
        Stream.of("Os", "Architecture", "Variant")
            .map(part -> requireNonNullElse(inspected.getString(part), ""))
            .filter(part -> !part.isEmpty())
            .collect(joining("/"));
    ShippedImage.Builder image =
        ShippedImage.newBuilder()
            .setStack(stack)
            .setPlatform(platform)
            .setSettings(settings.encode())
            .addAllLayers(strings(inspected.getJsonObject("RootFS", new JsonObject()), "Layers"));
    String created = requireNonNullElse(inspected.getString("Created"), "");
    if (!created.isEmpty())
      image.setCreateTime(ProtoTimes.timestamp(OffsetDateTime.parse(created).toInstant()));
    String id = inspected.getString("Id");
    boolean pulled =
        strings(inspected, "RepoDigests").stream().anyMatch(name -> !name.endsWith(id));
    return new LocalImage(id, image.build(), pulled);
  }

  String key() {
    return ShippedImages.key(description);
  }

  static List<String> strings(JsonObject object, String name) {
    return requireNonNullElse(object.getJsonArray(name), new JsonArray()).stream()
        .map(String::valueOf)
        .toList();
  }
}
