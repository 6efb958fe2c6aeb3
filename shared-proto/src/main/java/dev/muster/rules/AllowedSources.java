package dev.muster.rules;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import java.net.InetAddress;
import java.util.List;

/** Parses the lists of IP ranges whose clients may use a published port. */
public final class AllowedSources {
  private AllowedSources() {}

  /**
   * Parses addresses and ranges that are separated by commas, and gives each as a range in its
   * shortest form. Throws an {@link IllegalArgumentException} that says what is wrong.
   */
  public static List<String> parse(String text) {
    return Splitter.on(',')
        .trimResults()
        .splitToStream(text)
        .map(AllowedSources::range)
        .distinct()
        .toList();
  }

  /** Whether these ranges admit every IPv4 or every IPv6 client. No range at all admits both. */
  public static boolean admitEveryone(List<String> ranges) {
    return ranges.isEmpty() || ranges.stream().anyMatch(range -> range.endsWith("/0"));
  }

  private static String range(String text) {
    String[] parts = text.split("/", 2);
    InetAddress address = IpAddresses.parse(parts[0]).orElseThrow(() -> malformed(text));
    int bits = address.getAddress().length * Byte.SIZE;
    if (parts.length == 2 && !parts[1].matches("0|[1-9]\\d{0,2}")) throw malformed(text);
    int prefix = parts.length == 2 ? Integer.parseInt(parts[1]) : bits;
    if (prefix > bits) throw malformed(text);
    int lowestBit = InetAddresses.toBigInteger(address).getLowestSetBit();
    // A slip in the prefix would admit far more than the one address that was written.
    if (lowestBit >= 0 && lowestBit < bits - prefix)
      throw new IllegalArgumentException("'" + text + "' is not the start of a range of that size");
    return InetAddresses.toAddrString(address) + "/" + prefix;
  }

  private static IllegalArgumentException malformed(String text) {
    return new IllegalArgumentException(
        "'" + text + "' is not an IP address, or a range such as 192.0.2.0/24");
  }
}
