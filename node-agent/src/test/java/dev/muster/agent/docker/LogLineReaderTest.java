package dev.muster.agent.docker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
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

class LogLineReaderTest {
  private static final String TIME = "2030-01-01T00:00:00.000000001Z ";
  private static final byte[] STAMP = TIME.getBytes(UTF_8);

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

  @Test
  void bareLinesAreReadAsStandardOutput() throws IOException {
    String part = "é".repeat(8_192);
    byte[] body =
        (TIME + "a b\r\n" + TIME + part + TIME + part + "\r\n" + TIME + "end").getBytes(UTF_8);

    var frames = new LogLineReader(new ByteArrayInputStream(body));

    for (String text : List.of("a b", part + part, "end"))
      assertThat(frames.next()).map(LogLine::getText).hasValue(text);
    assertThat(frames.next()).isEmpty();
  }

  @Test
  void aFrameThatIsReadInPartsLosesNothing() throws IOException {
    String text = "x ".repeat(MultiplexedStreamReader.MAX_PART_BYTES);
    frame(2, (text + "\n").getBytes(UTF_8));

    List<LogLine> lines = read();
    assertThat(lines.stream().map(LogLine::getText).collect(joining())).isEqualTo(text);
    assertThat(lines).extracting(LogLine::getTime).containsOnly(lines.get(0).getTime());
    assertThat(lines).extracting(LogLine::getSource).containsOnly(LogSource.LOG_SOURCE_STDERR);
  }

  private void frame(int source, byte... text) throws IOException {
    var out = new DataOutputStream(stream);
    out.writeInt(source << 24);
    out.writeInt(STAMP.length + text.length);
    out.write(STAMP);
    out.write(text);
  }

  private List<LogLine> read() throws IOException {
    var frames = new LogLineReader(new ByteArrayInputStream(stream.toByteArray()));
    List<LogLine> all = new ArrayList<>();
    for (var line = frames.next(); line.isPresent(); line = frames.next()) {
      all.add(line.get());
    }
    return all;
  }
}
