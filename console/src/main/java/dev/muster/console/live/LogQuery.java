package dev.muster.console.live;

import static dev.muster.api.v1.LogSource.LOG_SOURCE_NOTICE;
import static java.util.Objects.requireNonNullElse;

import com.google.common.primitives.Longs;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.console.client.ClusterClient;
import dev.muster.rest.ApiRoute;
import io.vertx.ext.web.RoutingContext;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * The lines that a page or a download asks for.
 *
 * @param target a stack, service or task
 * @param search in lower case; empty for all lines
 * @param after the millisecond of the last line that the page has; zero if it has none
 */
public record LogQuery(String target, String search, long after) {
  private static final Pattern COLOUR_OR_CURSOR = Pattern.compile("\\x1b\\[[0-?]*[ -/]*[@-~]");

  public static LogQuery of(RoutingContext context) {
    return new LogQuery(
        context.request().getParam("target", ""),
        context.request().getParam("q", "").toLowerCase(Locale.ROOT),
        requireNonNullElse(Longs.tryParse(context.request().getParam("after", "0")), 0L));
  }

  /** Passes on the lines that match, without their terminal codes. Muster's notices always do. */
  void read(ClusterClient client, StreamLogsRequest.Builder request, Consumer<LogLine> each) {
    client.stream(
        ApiRoute.STREAM_LOGS,
        request.setTarget(target).build(),
        LogLine.getDefaultInstance(),
        line -> {
          String text = COLOUR_OR_CURSOR.matcher(line.getText()).replaceAll("");
          if (line.getSource() == LOG_SOURCE_NOTICE
              || text.toLowerCase(Locale.ROOT).contains(search))
            each.accept(line.toBuilder().setText(text).build());
        });
  }
}
