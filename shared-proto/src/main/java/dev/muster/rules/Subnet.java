package dev.muster.rules;

import com.google.common.primitives.Ints;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** An IPv4 range in CIDR form. Addresses are unsigned 32-bit numbers, held in a long. */
public record Subnet(long first, int prefix) {
  private static final int BITS = 32;
  private static final int MIN_PREFIX = 8;
  private static final int MAX_PREFIX = 29;
  private static final List<Subnet> RESERVED =
      Stream.of("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3")
          .map(Subnet::ofRange)
          .toList();

  /**
   * Parses a subnet that a network may use. Throws an {@link IllegalArgumentException} that says
   * what is wrong.
   */
  public static Subnet parse(String text) {
    Subnet subnet = ofRange(text);
    if (subnet.prefix < MIN_PREFIX || subnet.prefix > MAX_PREFIX)
      throw new IllegalArgumentException(
          "subnet " + text + " needs a prefix from /" + MIN_PREFIX + " to /" + MAX_PREFIX);
    if (!subnet.toString().equals(text))
      throw new IllegalArgumentException(text + " is not the start of a subnet; " + subnet + " is");
    if (RESERVED.stream().anyMatch(subnet::overlaps))
      throw new IllegalArgumentException("subnet " + text + " has reserved addresses");
    return subnet;
  }

  /** Parses any CIDR range or one address, or throws an {@link IllegalArgumentException}. */
  public static Subnet ofRange(String text) {
    String[] parts = text.split("/", 2);
    Optional<Long> address = address(parts[0]);
    if (address.isEmpty() || (parts.length == 2 && !parts[1].matches("[12]?\\d|3[012]")))
      throw new IllegalArgumentException(
          "'" + text + "' is not an IPv4 range such as 10.20.0.0/24");
    int prefix = parts.length == 2 ? Integer.parseInt(parts[1]) : BITS;
    return new Subnet((address.get() >> (BITS - prefix)) << (BITS - prefix), prefix);
  }

  /** Parses an IPv4 address. Empty for any other text. */
  public static Optional<Long> address(String text) {
    if (text.contains(":")) return Optional.empty();
    return IpAddresses.parse(text)
        .map(address -> Integer.toUnsignedLong(Ints.fromByteArray(address.getAddress())));
  }

  public static String text(long address) {
    return (address >> 24)
        + "."
        + ((address >> 16) & 0xff)
        + "."
        + ((address >> 8) & 0xff)
        + "."
        + (address & 0xff);
  }

  public long size() {
    return 1L << (BITS - prefix);
  }

  /** The number of usable host addresses. */
  public long hostCount() {
    return size() - 2;
  }

  public boolean contains(long address) {
    return address >= first && address < first + size();
  }

  /** Whether a host may have the address: in the range, and neither its first nor its last. */
  public boolean isHostAddress(long address) {
    return address > first && address < first + size() - 1;
  }

  public boolean overlaps(Subnet other) {
    return contains(other.first) || other.contains(first);
  }

  @Override
  public String toString() {
    return text(first) + "/" + prefix;
  }
}
