package dev.muster.cli.images;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Streams;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import dev.muster.api.v1.ShippedImage;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.ShippedImages;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * An image in the user's engine. This package reads JSON with Gson, because Vert.x's would have
 * every deploy load Jackson and the logging.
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
    JsonObject given = object(inspected, "Config");
    var settings = new JsonObject();
    for (String name : SETTINGS) {
      if (!UNSET.contains(String.valueOf(given.get(name)))) settings.add(name, given.get(name));
    }
    String platform =
        Stream.of("Os", "Architecture", "Variant")
            .map(part -> string(inspected, part))
            .filter(part -> !part.isEmpty())
            .collect(joining("/"));
    ShippedImage.Builder image =
        ShippedImage.newBuilder()
            .setStack(stack)
            .setPlatform(platform)
            .setSettings(settings.toString())
            .addAllLayers(strings(object(inspected, "RootFS"), "Layers"));
    String created = string(inspected, "Created");
    if (!created.isEmpty())
      image.setCreateTime(ProtoTimes.timestamp(OffsetDateTime.parse(created).toInstant()));
    String id = string(inspected, "Id");
    boolean pulled =
        strings(inspected, "RepoDigests").stream().anyMatch(name -> !name.endsWith(id));
    return new LocalImage(id, image.build(), pulled);
  }

  String key() {
    return ShippedImages.key(description);
  }

  static List<String> strings(JsonObject object, String name) {
    if (!(object.get(name) instanceof JsonArray array)) return List.of();
    return Streams.stream(array).map(JsonElement::getAsString).toList();
  }

  private static String string(JsonObject object, String name) {
    return object.get(name) instanceof JsonPrimitive value ? value.getAsString() : "";
  }

  private static JsonObject object(JsonObject object, String name) {
    return object.get(name) instanceof JsonObject value ? value : new JsonObject();
  }
}
