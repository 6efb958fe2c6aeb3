package dev.muster.agent.docker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.LogLine;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;

class TtyLogAdapterTest {
  private static final String TIME = "2030-01-31T12:00:00.000000001Z ";

  @Test
  void bareLinesAreReadAsStandardOutput() throws IOException {
    String part = "é".repeat(8_192);
    byte[] body =
        (TIME + "a b\r\n" + TIME + part + TIME + part + "\r\n" + TIME + "end")
            .getBytes(StandardCharsets.UTF_8);

    var frames = new LogFrameReader(TtyLogAdapter.ensureFramed(new ByteArrayInputStream(body)));

    for (String text : List.of("a b", part + part, "end"))
      assertThat(frames.next()).map(LogLine::getText).hasValue(text);
    assertThat(frames.next()).isEmpty();
  }

  @Test
  void framesAreLeftAsTheyAre() throws IOException {
    byte[] body = {2, 0, 0, 0, 0, 0, 0, 1, '1'};

    assertThat(TtyLogAdapter.ensureFramed(new ByteArrayInputStream(body))).hasBinaryContent(body);
  }
}
