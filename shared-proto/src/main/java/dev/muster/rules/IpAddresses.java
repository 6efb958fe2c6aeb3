package dev.muster.rules;

import com.google.common.base.CharMatcher;
import com.google.common.net.InetAddresses;
import java.net.InetAddress;
import java.util.Optional;

/** Parses IP addresses, without any DNS lookup. */
public final class IpAddresses {
  private IpAddresses() {}

  /** Empty unless the text is an IPv4 or IPv6 address, without brackets or a zone. */
  public static Optional<InetAddress> parse(String text) {
    // Guava also takes a zone and the digits of other scripts, which no engine does.
    if (text.contains("%")
        || !CharMatcher.ascii().matchesAllOf(text)
        || !InetAddresses.isInetAddress(text)) return Optional.empty();
    return Optional.of(InetAddresses.forString(text));
  }
}
