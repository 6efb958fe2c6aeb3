package dev.muster.rules;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import com.google.protobuf.util.JsonFormat;
import com.google.protobuf.util.Timestamps;
import dev.muster.api.v1.LayerChunk;
import dev.muster.api.v1.ShippedImage;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Names and checks the images that clients send. A key covers the image's stack and content, so a
 * rebuild with the same content keeps its key, and no two stacks share one.
 */
public final class ShippedImages {
  public static final int MAX_CHUNK_BYTES = 1 << 20;
  public static final int CHUNK_BYTES = 128 << 10;

  /** No engine mounts more, once the agent has added a layer of its own. */
  private static final int MAX_LAYERS = 124;

  private static final int MAX_SETTINGS_LENGTH = 1 << 20;
  private static final Pattern HASH = Pattern.compile("[0-9a-f]{64}");
  private static final Pattern LAYER = Pattern.compile("sha256:[0-9a-f]{64}");
  private static final Pattern PLATFORM = Pattern.compile("[a-z0-9]{1,16}(/[a-z0-9_.]{1,16}){1,2}");

  private ShippedImages() {}

  public static String key(ShippedImage image) {
    List<String> parts = new ArrayList<>(List.of(image.getStack(), image.getPlatform()));
    parts.add(String.join(" ", image.getLayersList()));
    parts.add(image.getSettings());
    return image.getStack() + "/" + Hashing.sha256().hashString(String.join("\n", parts), UTF_8);
  }

  /** Whether the text is a key. Both of a key's parts are safe as file names. */
  public static boolean isKey(String text) {
    return text.contains("/")
        && ObjectNames.isValid(stackOf(text))
        && HASH.matcher(hashOf(text)).matches();
  }

  public static String stackOf(String key) {
    return key.substring(0, key.indexOf('/'));
  }

  public static String hashOf(String key) {
    return key.substring(key.indexOf('/') + 1);
  }

  public static boolean isPlatform(String text) {
    return PLATFORM.matcher(text).matches();
  }

  /** What is wrong with the description, if anything. */
  public static Optional<String> findError(ShippedImage image) {
    if (!ObjectNames.isValid(image.getStack()))
      return Optional.of("its stack's name is not valid; " + ObjectNames.RULE);
    if (!isPlatform(image.getPlatform()))
      return Optional.of("its platform is not of the form linux/amd64");
    if (image.getLayersCount() > MAX_LAYERS)
      return Optional.of("it has more than " + MAX_LAYERS + " layers");
    if (!image.getLayersList().stream().allMatch(LAYER.asMatchPredicate()))
      return Optional.of("a layer's name is not a SHA-256 digest");
    if (!Timestamps.isValid(image.getCreateTime())) return Optional.of("its time is not valid");
    if (image.getSettings().length() > MAX_SETTINGS_LENGTH)
      return Optional.of("its settings are larger than " + (MAX_SETTINGS_LENGTH >> 20) + " MiB");
    if (!areValidSettings(image.getSettings()))
      return Optional.of("its settings, or their labels, are not a JSON object");
    return Optional.empty();
  }

  private static boolean areValidSettings(String json) {
    Struct.Builder settings = Struct.newBuilder();
    try {
      JsonFormat.parser().merge(json, settings);
    } catch (InvalidProtocolBufferException notAnObject) {
      return false;
    }
    Value labels = settings.getFieldsMap().get("Labels");
    return labels == null || labels.hasStructValue() || labels.hasNullValue();
  }

  /** Reads the next piece of a compressed layer. Blocks. */
  public static LayerChunk readChunk(InputStream layer) throws IOException {
    byte[] data = layer.readNBytes(CHUNK_BYTES);
    return LayerChunk.newBuilder()
        .setData(ByteString.copyFrom(data))
        .setLast(data.length < CHUNK_BYTES)
        .build();
  }
}
