package dev.muster.agent.docker;

import com.google.protobuf.ByteString;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.Optional;

/**
 * Reads the format in which the engine sends standard output and standard error as one stream, for
 * logs and for exec. Each frame has a header with its stream's number and its length.
 */
public final class MultiplexedStreamReader {
  static final int STDOUT = 1;
  static final int STDERR = 2;

  /** A longer frame is returned in parts, so its header cannot decide how much is allocated. */
  static final int MAX_PART_BYTES = 128 << 10;

  /** A frame, or a part of a long one. Every part but the first is a continuation. */
  public record Frame(int stream, ByteString bytes, boolean continuation) {}

  private final DataInputStream in;
  private int stream;
  private long unread;

  public MultiplexedStreamReader(BufferedInputStream in) {
    this.in = new DataInputStream(in);
  }

  /** Blocks. Empty at the end of the stream. */
  public Optional<Frame> next() throws IOException {
    boolean continuation = unread > 0;
    if (!continuation) {
      stream = in.read();
      if (stream < 0) return Optional.empty();
      in.skipNBytes(3);
      unread = Integer.toUnsignedLong(in.readInt());
    }
    byte[] bytes = in.readNBytes((int) Math.min(unread, MAX_PART_BYTES));
    unread -= bytes.length;
    if (continuation && bytes.length == 0) return Optional.empty();
    return Optional.of(new Frame(stream, ByteString.copyFrom(bytes), continuation));
  }

  /** Whether a stream that has ended did so within a frame. */
  public boolean wasCut() {
    return unread > 0;
  }
}
