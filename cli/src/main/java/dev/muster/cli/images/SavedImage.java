package dev.muster.cli.images;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.zip.Deflater;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarFile;
import org.apache.commons.compress.compressors.gzip.GzipCompressorOutputStream;
import org.apache.commons.compress.compressors.gzip.GzipParameters;

/** Reads an image's layers from the output of {@code docker save}, of either image store. */
final class SavedImage implements Closeable {
  private static final int GZIP_MAGIC = 0x1f8b;
  private static final int ZSTD_MAGIC = 0x28b5;

  private final TarFile tar;
  private final Map<String, TarArchiveEntry> entries = new HashMap<>();
  private final Map<String, String> fileByLayer = new HashMap<>();

  SavedImage(Path archive) throws IOException {
    tar = new TarFile(archive);
    try {
      tar.getEntries().forEach(entry -> entries.put(entry.getName(), entry));
      for (JsonElement image : json("manifest.json").getAsJsonArray())
        addLayers(image.getAsJsonObject());
    } catch (IOException | RuntimeException unreadable) {
      tar.close();
      throw new IOException("cannot read docker's export: " + unreadable.getMessage(), unreadable);
    }
  }

  /** The layer's size as it is in the archive. */
  long size(String layer) throws IOException {
    return layerEntry(layer).getSize();
  }

  /** Writes the layer compressed with gzip, and counts the bytes that it takes from the archive. */
  void writeLayer(String layer, OutputStream out, IntConsumer onRead) throws IOException {
    try (var in = new BufferedInputStream(tar.getInputStream(layerEntry(layer)))) {
      in.mark(2);
      int magic = in.read() << Byte.SIZE | in.read();
      in.reset();
      if (magic == ZSTD_MAGIC)
        throw new IOException(
            "its layer " + layer + " is compressed with zstd, and only gzip can be sent");
      var fastest = new GzipParameters();
      fastest.setCompressionLevel(Deflater.BEST_SPEED);
      OutputStream compressed =
          magic == GZIP_MAGIC ? out : new GzipCompressorOutputStream(out, fastest);
      var buffer = new byte[64 << 10];
      for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
        compressed.write(buffer, 0, count);
        onRead.accept(count);
      }
      compressed.close();
    }
  }

  @Override
  public void close() throws IOException {
    tar.close();
  }

  private void addLayers(JsonObject manifest) throws IOException {
    JsonObject configuration = json(manifest.get("Config").getAsString()).getAsJsonObject();
    List<String> layers = LocalImage.strings(configuration.getAsJsonObject("rootfs"), "diff_ids");
    List<String> files = LocalImage.strings(manifest, "Layers");
    // An older engine exports a repeated layer as a link to the first.
    for (int i = 0; i < layers.size(); i++) {
      if (!entry(files.get(i)).isSymbolicLink()) fileByLayer.put(layers.get(i), files.get(i));
    }
  }

  private TarArchiveEntry layerEntry(String layer) throws IOException {
    return entry(fileByLayer.getOrDefault(layer, layer));
  }

  private TarArchiveEntry entry(String name) throws IOException {
    TarArchiveEntry entry = entries.get(name);
    if (entry == null) throw new IOException("docker's export lacks " + name);
    return entry;
  }

  private JsonElement json(String name) throws IOException {
    try (InputStream in = tar.getInputStream(entry(name))) {
      return JsonParser.parseString(new String(in.readAllBytes(), UTF_8));
    }
  }
}
