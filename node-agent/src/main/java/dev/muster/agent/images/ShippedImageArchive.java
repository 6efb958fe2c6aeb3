package dev.muster.agent.images;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.hash.Hashing;
import com.google.common.io.ByteSource;
import com.google.common.io.MoreFiles;
import com.google.protobuf.util.Timestamps;
import dev.muster.agent.docker.EngineJson;
import dev.muster.api.v1.ShippedImage;
import dev.muster.rules.ImageName;
import dev.muster.rules.ShippedImages;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.apache.commons.compress.archivers.zip.ZipEncodingHelper;
import org.apache.commons.compress.compressors.gzip.GzipCompressorOutputStream;
import org.apache.commons.compress.compressors.gzip.GzipParameters;

/**
 * Presents a shipped image as an archive for the engine's "load". The agent writes every part but
 * the layers and the settings, so a sender can choose neither the image's name nor its list of
 * layers.
 *
 * <p>An engine shares layers by digest between all its images, so an image in any registry could
 * borrow one by naming it. The stack's salt prevents that. It is in an empty lowest layer, which
 * changes the ids of all unpacked layers, and at the end of each compressed layer.
 */
final class ShippedImageArchive {
  /** Marks the engine's image as one that only its own pin may run. The value is the key. */
  static final String LABEL = "dev.muster.shipped-image";

  private static final int BLOCK = TarConstants.DEFAULT_RCDSIZE;

  private final List<ByteSource> parts = new ArrayList<>();

  private ShippedImageArchive() {}

  /** The image's name in the engine. No registry can have this host. */
  static ImageName engineName(String key) {
    String stack =
        ShippedImages.stackOf(key)
            .toLowerCase(Locale.ROOT)
            .replaceAll("[^a-z0-9]+", "-")
            .replaceFirst("-$", "");
    return new ImageName("muster.invalid", stack, ShippedImages.hashOf(key), "");
  }

  /** The archive is read from the store's files as it is streamed. Blocks. */
  static ByteSource of(ShippedImageStore store, ShippedImage image) throws IOException {
    String salt = store.salt(image.getStack());
    ByteSource saltLayer = saltLayer(salt);
    ByteSource saltMember = emptyGzipMember(salt);
    var archive = new ShippedImageArchive();
    archive.add("salt", saltLayer);
    for (String layer : new LinkedHashSet<>(image.getLayersList())) {
      ByteSource stored = MoreFiles.asByteSource(store.layerFile(image.getStack(), layer));
      archive.add(fileName(layer), ByteSource.concat(stored, saltMember));
    }
    var files = new JsonArray().add("salt");
    image.getLayersList().forEach(layer -> files.add(fileName(layer)));
    String name = engineName(ShippedImages.key(image)).toString();
    JsonObject manifest =
        JsonObject.of("Config", "config.json", "RepoTags", JsonArray.of(name), "Layers", files);
    JsonObject configuration = configuration(image, "sha256:" + saltLayer.hash(Hashing.sha256()));
    archive.add("config.json", ByteSource.wrap(configuration.toBuffer().getBytes()));
    archive.add("manifest.json", ByteSource.wrap(JsonArray.of(manifest).toBuffer().getBytes()));
    archive.parts.add(zeros(2 * BLOCK));
    return ByteSource.concat(archive.parts);
  }

  private static JsonObject configuration(ShippedImage image, String saltLayer) {
    var settings = new JsonObject(image.getSettings());
    JsonObject labels =
        EngineJson.objectAt(settings, "Labels").put(LABEL, ShippedImages.key(image));
    var layers = new JsonArray().add(saltLayer);
    image.getLayersList().forEach(layers::add);
    List<String> platform = Splitter.on('/').splitToList(image.getPlatform());
    var configuration = JsonObject.of("os", platform.get(0), "architecture", platform.get(1));
    if (platform.size() > 2) configuration.put("variant", platform.get(2));
    return configuration
        .put("created", Timestamps.toString(image.getCreateTime()))
        .put("config", settings.put("Labels", labels))
        .put("rootfs", JsonObject.of("type", "layers", "diff_ids", layers));
  }

  /** Holds only the root folder, with the salt as the name of its owner, which no engine reads. */
  private static ByteSource saltLayer(String salt) throws IOException {
    var root = new TarArchiveEntry("./");
    root.setUserName(salt);
    return ByteSource.concat(header(root), zeros(2 * BLOCK));
  }

  private static ByteSource emptyGzipMember(String comment) throws IOException {
    var parameters = new GzipParameters();
    parameters.setComment(comment);
    var member = new ByteArrayOutputStream();
    new GzipCompressorOutputStream(member, parameters).close();
    return ByteSource.wrap(member.toByteArray());
  }

  private void add(String name, ByteSource content) throws IOException {
    var entry = new TarArchiveEntry(name);
    entry.setSize(content.size());
    Collections.addAll(
        parts, header(entry), content, zeros(Math.floorMod(-entry.getSize(), BLOCK)));
  }

  private static ByteSource header(TarArchiveEntry entry) throws IOException {
    var header = new byte[BLOCK];
    entry.setModTime(0L);
    entry.writeEntryHeader(
        header, ZipEncodingHelper.getZipEncoding(UTF_8.name()), /* starMode= */ true);
    return ByteSource.wrap(header);
  }

  private static ByteSource zeros(int count) {
    return ByteSource.wrap(new byte[count]);
  }

  private static String fileName(String layer) {
    return layer.replace(':', '-');
  }
}
