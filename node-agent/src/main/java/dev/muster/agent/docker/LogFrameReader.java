package dev.muster.agent.docker;

import static java.util.Objects.requireNonNull;

import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.rules.ProtoTimes;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Parses the engine's log stream into lines. Each frame is one timestamped message, and a long line
 * spans several frames.
 */
final class LogFrameReader {
  private static final int MAX_LINE_BYTES = 64 << 10;

  private static final int STDOUT = 1;
  private static final int STDERR = 2;

  private final DataInputStream in;
  private final Map<Integer, Line> unfinished = new TreeMap<>();
  private boolean ended;

  private record Line(Instant time, ByteArrayOutputStream text) {}

  LogFrameReader(InputStream body) {
    this.in = new DataInputStream(new BufferedInputStream(body));
  }

  /** Blocks until a line is complete. Empty at the end of the stream. */
  Optional<LogLine> next() throws IOException {
    for (int stream = ended ? -1 : in.read(); stream >= 0; stream = in.read()) {
      in.skipNBytes(3);
      if (append(stream, in.readNBytes(in.readInt()))) return Optional.of(finish(stream));
    }
    ended = true;
    return unfinished.keySet().stream().findFirst().map(this::finish);
  }

  /** Adds a frame to its stream's current line. Returns whether the line is complete. */
  private boolean append(int stream, byte[] frame) {
    if (stream != STDOUT && stream != STDERR) {
      throw new EngineException(
          EngineError.Kind.REFUSED, new String(frame, StandardCharsets.UTF_8).strip());
    }
    int space = 0;
    while (space < frame.length && frame[space] != ' ') space++;
    if (space == frame.length) return false; // The stream was cut within this frame.
    Instant time =
        ContainerInspectParser.parseTime(new String(frame, 0, space, StandardCharsets.US_ASCII));
    Line line =
        unfinished.computeIfAbsent(stream, key -> new Line(time, new ByteArrayOutputStream()));
    line.text().write(frame, space + 1, frame.length - space - 1);
    return frame[frame.length - 1] == '\n' || line.text().size() >= MAX_LINE_BYTES;
  }

  private LogLine finish(int stream) {
    Line line = requireNonNull(unfinished.remove(stream));
    String text = line.text().toString(StandardCharsets.UTF_8);
    int lineEnd = text.endsWith("\r\n") ? 2 : text.endsWith("\n") ? 1 : 0;
    return LogLine.newBuilder()
        .setSource(stream == STDERR ? LogSource.LOG_SOURCE_STDERR : LogSource.LOG_SOURCE_STDOUT)
        .setTime(ProtoTimes.timestamp(line.time()))
        .setText(text.substring(0, text.length() - lineEnd))
        .build();
  }
}
