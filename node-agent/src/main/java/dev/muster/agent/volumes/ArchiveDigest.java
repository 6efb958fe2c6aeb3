package dev.muster.agent.volumes;

import static dev.muster.agent.volumes.TarReader.BLOCK;
import static java.util.Objects.requireNonNull;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

/**
 * Sums up a tar archive by what it would unpack to. The bytes of two archives of the same files
 * differ, since file systems list extended attributes and find holes each in its own way.
 */
final class ArchiveDigest {
  private static final byte[] ZEROS = new byte[BLOCK];
  private static final List<TarReader.Field> COMPARED =
      List.of(
          TarReader.Field.MODE_AND_OWNERS,
          TarReader.Field.TIME,
          TarReader.Field.TYPE,
          TarReader.Field.LINK,
          TarReader.Field.DEVICE);

  private final TarReader archive;
  private final Hasher whole = Hashing.sha256().newHasher();
  private final byte[] buffer = new byte[VolumeArchiver.CHUNK_BYTES];
  private final ByteBuffer position = ByteBuffer.allocate(Long.BYTES);
  // Processors compute both directly, which matters while the tasks are down.
  private final List<Checksum> contents = List.of(new CRC32C(), new CRC32());

  private ArchiveDigest(InputStream in) {
    archive = new TarReader(in);
  }

  static String of(InputStream in) throws IOException {
    var digest = new ArchiveDigest(in);
    while (digest.archive.next()) digest.addEntry();
    return digest.whole.hash().toString();
  }

  private void addEntry() throws IOException {
    SortedMap<String, String> facts = new TreeMap<>(archive.extended());
    facts.putIfAbsent("path", archive.field(TarReader.Field.NAME));
    facts.put("size", Long.toString(archive.size()));
    contents.forEach(Checksum::reset);
    String realSize = facts.remove("GNU.sparse.realsize");
    if (realSize == null) {
      addBytes(0, archive.size());
    } else {
      facts.put("size", realSize);
      facts.put("path", requireNonNull(facts.remove("GNU.sparse.name")));
      long[] map = archive.readSparseMap();
      for (int at = 0; at < map.length; at += 2) addBytes(map[at], map[at + 1]);
    }
    COMPARED.forEach(field -> facts.put(field.name(), archive.raw(field)));
    facts.forEach(
        (key, value) ->
            whole.putBytes(
                (key + "=" + value.length() + ":" + value).getBytes(StandardCharsets.ISO_8859_1)));
    contents.forEach(sum -> whole.putLong(sum.getValue()));
  }

  /** Blocks of zeros are left out, so that they count the same as a hole. */
  private void addBytes(long offset, long count) throws IOException {
    for (long done = 0; done < count; done += buffer.length) {
      int length = (int) Math.min(buffer.length, count - done);
      archive.read(buffer, length);
      for (int block = 0; block < length; block += BLOCK) {
        int size = Math.min(BLOCK, length - block);
        if (Arrays.equals(buffer, block, block + size, ZEROS, 0, size)) continue;
        position.putLong(0, offset + done + block);
        for (Checksum sum : contents) {
          sum.update(position.array());
          sum.update(buffer, block, size);
        }
      }
    }
  }
}
