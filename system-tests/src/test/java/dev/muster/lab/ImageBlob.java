package dev.muster.lab;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.vertx.core.json.JsonObject;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Bytes that are known by their digest: a layer, a configuration or a manifest. */
final class ImageBlob {
  private final byte[] bytes;

  ImageBlob(byte[] bytes) {
    this.bytes = bytes;
  }

  static ImageBlob of(JsonObject json) {
    return new ImageBlob(json.toBuffer().getBytes());
  }

  byte[] bytes() {
    return bytes;
  }

  String digest() {
    return "sha256:"
        + HexFormat.of()
            .formatHex(Unchecked.call(() -> MessageDigest.getInstance("SHA-256")).digest(bytes));
  }

  JsonObject descriptor(String mediaType) {
    return new JsonObject()
        .put("mediaType", mediaType)
        .put("size", bytes.length)
        .put("digest", digest());
  }

  ImageBlob gzipped() {
    var packed = new ByteArrayOutputStream();
    try (var gzip = new GZIPOutputStream(packed)) {
      gzip.write(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new ImageBlob(packed.toByteArray());
  }

  /** Builds a tar file, the same bytes each time. Every file in it is executable. */
  static final class Tar {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final TarArchiveOutputStream tar = new TarArchiveOutputStream(bytes);

    @CanIgnoreReturnValue
    Tar file(String path, byte[] content) {
      return add(new TarArchiveEntry(path), content);
    }

    @CanIgnoreReturnValue
    Tar file(String path, String text) {
      return file(path, text.getBytes(StandardCharsets.UTF_8));
    }

    @CanIgnoreReturnValue
    Tar link(String path, String target) {
      var entry = new TarArchiveEntry(path, TarConstants.LF_SYMLINK);
      entry.setLinkName(target);
      return add(entry, new byte[0]);
    }

    @CanIgnoreReturnValue
    private Tar add(TarArchiveEntry entry, byte[] content) {
      entry.setMode(0755);
      entry.setModTime(0);
      entry.setSize(content.length);
      return Unchecked.call(
          () -> {
            tar.putArchiveEntry(entry);
            tar.write(content);
            tar.closeArchiveEntry();
            return this;
          });
    }

    ImageBlob finish() {
      return Unchecked.call(
          () -> {
            tar.close();
            return new ImageBlob(bytes.toByteArray());
          });
    }
  }
}
