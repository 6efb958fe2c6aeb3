package dev.muster.model.alert;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.net.InetAddresses;
import dev.muster.model.ApiException;
import dev.muster.rules.PasswordMask;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Optional;

/**
 * A webhook's URL. Any part of it may be the secret, even the host's name, so neither an error nor
 * {@link #toString} quotes it.
 */
public final class WebhookUrl {
  private static final int MAX_LENGTH = 4_096;
  private static final int MAX_PORT = 65_535;
  private static final int HTTP_PORT = 80;
  private static final int HTTPS_PORT = 443;

  private final URI uri;

  private WebhookUrl(URI uri) {
    this.uri = uri;
  }

  /** Throws an {@link ApiException} if the text is no URL that can be posted to. */
  public static WebhookUrl parse(String text) {
    if (text.length() > MAX_LENGTH) throw invalid("is longer than " + MAX_LENGTH + " characters");
    if (!text.matches("(?is)https?://.*")) throw invalid("must begin with https:// or http://");
    URI uri;
    try {
      uri = new URI(new URI(text).parseServerAuthority().toASCIIString());
    } catch (URISyntaxException e) {
      throw invalid("is malformed at character " + (e.getIndex() + 1));
    }
    if (uri.getHost() == null) throw invalid("has no host");
    if (uri.getPort() == 0 || uri.getPort() > MAX_PORT)
      throw invalid("has a port that is not from 1 to " + MAX_PORT);
    if (uri.getRawFragment() != null) throw invalid("has a '#', after which nothing is sent");
    return new WebhookUrl(uri);
  }

  public boolean usesTls() {
    return Ascii.equalsIgnoreCase(uri.getScheme(), "https");
  }

  /** An IPv6 address is without its brackets. */
  public String host() {
    return CharMatcher.anyOf("[]").trimFrom(uri.getHost());
  }

  public int port() {
    if (uri.getPort() > 0) return uri.getPort();
    return usesTls() ? HTTPS_PORT : HTTP_PORT;
  }

  /** The host, with its port unless that is the scheme's own. */
  public String hostHeader() {
    return uri.getHost() + (port() == (usesTls() ? HTTPS_PORT : HTTP_PORT) ? "" : ":" + port());
  }

  public String pathAndQuery() {
    String path = uri.getRawPath().isEmpty() ? "/" : uri.getRawPath();
    return uri.getRawQuery() == null ? path : path + "?" + uri.getRawQuery();
  }

  /** As in "user:password". */
  public Optional<String> login() {
    return Optional.ofNullable(uri.getUserInfo())
        .map(user -> user.contains(":") ? user : user + ":");
  }

  boolean isLoopback() {
    return InetAddresses.isInetAddress(host())
        ? InetAddresses.forString(host()).isLoopbackAddress()
        : Ascii.equalsIgnoreCase(host(), "localhost");
  }

  @Override
  public String toString() {
    return PasswordMask.HIDDEN;
  }

  private static ApiException invalid(String fault) {
    return ApiException.invalid("the webhook's URL " + fault);
  }
}
