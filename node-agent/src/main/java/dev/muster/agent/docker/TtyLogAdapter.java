package dev.muster.agent.docker;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * For a container with a terminal, the engine sends logs as plain timestamped lines. This converts
 * them to the framed format, so that {@link LogFrameReader} can read both.
 */
final class TtyLogAdapter extends InputStream {
  private static final int MAX_FRAME_BYTES = 64 << 10;
  private static final int HEADER = 8;
  private static final byte STDOUT = 1;

  private final BufferedInputStream in;
  private ByteBuffer frame = ByteBuffer.allocate(0);
  // The timestamp of the line that the last frame left unfinished.
  private String time = "";

  private TtyLogAdapter(BufferedInputStream in) {
    this.in = in;
  }

  /**
   * Wraps the stream if it is unframed. Blocks for the first byte, which is a digit of the year in
   * an unframed stream, and a stream number otherwise.
   */
  static InputStream ensureFramed(InputStream body) throws IOException {
    var in = new BufferedInputStream(body);
    in.mark(1);
    boolean unframed = Character.isDigit(in.read());
    in.reset();
    return unframed ? new TtyLogAdapter(in) : in;
  }

  @Override
  public int read() throws IOException {
    return fill() ? Byte.toUnsignedInt(frame.get()) : -1;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    if (length == 0) return 0;
    if (!fill()) return -1;
    int count = Math.min(length, frame.remaining());
    frame.get(into, offset, count);
    return count;
  }

  private boolean fill() throws IOException {
    if (frame.hasRemaining()) return true;
    // One char per byte, since a frame may end inside a multi-byte character.
    var line = new StringBuilder(time);
    int next = 0;
    while (next != '\n' && line.length() < MAX_FRAME_BYTES && (next = in.read()) >= 0) {
      line.append((char) next);
      if (next != ' ') continue;
      if (time.isEmpty()) {
        time = line.toString();
      } else if (line.indexOf(time, line.length() - time.length()) > 0) {
        // The engine sends a long line in parts, and repeats the timestamp before each part.
        line.setLength(line.length() - time.length());
        break;
      }
    }
    if (next < 0 && line.length() == time.length()) return false;
    if (next == '\n') time = "";
    frame = ByteBuffer.allocate(HEADER + line.length());
    frame.put(STDOUT).position(Integer.BYTES).putInt(line.length());
    frame.put(line.toString().getBytes(StandardCharsets.ISO_8859_1)).flip();
    return true;
  }
}
