package dev.muster.agent.volumes;

import com.google.common.io.ByteStreams;
import com.google.common.io.CountingInputStream;
import com.google.common.primitives.Longs;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Walks the entries of a tar archive, to check it and to sum it up. Commons Compress cannot serve:
 * it rejects sparse files over 2 GiB, garbles binary attributes, and like tar itself takes an
 * archive that ends between two entries for whole. Texts are read as ISO 8859-1, which keeps every
 * byte.
 */
final class TarReader {
  static final int BLOCK = 512;

  private static final String HARD_LINK = "1";
  private static final String FOLDER = "5";
  private static final String OLD_SPARSE = "S";
  private static final String EXTENDED_HEADER = "x";
  private static final int MAX_KEPT_BYTES = 16 << 20;
  private static final int MAX_WORD_BYTES = 1024;
  private static final Pattern KEPT =
      Pattern.compile(
          "size|path|linkpath|uid|gid|GNU\\.sparse\\.(name|realsize)|SCHILY\\.xattr\\..*",
          Pattern.DOTALL);

  /** The places of a header's fields. */
  enum Field {
    NAME(0, 100),
    MODE_AND_OWNERS(100, 24),
    SIZE(124, 12),
    TIME(136, 12),
    TYPE(156, 1),
    LINK(157, 100),
    DEVICE(329, 16),
    // In GNU's older form of a sparse file: whether a block with more of its map follows.
    HEADER_CONTINUES(482, 1),
    MAP_CONTINUES(504, 1);

    private final int offset;
    private final int length;

    Field(int offset, int length) {
      this.offset = offset;
      this.length = length;
    }
  }

  private final CountingInputStream in;
  private final byte[] header = new byte[BLOCK];
  private final SortedMap<String, String> extended = new TreeMap<>();
  private long size;
  private long end;

  TarReader(InputStream in) {
    this.in = new CountingInputStream(in);
  }

  /** Goes on to the next entry. False at the end mark, and an EOFException if that is missing. */
  boolean next() throws IOException {
    extended.clear();
    while (true) {
      ByteStreams.skipFully(in, end - in.getCount());
      skipPadding();
      read(header, BLOCK);
      if (Arrays.equals(header, new byte[BLOCK])) return false;
      String type = field(Field.TYPE);
      size = type.equals(HARD_LINK) || type.equals(FOLDER) ? 0 : headerSize();
      if (!type.equals(EXTENDED_HEADER) && extended.containsKey("size"))
        size = number(extended.getOrDefault("size", ""), 10);
      if (type.equals(OLD_SPARSE)) skipOldSparseMap();
      end = Math.addExact(in.getCount(), size);
      if (!type.equals(EXTENDED_HEADER)) return true;
      readExtendedHeader();
    }
  }

  /** Up to its first zero byte. */
  String field(Field field) {
    return raw(field).split("\0", -1)[0];
  }

  String raw(Field field) {
    return new String(header, field.offset, field.length, StandardCharsets.ISO_8859_1);
  }

  /** The entry's extended header, without what says nothing about the file. */
  SortedMap<String, String> extended() {
    return extended;
  }

  /** Of the entry's data in the archive. */
  long size() {
    return size;
  }

  void read(byte[] buffer, int length) throws IOException {
    ByteStreams.readFully(in, buffer, 0, length);
  }

  /** Reads the offsets and lengths, in turn, with which a sparse file's data begins. */
  long[] readSparseMap() throws IOException {
    long[] map = new long[Math.toIntExact(2 * number(word('\n'), 10))];
    for (int at = 0; at < map.length; at++) map[at] = number(word('\n'), 10);
    skipPadding();
    return map;
  }

  private void readExtendedHeader() throws IOException {
    long kept = 0;
    while (in.getCount() < end) {
      long recordEnd = in.getCount() + number(word(' '), 10);
      String key = word('=');
      long length = recordEnd - in.getCount() - 1;
      if (length < 0 || recordEnd > end) throw damaged();
      if (KEPT.matcher(key).matches()) {
        kept += key.length() + length;
        if (kept > MAX_KEPT_BYTES) throw damaged();
        extended.put(key, new String(in.readNBytes((int) length), StandardCharsets.ISO_8859_1));
      }
      ByteStreams.skipFully(in, recordEnd - in.getCount());
    }
  }

  private void skipOldSparseMap() throws IOException {
    byte[] block = header.clone();
    for (Field flag = Field.HEADER_CONTINUES; block[flag.offset] != 0; flag = Field.MAP_CONTINUES)
      read(block, BLOCK);
  }

  /** In octal, or in binary after a byte that has its highest bit set. */
  private long headerSize() throws IOException {
    if (header[Field.SIZE.offset] >= 0) return number("0" + field(Field.SIZE).strip(), 8);
    long binary =
        ByteBuffer.wrap(header).getLong(Field.SIZE.offset + Field.SIZE.length - Long.BYTES);
    if (binary < 0) throw damaged();
    return binary;
  }

  private void skipPadding() throws IOException {
    ByteStreams.skipFully(in, Math.floorMod(-in.getCount(), BLOCK));
  }

  private String word(char terminator) throws IOException {
    var word = new StringBuilder();
    for (int next; (next = in.read()) != terminator; word.append((char) next)) {
      if (next < 0) throw new EOFException();
      if (word.length() > MAX_WORD_BYTES) throw damaged();
    }
    return word.toString();
  }

  private static long number(String text, int radix) throws IOException {
    Long number = Longs.tryParse(text, radix);
    if (number == null || number < 0) throw damaged();
    return number;
  }

  private static IOException damaged() {
    return new IOException("the archive is damaged, or is not a tar archive");
  }
}
