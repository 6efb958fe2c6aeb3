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
  /** The route below which all lies that needs a session. */
  public static final String SESSION_ROUTE = "/-/:key";

  private static final String COOKIE = "muster-console";
  private static final String LINK_HEADER = "muster-link";

  /** The hash is that of the one script in frame.html. */
  private static final String POLICY =
      "default-src 'none'; script-src 'self' 'sha256-uaZrpHsOAFArNydAWRZrKlbuw9zBiv9Kqdt4Cm50ydc='; style-src 'self'; img-src 'self'; connect-src 'self'%s; worker-src 'none'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'";

  private final SessionStore sessions;
  private final String hostName;

  public RequestGuard(SessionStore sessions, String hostName) {
    this.sessions = sessions;
    this.hostName = hostName;
  }

  /**
   * Refuses a name other than the console's own, by which a site could rebind itself to loopback,
   * and a request that another site has made the browser send.
   */
  public void checkSource(RoutingContext context) {
    HttpServerRequest request = context.request();
    String host = hostName + ":" + request.localAddress().port();
    boolean knowsName = request.headers().getAll(HttpHeaders.HOST).equals(List.of(host));
    context
        .response()
        .putHeader("Content-Security-Policy", POLICY.formatted(knowsName ? " ws://" + host : ""))
        .putHeader("Cross-Origin-Opener-Policy", "same-origin")
        .putHeader("Cross-Origin-Resource-Policy", "same-origin")
        .putHeader("Referrer-Policy", "same-origin")
        .putHeader("X-Content-Type-Options", "nosniff")
        .putHeader(HttpHeaders.CACHE_CONTROL, "no-store");
    String origin = request.getHeader(HttpHeaders.ORIGIN);
    boolean needsOrigin =
        !request.method().equals(HttpMethod.GET) || request.headers().contains(HttpHeaders.UPGRADE);
    if (!knowsName) refuse(context, 421, "Open the link that `muster console` has printed.");
    else if (origin == null ? needsOrigin : !origin.equals("http://" + host))
      refuse(context, 403, "The console takes requests only from its own pages.");
    else context.next();
  }

  public void requireSession(RoutingContext context) {
    Cookie cookie = context.request().getCookie(COOKIE);
    if (cookie != null && sessions.accepts(cookie.getValue(), context.pathParam("key")))
      context.next();
    else refuse(context, 401, "This browser is not signed in.");
  }

  /** Trades a link's token for the cookie and the key. */
  public void signIn(RoutingContext context) {
    String token = requireNonNullElse(context.request().getHeader(LINK_HEADER), "");
    SessionStore.Session session = sessions.redeem(token).orElse(null);
    if (session == null) {
      refuse(context, 401, "This link has been used, has expired or was replaced.");
      return;
    }
    Cookie cookie =
        Cookie.cookie(COOKIE, session.cookie())
            .setPath(SESSION_ROUTE.replace(":key", session.key()))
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
}
