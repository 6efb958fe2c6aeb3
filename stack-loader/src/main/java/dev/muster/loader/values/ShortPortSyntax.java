package dev.muster.loader.values;

import com.google.common.net.InetAddresses;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One port parsed from the short syntax of "ports", such as "8080:80/tcp".
 *
 * @param published a port, a range from which any port may be chosen, or empty
 * @param protocol in lower case, or empty
 */
public record ShortPortSyntax(String address, String published, int target, String protocol) {
  private static final int MAX_PORT = 65_535;
  private static final Pattern RANGE = Pattern.compile("(\\d{1,5})(?:-(\\d{1,5}))?");

  public record Range(int first, int last) {
    public static Range of(YamlCursor at, String text) {
      Matcher ends = RANGE.matcher(text);
      if (ends.matches()) {
        int first = Integer.parseInt(ends.group(1));
        int last = ends.group(2) == null ? first : Integer.parseInt(ends.group(2));
        if (first >= 1 && first <= last && last <= MAX_PORT) return new Range(first, last);
      }
      throw at.invalid(
          "'" + text + "' is not a port from 1 to " + MAX_PORT + " or a range of them");
    }

    public int size() {
      return last - first + 1;
    }

    @Override
    public String toString() {
      return first == last ? Integer.toString(first) : first + "-" + last;
    }
  }

  /**
   * Parses [[ADDRESS:]PUBLISHED:]TARGET[/PROTOCOL] into one result per target port. It reads from
   * the right, because an IPv6 address contains colons.
   */
  public static List<ShortPortSyntax> parse(YamlCursor entry) {
    String[] parts = entry.text().split("/", 2);
    String protocol = parts.length == 2 ? parts[1].toLowerCase(Locale.ROOT) : "";
    String numbers = parts[0];
    int last = numbers.lastIndexOf(':');
    int before = numbers.lastIndexOf(':', last - 1);
    String address = before > 0 ? address(entry, numbers.substring(0, before)) : "";
    Range targets = Range.of(entry, numbers.substring(last + 1));
    String written = last < 0 ? "" : numbers.substring(before + 1, last);
    IntFunction<String> published = i -> written;
    if (!written.isEmpty() && !written.equals("0")) {
      Range range = Range.of(entry, written);
      if (targets.size() > 1 && targets.size() != range.size()) {
        throw entry.invalid("the two ranges of '" + entry.text() + "' differ in length");
      }
      published = i -> targets.size() == 1 ? range.toString() : Integer.toString(range.first + i);
    }
    List<ShortPortSyntax> ports = new ArrayList<>();
    for (int i = 0; i < targets.size(); i++) {
      ports.add(new ShortPortSyntax(address, published.apply(i), targets.first + i, protocol));
    }
    return ports;
  }

  /** Validates an IP address, and returns its shortest form, without brackets. */
  public static String address(YamlCursor at, String text) {
    if (text.isEmpty()) return text;
    boolean bracketed = text.startsWith("[") && text.endsWith("]");
    String bare = bracketed ? text.substring(1, text.length() - 1) : text;
    // Reject an IPv6 zone: it would be resolved against this machine's interfaces, not the nodes'.
    if (bare.contains("%") || !InetAddresses.isInetAddress(bare)) {
      throw at.invalid("'" + text + "' is not an IP address");
    }
    return InetAddresses.toAddrString(InetAddresses.forString(bare));
  }
}
