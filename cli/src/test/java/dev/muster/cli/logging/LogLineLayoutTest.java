package dev.muster.cli.logging;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.LoggingEvent;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.slf4j.event.KeyValuePair;

class LogLineLayoutTest {
  private static final String HOSTILE = "first\r\n2030-01-01 ERROR forged\u001b[2J\u2028\"";

  @Test
  void textHasTheFieldsThatAreSetAfterTheMessage() {
    assertThat(line(LoggingSetup.Format.TEXT, "task running", null))
        .isEqualTo(
            "1970-01-01T00:00:00.000Z WARN  Cluster: task running service=shop_web actor=\"a b\"\n");
  }

  @Test
  void neitherAMessageNorAStackTraceMakesASecondLine() {
    for (LoggingSetup.Format format : LoggingSetup.Format.values()) {
      assertThat(line(format, HOSTILE, new IllegalStateException(HOSTILE)))
          .matches("[\\x20-\\x7e]+\n")
          .contains("IllegalStateException", "LineLayoutTest.java");
    }
  }

  @Test
  void jsonKeepsTheMessageExact() {
    assertThat(new JsonObject(line(LoggingSetup.Format.JSON, HOSTILE, null)).getMap())
        .containsEntry("message", HOSTILE)
        .containsEntry("level", "warn")
        .containsEntry("service", "shop_web")
        .doesNotContainKey("task");
  }

  private static String line(LoggingSetup.Format format, String message, Throwable cause) {
    var context = new LoggerContext();
    context.putProperty(LogLineLayout.FORMAT_PROPERTY, format.name());
    var event =
        new LoggingEvent(
            "", context.getLogger("dev.muster.Cluster"), Level.WARN, message, cause, null);
    event.setInstant(Instant.EPOCH);
    event.setKeyValuePairs(
        List.of(
            new KeyValuePair("service", "shop_web"),
            new KeyValuePair("task", ""),
            new KeyValuePair("actor", "a b")));
    var layout = new LogLineLayout();
    layout.setContext(context);
    return layout.doLayout(event);
  }
}
