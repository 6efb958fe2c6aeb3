package dev.muster.console;

import dev.muster.console.access.RequestGuard;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The files that the browser loads. They hold nothing of the cluster, so they need no session. */
final class StaticAssets {
  private static final String OWN = "dev/muster/console/assets/";
  private static final String XTERM = "META-INF/resources/webjars/xterm/4.9.0/";
  private static final Map<String, String> FROM_WEBJARS =
      Map.of("xterm.js", XTERM + "lib/xterm.js", "xterm.css", XTERM + "css/xterm.css");
  private static final Pattern NAME = Pattern.compile("[a-z-]+\\.([a-z]+)");
  private static final Map<String, String> TYPES =
      Map.of(
          "html", "text/html", "css", "text/css", "js", "text/javascript", "svg", "image/svg+xml");

  private StaticAssets() {}

  static void serve(RoutingContext context, String name) {
    Matcher parts = NAME.matcher(name);
    String type = parts.matches() ? TYPES.get(parts.group(1)) : null;
    String path = FROM_WEBJARS.getOrDefault(name, OWN + name);
    try (InputStream file =
        type == null ? null : StaticAssets.class.getClassLoader().getResourceAsStream(path)) {
      if (file == null) RequestGuard.refuse(context, 404, "There is no such file.");
      else
        context
            .response()
            .putHeader(HttpHeaders.CONTENT_TYPE, type + "; charset=utf-8")
            .end(Buffer.buffer(file.readAllBytes()));
    } catch (IOException e) {
      context.fail(e);
    }
  }
}
