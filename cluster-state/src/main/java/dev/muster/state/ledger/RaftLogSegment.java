package dev.muster.state.ledger;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.zip.CRC32C;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLogFormat;

/**
 * Parses one file of Ratis's log: a header, then each entry as its length, its bytes and a CRC-32C
 * of both. Ratis pads the file with zeros ahead of its writes, so it mistakes an entry that a crash
 * cut short for corruption, and refuses to start. It also mistakes a corrupt length for the end of
 * the log, and drops all later entries. This class tells the two cases apart before Ratis reads the
 * file.
 *
 * <p>The format is private to Ratis, but there is no other way: its public reader gives no offsets,
 * and its corruption policy either refuses both cases or drops entries in both. RaftLogSegmentTest
 * pins the format against a file that Ratis wrote.
 */
final class RaftLogSegment {
  private static final int HEADER_BYTES = SegmentedRaftLogFormat.getHeaderLength();
  // The most bytes that an entry's length, term, index and body length can take together.
  private static final int PREAMBLE_BYTES = 32;

  private final Path file;
  private final byte[] bytes;
  // The offset at which the zero padding begins.
  private final int written;

  private record Frame(int start, int entryStart, long entryEnd) {
    long end() {
      return entryEnd + Integer.BYTES;
    }
  }

  RaftLogSegment(Path file, byte[] bytes) {
    this.file = file;
    this.bytes = bytes;
    int end = bytes.length;
    while (end > 0 && bytes[end - 1] == 0) end--;
    written = end;
  }

  /**
   * Checks every entry.
   *
   * @param open whether Ratis was still writing this file
   * @return the offset of a half-written last entry, which was never acknowledged
   * @throws LedgerOpenException if anything else is wrong
   */
  OptionalInt check(boolean open) {
    int position = HEADER_BYTES;
    while (position < written) {
      Optional<Frame> frame = frameAt(position);
      if (frame.filter(this::isComplete).isEmpty()) {
        boolean barelyBegun = written - position < PREAMBLE_BYTES;
        if (open && (barelyBegun || frame.filter(this::isTruncated).isPresent()))
          return OptionalInt.of(position);
        throw LedgerDataDir.damaged(
            file, "the entry at byte " + position + " does not match its checksum");
      }
      position = (int) frame.orElseThrow().end();
    }
    return OptionalInt.empty();
  }

  /** The complete entries, without a half-written last entry. */
  List<LogEntryProto> entries(boolean open) throws IOException {
    int end = check(open).orElse(written);
    List<LogEntryProto> entries = new ArrayList<>();
    for (int position = HEADER_BYTES; position < end; ) {
      Frame frame = frameAt(position).orElseThrow();
      int length = (int) frame.entryEnd() - frame.entryStart();
      entries.add(LogEntryProto.parseFrom(ByteBuffer.wrap(bytes, frame.entryStart(), length)));
      position = (int) frame.end();
    }
    return entries;
  }

  private Optional<Frame> frameAt(int start) {
    try {
      CodedInputStream in = from(start);
      long length = Integer.toUnsignedLong(in.readRawVarint32());
      int entryStart = start + in.getTotalBytesRead();
      return Optional.of(new Frame(start, entryStart, entryStart + length));
    } catch (IOException notALength) {
      return Optional.empty();
    }
  }

  private boolean isComplete(Frame frame) {
    return frame.end() <= bytes.length && checksumPrefixMatches(frame, Integer.BYTES);
  }

  /** Whether the written part of the frame is the beginning of a valid frame. */
  private boolean isTruncated(Frame frame) {
    if (written >= frame.end()) return false;
    if (written > frame.entryEnd())
      return checksumPrefixMatches(frame, (int) (written - frame.entryEnd()));
    return bodyLengthMatches(frame);
  }

  private boolean checksumPrefixMatches(Frame frame, int count) {
    int at = (int) frame.entryEnd();
    var crc = new CRC32C();
    crc.update(bytes, frame.start(), at - frame.start());
    byte[] expected = ByteBuffer.allocate(Integer.BYTES).putInt((int) crc.getValue()).array();
    return Arrays.equals(expected, 0, count, bytes, at, at + count);
  }

  /**
   * An entry is some varints and then a body. Checks that the body's length agrees with the
   * frame's.
   */
  private boolean bodyLengthMatches(Frame frame) {
    try {
      CodedInputStream in = from(frame.entryStart());
      int tag = in.readTag();
      while (tag != 0 && WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_VARINT) {
        in.skipField(tag);
        tag = in.readTag();
      }
      long body = in.readRawVarint32();
      return frame.entryStart() + in.getTotalBytesRead() + body == frame.entryEnd();
    } catch (IOException notAnEntry) {
      return false;
    }
  }

  private CodedInputStream from(int position) {
    return CodedInputStream.newInstance(bytes, position, bytes.length - position);
  }
}
