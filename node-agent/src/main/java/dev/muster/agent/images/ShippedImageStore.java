package dev.muster.agent.images;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingInputStream;
import com.google.common.io.ByteStreams;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.muster.api.v1.LayerChunk;
import dev.muster.api.v1.ShippedImage;
import dev.muster.rules.CpuAndMemoryFormat;
import dev.muster.rules.DurableFiles;
import dev.muster.rules.ShippedImages;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;

/**
 * The shipped images on this node's disk, from which it loads its engine and serves its peers. An
 * engine cannot do that job: it takes and gives only whole images, and a prune empties it.
 *
 * <p>Each stack has a folder of its own, with a file for each image and each layer. A layer counts
 * as present only in that folder, so knowing another stack's digests yields nothing. Methods block,
 * and are thread-safe.
 */
public final class ShippedImageStore {
  private static final String IMAGE = ".image";
  private static final String LAYER = ".layer";
  private static final String PARTIAL = ".partial";
  private static final String SALT = "salt";
  private static final int SALT_BYTES = 16;
  private static final int BUFFER_BYTES = 64 << 10;

  /** Left free, because the ledger and the agent's journal may be on the same disk. */
  private static final long RESERVED_BYTES = 256 << 20;

  private final Path folder;
  private final Set<String> keys = new ConcurrentSkipListSet<>();

  private ShippedImageStore(Path folder) {
    this.folder = folder;
  }

  public static ShippedImageStore open(Path agentFolder) throws IOException {
    var store = new ShippedImageStore(agentFolder.resolve("shipped-images"));
    for (Path file : store.files()) {
      String name = file.getFileName().toString();
      if (name.endsWith(PARTIAL)) Files.delete(file);
      String key = store.folder.relativize(file).toString().replaceFirst("\\" + IMAGE + "$", "");
      if (name.endsWith(IMAGE) && ShippedImages.isKey(key)) store.keys.add(key);
    }
    return store;
  }

  /** The keys of the whole images, in order. Does not block. */
  List<String> keys() {
    return List.copyOf(keys);
  }

  /** Does not block. */
  boolean has(String key) {
    return keys.contains(key);
  }

  /** Forgets an image whose files are damaged or gone, so that the cluster replaces this copy. */
  ShippedImage read(String key) throws IOException {
    if (!has(key)) throw new IOException("it does not have the image");
    try {
      ShippedImage image = ShippedImage.parseFrom(Files.readAllBytes(imageFile(key)));
      if (ShippedImages.key(image).equals(key) && missingLayers(image).isEmpty()) return image;
    } catch (NoSuchFileException | InvalidProtocolBufferException damaged) {
      // The same as a wrong key.
    }
    remove(key);
    throw new IOException("its copy of the image was damaged");
  }

  synchronized List<String> missingLayers(ShippedImage image) {
    return image.getLayersList().stream()
        .distinct()
        .filter(layer -> !Files.exists(layerFile(image.getStack(), layer)))
        .toList();
  }

  Path layerFile(String stack, String layer) {
    return folder.resolve(stack).resolve(layer.substring(layer.indexOf(':') + 1) + LAYER);
  }

  LayerWriter writeLayer(String stack, String layer) throws IOException {
    return new LayerWriter(
        Files.createTempFile(stackFolder(stack), "", PARTIAL), layerFile(stack, layer), layer);
  }

  /** Adds an image whose layers have all been written. */
  synchronized void add(ShippedImage image) throws IOException {
    if (!missingLayers(image).isEmpty()) throw new IOException("a layer has gone meanwhile");
    String key = ShippedImages.key(image);
    stackFolder(image.getStack());
    ShippedImage.Builder sized = image.toBuilder().clearLayerBytes();
    for (String layer : image.getLayersList())
      sized.putLayerBytes(layer, Files.size(layerFile(image.getStack(), layer)));
    DurableFiles.write(imageFile(key), sized.build().toByteArray());
    keys.add(key);
  }

  /** The layers stay until {@link #removeUnusedLayers}. */
  synchronized void remove(String key) throws IOException {
    keys.remove(key);
    Files.deleteIfExists(imageFile(key));
  }

  /** Deletes the layer and forgets the image, if the layer no longer has its digest. */
  @CanIgnoreReturnValue
  Path checkedLayerFile(ShippedImage image, String layer) throws IOException {
    Path file = layerFile(image.getStack(), layer);
    if (hasDigest(file, layer)) return file;
    Files.deleteIfExists(file);
    remove(ShippedImages.key(image));
    throw new IOException("its copy of the layer " + layer + " was damaged");
  }

  /** A secret of this node for the stack. See {@link ShippedImageArchive}. */
  synchronized String salt(String stack) throws IOException {
    Path file = stackFolder(stack).resolve(SALT);
    if (!Files.exists(file)) {
      var random = new byte[SALT_BYTES];
      new SecureRandom().nextBytes(random);
      DurableFiles.write(file, HexFormat.of().formatHex(random).getBytes(UTF_8));
    }
    return Files.readString(file);
  }

  /**
   * Deletes the layers that no image has, and the folders of stacks that have nothing left. Newer
   * layers stay, so that an interrupted transfer need not repeat them.
   *
   * @param receiving the images on their way here, whose layers stay too
   */
  synchronized void removeUnusedLayers(Instant writtenBefore, Collection<ShippedImage> receiving)
      throws IOException {
    Set<Path> used = new HashSet<>();
    List<ShippedImage> images = new ArrayList<>(receiving);
    for (String key : keys) images.add(read(key));
    for (ShippedImage image : images)
      image.getLayersList().forEach(layer -> used.add(layerFile(image.getStack(), layer)));
    for (Path file : files()) {
      if (file.toString().endsWith(LAYER)
          && !used.contains(file)
          && Files.getLastModifiedTime(file).toInstant().isBefore(writtenBefore))
        Files.delete(file);
    }
    for (Path stack : children(folder)) {
      boolean awaited = images.stream().anyMatch(image -> stack.endsWith(image.getStack()));
      if (awaited || !children(stack).stream().allMatch(file -> file.endsWith(SALT))) continue;
      Files.deleteIfExists(stack.resolve(SALT));
      Files.deleteIfExists(stack);
    }
  }

  private synchronized Path stackFolder(String stack) throws IOException {
    Path own = folder.resolve(stack);
    if (Files.isDirectory(own)) return own;
    Files.createDirectories(
        own, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    DurableFiles.sync(folder);
    DurableFiles.sync(folder.resolve(".."));
    return own;
  }

  private Path imageFile(String key) {
    return folder.resolve(key + IMAGE);
  }

  private List<Path> files() throws IOException {
    List<Path> all = new ArrayList<>();
    for (Path stack : children(folder)) all.addAll(children(stack));
    return all;
  }

  private static List<Path> children(Path parent) throws IOException {
    if (!Files.isDirectory(parent)) return List.of();
    try (Stream<Path> children = Files.list(parent)) {
      return children.toList();
    }
  }

  private static boolean hasDigest(Path file, String layer) throws IOException {
    try (InputStream compressed = Files.newInputStream(file);
        var tar =
            new HashingInputStream(
                Hashing.sha256(), new GZIPInputStream(compressed, BUFFER_BYTES))) {
      ByteStreams.exhaust(tar);
      return layer.equals("sha256:" + tar.hash());
    } catch (ZipException | EOFException | NoSuchFileException damaged) {
      return false;
    }
  }

  /** Writes one layer, which gets its name only once its content is known to match that. */
  static final class LayerWriter implements Closeable {
    private final Path partial;
    private final Path file;
    private final String layer;
    private final FileStore disk;
    private final FileChannel out;

    private LayerWriter(Path partial, Path file, String layer) throws IOException {
      this.partial = partial;
      this.file = file;
      this.layer = layer;
      disk = Files.getFileStore(partial);
      out = FileChannel.open(partial, StandardOpenOption.WRITE);
    }

    void write(LayerChunk chunk) throws IOException {
      if (disk.getUsableSpace() < RESERVED_BYTES)
        throw new IOException(
            "no space left on device: the agent keeps "
                + CpuAndMemoryFormat.bytes(RESERVED_BYTES)
                + " free in "
                + file.getParent());
      chunk.getData().writeTo(Channels.newOutputStream(out));
      if (!chunk.getLast()) return;
      if (!hasDigest(partial, layer))
        throw new IOException("the layer " + layer + " arrived with other content");
      out.force(true);
      Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
      DurableFiles.sync(file.resolveSibling("."));
    }

    @Override
    public void close() throws IOException {
      out.close();
      Files.deleteIfExists(partial);
    }
  }
}
