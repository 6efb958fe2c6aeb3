package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.refused;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.muster.agent.docker.MultiplexedStreamReader.Frame;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.rules.ProtoTimes;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Parses the engine's log stream into lines. Each frame is one timestamped message, and a long line
 * spans several frames. For a container with a terminal, the messages come without frames.
 */
final class LogLineReader {
  private static final int MAX_LINE_BYTES = 64 << 10;

  private final BufferedInputStream in;
  private final @Nullable MultiplexedStreamReader frames;
  private final Map<Integer, Line> unfinished = new TreeMap<>();
  private Instant messageTime = Instant.EPOCH;
  private boolean ended;

  /** Without frames: the timestamp and space that began the line being read. */
  private String linePrefix = "";

  private record Line(Instant time, ByteArrayOutputStream text) {}

  /** Blocks for the first byte: a digit of the year without frames, or else a stream's number. */
  LogLineReader(InputStream body) throws IOException {
    in = new BufferedInputStream(body);
    in.mark(1);
    frames = Character.isDigit(in.read()) ? null : new MultiplexedStreamReader(in);
    in.reset();
  }

  /** Blocks until a line is complete. Empty at the end of the stream. */
  Optional<LogLine> next() throws IOException {
    while (!ended) {
      Optional<Frame> frame = frames == null ? nextUnframed() : frames.next();
      ended = frame.isEmpty();
      if (!ended && append(frame.get())) return Optional.of(finish(frame.get().stream()));
    }
    return unfinished.keySet().stream().findFirst().map(this::finish);
  }

  /** Reads a terminal's next message, as the frame that it would otherwise have come in. */
  private Optional<Frame> nextUnframed() throws IOException {
    // One char per byte, since a message may end inside a multi-byte character.
    var message = new StringBuilder(linePrefix);
    int next = 0;
    while (next != '\n' && message.length() < MAX_LINE_BYTES && (next = in.read()) >= 0) {
      message.append((char) next);
      if (next != ' ') continue;
      if (linePrefix.isEmpty()) {
        linePrefix = message.toString();
      } else if (message.indexOf(linePrefix, message.length() - linePrefix.length()) > 0) {
        // The engine sends a long line in parts, and repeats the timestamp before each part.
        message.setLength(message.length() - linePrefix.length());
        break;
      }
    }
    if (next < 0 && message.length() == linePrefix.length()) return Optional.empty();
    if (next == '\n') linePrefix = "";
    return Optional.of(
        new Frame(
            MultiplexedStreamReader.STDOUT,
            ByteString.copyFrom(message.toString(), ISO_8859_1),
            false));
  }

  /** Adds a frame to its stream's current line. Returns whether the line is complete. */
  private boolean append(Frame frame) throws IOException {
    ByteString bytes = frame.bytes();
    if (frame.stream() != MultiplexedStreamReader.STDOUT
        && frame.stream() != MultiplexedStreamReader.STDERR)
      throw refused(bytes.toStringUtf8().strip());
    int space = -1;
    if (!frame.continuation()) {
      space = 0;
      while (space < bytes.size() && bytes.byteAt(space) != ' ') space++;
      if (space == bytes.size()) return false; // The stream was cut within this frame.
      messageTime = ContainerInspectParser.parseTime(bytes.substring(0, space).toStringUtf8());
    }
    Line line =
        unfinished.computeIfAbsent(
            frame.stream(), key -> new Line(messageTime, new ByteArrayOutputStream()));
    bytes.substring(space + 1).writeTo(line.text());
    return bytes.byteAt(bytes.size() - 1) == '\n' || line.text().size() >= MAX_LINE_BYTES;
  }

  private LogLine finish(int stream) {
    Line line = requireNonNull(unfinished.remove(stream));
    String text = line.text().toString(UTF_8);
    int lineEnd = text.endsWith("\r\n") ? 2 : text.endsWith("\n") ? 1 : 0;
    return LogLine.newBuilder()
        .setSource(
            stream == MultiplexedStreamReader.STDERR
                ? LogSource.LOG_SOURCE_STDERR
                : LogSource.LOG_SOURCE_STDOUT)
        .setTime(ProtoTimes.timestamp(line.time()))
        .setText(text.substring(0, text.length() - lineEnd))
        .build();
  }
}
