package dev.muster.agent.docker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.rules.ProtoTimes;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class LogFrameReaderTest {
  private static final byte[] STAMP = "2030-01-01T00:00:00.000000001Z ".getBytes(UTF_8);
  private final ByteArrayOutputStream stream = new ByteArrayOutputStream();

  @Test
  void joinsThePiecesOfALineEvenWithinACharacter() throws IOException {
    frame(1, (byte) 'a', (byte) 0xc3);
    frame(2, "other\r\n".getBytes(UTF_8));
    frame(1, (byte) 0xa9, (byte) '\n');

    List<LogLine> lines = read();
    assertThat(lines).extracting(LogLine::getText).containsExactly("other", "aé");
    assertThat(lines)
        .extracting(LogLine::getSource)
        .containsExactly(LogSource.LOG_SOURCE_STDERR, LogSource.LOG_SOURCE_STDOUT);
    assertThat(ProtoTimes.instant(lines.get(0).getTime()).toString()).endsWith(".000000001Z");
  }

  @Test
  void keepsEmptyLinesBadBytesAndAnUnfinishedEnd() throws IOException {
    frame(1, (byte) '\n');
    frame(1, (byte) 0xff);
    assertThat(read()).extracting(LogLine::getText).containsExactly("", "�");
  }

  @Test
  void breaksUpAnEndlessLine() throws IOException {
    for (int piece = 0; piece < 9; piece++) frame(1, "x".repeat(16 << 10).getBytes(UTF_8));
    assertThat(read())
        .extracting(line -> line.getText().length() >> 10)
        .containsExactly(64, 64, 16);
  }

  private void frame(int source, byte... text) throws IOException {
    var out = new DataOutputStream(stream);
    out.writeInt(source << 24);
    out.writeInt(STAMP.length + text.length);
    out.write(STAMP);
    out.write(text);
  }

  private List<LogLine> read() throws IOException {
    var frames = new LogFrameReader(new ByteArrayInputStream(stream.toByteArray()));
    List<LogLine> all = new ArrayList<>();
    for (var line = frames.next(); line.isPresent(); line = frames.next()) {
      all.add(line.get());
    }
    return all;
  }
}
