package dev.muster.cli.logging;

import static dev.muster.cli.format.TerminalEscaper.escapeSingleLine;
import static java.util.Objects.requireNonNullElse;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.LayoutBase;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonObject;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.slf4j.event.KeyValuePair;

/** Writes each log event as one line, even if its message, fields or stack trace have several. */
public final class LogLineLayout extends LayoutBase<ILoggingEvent> {
  static final String FORMAT_PROPERTY = "muster.log-format";

  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSX").withZone(ZoneOffset.UTC);
  private static final Pattern UNQUOTED_VALUE = Pattern.compile("[\\w.:/@-]+");

  @Override
  public String doLayout(ILoggingEvent event) {
    boolean json =
        LoggingSetup.Format.JSON.name().equals(getContext().getProperty(FORMAT_PROPERTY));
    return escapeSingleLine(json ? json(event) : text(event)) + "\n";
  }

  private static String json(ILoggingEvent event) {
    var line =
        new JsonObject()
            .put("time", TIME.format(event.getInstant()))
            .put("level", event.getLevel().toString().toLowerCase(Locale.ROOT))
            .put("source", source(event))
            .put("message", event.getFormattedMessage());
    fields(event).forEach(line::put);
    return line.encode();
  }

  private static String text(ILoggingEvent event) {
    String time = TIME.format(event.getInstant());
    var line = new StringBuilder("%s %-5s %s: ".formatted(time, event.getLevel(), source(event)));
    line.append(event.getFormattedMessage());
    fields(event)
        .forEach((key, value) -> line.append(' ').append(key).append('=').append(quote(value)));
    return line.toString();
  }

  private static String quote(String value) {
    return UNQUOTED_VALUE.matcher(value).matches() ? value : Json.encode(value);
  }

  private static Map<String, String> fields(ILoggingEvent event) {
    Map<String, String> fields = new LinkedHashMap<>();
    for (KeyValuePair pair :
        requireNonNullElse(event.getKeyValuePairs(), List.<KeyValuePair>of())) {
      String value = String.valueOf(pair.value);
      if (!value.isEmpty()) fields.put(pair.key, value);
    }
    if (event.getThrowableProxy() != null)
      fields.put("exception", ThrowableProxyUtil.asString(event.getThrowableProxy()).strip());
    return fields;
  }

  private static String source(ILoggingEvent event) {
    String logger = event.getLoggerName();
    return logger.substring(logger.lastIndexOf('.') + 1);
  }
}
