package dev.muster.console.access;

import static java.util.Objects.requireNonNullElse;

import io.vertx.core.http.Cookie;
import io.vertx.core.http.CookieSameSite;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import java.util.List;

/** The checks that every request passes before a handler sees it, WebSockets included. */
public final class RequestGuard {
  /** The one address that the console listens on. */
  public static final String LOOPBACK = "127.0.0.1";

  /** Carries the session's key. A WebSocket cannot set headers, and has it in its query. */
  public static final String KEY = "muster-key";

  /** The hash is that of the one script in frame.html. */
  private static final String POLICY =
      "default-src 'none'; script-src 'self' 'sha256-uaZrpHsOAFArNydAWRZrKlbuw9zBiv9Kqdt4Cm50ydc='; style-src 'self'; img-src 'self'; connect-src 'self' ws://%s; form-action 'none'; base-uri 'none'; frame-ancestors 'none'";

  private final SessionStore sessions;

  public RequestGuard(SessionStore sessions) {
    this.sessions = sessions;
  }

  /**
   * Refuses a name other than the console's own, by which a site could rebind itself to loopback,
   * and a request that another site has made the browser send.
   */
  public void checkSource(RoutingContext context) {
    HttpServerRequest request = context.request();
    String host = LOOPBACK + ":" + request.localAddress().port();
    context
        .response()
        .putHeader("Content-Security-Policy", POLICY.formatted(host))
        .putHeader("Cross-Origin-Opener-Policy", "same-origin")
        .putHeader("Cross-Origin-Resource-Policy", "same-origin")
        .putHeader("Referrer-Policy", "same-origin")
        .putHeader("X-Content-Type-Options", "nosniff")
        .putHeader(HttpHeaders.CACHE_CONTROL, "no-store");
    String origin = request.getHeader(HttpHeaders.ORIGIN);
    boolean needsOrigin = !request.method().equals(HttpMethod.GET) || isWebSocket(request);
    if (!request.headers().getAll(HttpHeaders.HOST).equals(List.of(host)))
      refuse(context, 421, "The console answers only at http://" + host + "/.");
    else if (origin == null ? needsOrigin : !origin.equals("http://" + host))
      refuse(context, 403, "The console takes requests only from its own pages.");
    else context.next();
  }

  public void requireSession(RoutingContext context) {
    HttpServerRequest request = context.request();
    Cookie cookie = request.getCookie(cookieName(request));
    String key = isWebSocket(request) ? request.getParam(KEY) : request.getHeader(KEY);
    if (cookie != null && key != null && sessions.accepts(cookie.getValue(), key)) context.next();
    else refuse(context, 401, "This browser is not signed in.");
  }

  /** Trades a link's token, which comes in place of a key, for the cookie and the key. */
  public void signIn(RoutingContext context) {
    HttpServerRequest request = context.request();
    SessionStore.Session session =
        sessions.redeem(requireNonNullElse(request.getHeader(KEY), "")).orElse(null);
    if (session == null) {
      refuse(context, 401, "This link has been used, has expired or was replaced.");
      return;
    }
    Cookie cookie =
        Cookie.cookie(cookieName(request), session.cookie())
            .setPath("/")
            .setHttpOnly(true)
            .setSameSite(CookieSameSite.STRICT);
    context
        .response()
        .addCookie(cookie)
        .putHeader(HttpHeaders.CONTENT_TYPE, "text/plain")
        .end(session.key());
  }

  public static void refuse(RoutingContext context, int status, String message) {
    context
        .response()
        .setStatusCode(status)
        .putHeader(HttpHeaders.CONTENT_TYPE, "text/plain; charset=utf-8")
        .end(message);
  }

  private static boolean isWebSocket(HttpServerRequest request) {
    return request.headers().contains(HttpHeaders.UPGRADE);
  }

  /** Two consoles, as for two clusters, would otherwise overwrite each other's cookie. */
  private static String cookieName(HttpServerRequest request) {
    return "muster-console-" + request.localAddress().port();
  }
}
