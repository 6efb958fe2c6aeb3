package dev.muster.console.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Trades a one-time link for a session. A session has two secrets, and a request needs both. The
 * cookie is out of every script's reach. The key lies in the page's storage, which no other port
 * can read. A browser sends cookies to any port of a host, where another local user may listen, so
 * the key is also the cookie's path: only a page that knows the key can have the cookie sent.
 */
public final class SessionStore {
  public static final Duration LINK_LIFETIME = Duration.ofMinutes(15);

  private static final int SECRET_BYTES = 32;
  private static final SecureRandom RANDOM = new SecureRandom();

  /** What one browser shows with each request. */
  public record Session(String cookie, String key) {}

  private record Link(String token, Instant expiry, Runnable onUse) {}

  private final List<Session> sessions = new ArrayList<>();
  private final InstantSource clock;
  private @Nullable Link link;

  public SessionStore(InstantSource clock) {
    this.clock = clock;
  }

  /** Makes the token of a new link. An earlier link that was not used no longer works. */
  public synchronized String newLink(Runnable onUse) {
    link = new Link(newSecret(), clock.instant().plus(LINK_LIFETIME), onUse);
    return link.token();
  }

  public synchronized Optional<Session> redeem(String token) {
    Link offered = link;
    if (offered == null
        || clock.instant().isAfter(offered.expiry())
        || !isSame(offered.token(), token)) return Optional.empty();
    link = null;
    offered.onUse().run();
    var session = new Session(newSecret(), newSecret());
    sessions.add(session);
    return Optional.of(session);
  }

  public synchronized boolean accepts(String cookie, String key) {
    return sessions.stream()
        .anyMatch(session -> isSame(session.cookie(), cookie) && isSame(session.key(), key));
  }

  private static boolean isSame(String secret, String shown) {
    return MessageDigest.isEqual(secret.getBytes(UTF_8), shown.getBytes(UTF_8));
  }

  private static String newSecret() {
    var bytes = new byte[SECRET_BYTES];
    RANDOM.nextBytes(bytes);
    return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
  }
}
