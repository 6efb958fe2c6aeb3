package dev.muster.agent.images;

import dev.muster.rules.DurableFiles;
import dev.muster.rules.ImageName;
import io.vertx.core.Context;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The images that this agent pulled, kept in a file. Garbage collection removes no others. */
public final class PulledImageList {
  private static final Logger LOG = LoggerFactory.getLogger(PulledImageList.class);
  private static final int FORMAT = 1;

  private final Path file;
  private final Map<String, PulledImage> byId = new TreeMap<>();
  private boolean unsaved;

  private PulledImageList(Path file) {
    this.file = file;
  }

  /**
   * Reads the list, which is empty if the folder has no such file. Blocks.
   *
   * @throws IOException if the file is damaged or in a newer format; it is then left as it is
   */
  public static PulledImageList read(Path folder) throws IOException {
    var images = new PulledImageList(folder.resolve("pulled-images.json"));
    if (Files.exists(images.file)) images.parse(Buffer.buffer(Files.readAllBytes(images.file)));
    return images;
  }

  List<PulledImage> all() {
    return List.copyOf(byId.values());
  }

  boolean has(String id) {
    return byId.containsKey(id);
  }

  /** Whether this agent pulled the image from the name's repository. */
  boolean cameFrom(String id, ImageName name) {
    PulledImage image = byId.get(id);
    return image != null && image.isFromRepository(name);
  }

  void add(String id, Set<String> names, Instant now) {
    Set<String> all = new TreeSet<>(names);
    if (byId.containsKey(id)) all.addAll(byId.get(id).names());
    byId.put(id, new PulledImage(id, all, now));
    unsaved = true;
  }

  void remove(String id) {
    unsaved |= byId.remove(id) != null;
  }

  /** Writes any changes. After a failure, as on a full disk, the next call tries again. */
  void save(Context context) {
    if (!unsaved) return;
    unsaved = false;
    List<JsonObject> images = byId.values().stream().map(PulledImageList::toJson).toList();
    byte[] content = JsonObject.of("format", FORMAT, "images", images).toBuffer().getBytes();
    context
        .executeBlocking(
            () -> {
              DurableFiles.write(file, content);
              return file;
            })
        .onFailure(
            cause -> {
              unsaved = true;
              LOG.warn("Cannot write {}: {}", file, cause.toString());
            });
  }

  private static JsonObject toJson(PulledImage image) {
    return JsonObject.of("id", image.id(), "names", List.copyOf(image.names()))
        .put("used", image.lastUsed().toString());
  }

  private void parse(Buffer content) throws IOException {
    try {
      var whole = new JsonObject(content);
      int format = requireField(whole.getInteger("format"));
      if (format > FORMAT)
        throw new IOException(
            "%s is in format %s, from a newer Muster; this one reads format %s"
                .formatted(file, format, FORMAT));
      for (Object entry : requireField(whole.getJsonArray("images"))) {
        var image = requireField((JsonObject) entry);
        Set<String> names = new TreeSet<>();
        for (Object name : requireField(image.getJsonArray("names")))
          names.add(ImageName.parse(requireField((String) name)).toString());
        String id = requireField(image.getString("id"));
        byId.put(
            id, new PulledImage(id, names, Instant.parse(requireField(image.getString("used")))));
      }
    } catch (DecodeException
        | ClassCastException
        | IllegalArgumentException
        | DateTimeException e) {
      throw new IOException(
          file
              + " is damaged. Remove it and start again: the agent then never removes the images that it has pulled so far",
          e);
    }
  }

  private static <T> T requireField(@Nullable T value) {
    if (value == null) throw new IllegalArgumentException("a field is missing");
    return value;
  }
}
