package dev.muster.agent.network.plan;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/**
 * Builds the nftables table that moves keep-alive HTTP clients off draining tasks, for traffic that
 * the kernel carries rather than the proxy.
 *
 * <p>The kernel cannot hand a connection to another task, and closing it could lose a request in
 * flight. So the rules rewrite the task's next response to say that the connection ends, and the
 * client opens a new one to another task. A rule can only overwrite bytes at a fixed offset, so
 * there is one for each offset at which a header may begin. Only the first packet of a message to
 * or from a draining task passes through those rules.
 */
public final class KeepAliveRules {
  private static final String CLOSE = "Connection: close";
  private static final int DATE_LINE_LENGTH = "Date: Thu, 01 Jan 1970 00:00:00 GMT".length();
  private static final int MIN_HEADER_OFFSET = "HTTP/1.1 200\r\n".length();
  // Most kernels keep a rule's offset in one byte.
  private static final int MAX_HEADER_OFFSET = 255 - DATE_LINE_LENGTH;
  private static final int REGISTER_BYTES = 16;
  private static final List<String> METHODS =
      List.of("GET ", "HEAD", "POST", "PUT ", "PATC", "DELE", "OPTI");
  // Bits of the connection's mark. They track whether a request or a response comes next, so that a
  // body which happens to look like HTTP is left alone.
  private static final int REQUEST_SEEN = 0x200000;
  private static final int RESPONSE_SEEN = 0x400000;

  private final StringJoiner text = new StringJoiner("\n", "", "\n");

  private KeepAliveRules() {}

  /** One nft transaction that replaces the table, or deletes it if no task is draining. */
  public static String of(String table, Set<String> draining) {
    var rules = new KeepAliveRules();
    // Adding a table first makes its deletion safe.
    rules.text.add("table ip " + table).add("delete table ip " + table);
    if (!draining.isEmpty()) {
      rules.text.add("table ip " + table + " {");
      rules.addHeaderChains();
      rules.addHooks(draining.stream().sorted().collect(joining(", ", "{ ", " }")));
      rules.text.add("}");
    }
    return rules.text.toString();
  }

  /** Each chain rewrites one header and accepts the packet, or returns if the header is absent. */
  private void addHeaderChains() {
    headerChain(
        "connection",
        offset ->
            matchAnyCase(offset - 1, "\nconnection: ")
                + matchAnyCase(offset + "connection: ".length(), "keep-alive\r")
                + overwrite(offset + "connection: ".length(), ' ', "close     ", '\r'));
    headerChain(
        "dated",
        offset ->
            matchAnyCase(offset - 1, "\ndate: ")
                + match(offset + DATE_LINE_LENGTH - " GMT".length(), " GMT\r")
                + overwrite(
                    offset, '\n', CLOSE + " ".repeat(DATE_LINE_LENGTH - CLOSE.length()), '\r'));
    // HTTP/1.0 ends the connection by default, but cannot carry a chunked body.
    headerChain(
        "sized",
        offset ->
            matchAnyCase(offset - 1, "\ncontent-length:")
                + overwrite("HTTP/1.".length(), '.', "0", ' '));
  }

  private void addHooks(String draining) {
    String redirected =
        " meta l4proto tcp ct mark & " + DesiredKernelNetwork.MARK + " != 0 @ih,0,8 >= 0 ";
    chain(
        "request",
        "@ih,0,32 != " + anyOf(METHODS.stream()) + " " + mark(0, RESPONSE_SEEN) + " accept",
        "ct mark & " + RESPONSE_SEEN + " == 0 " + mark(REQUEST_SEEN, 0) + " accept",
        // The last response had no header within reach, so the server is asked to close instead.
        mark(REQUEST_SEEN, RESPONSE_SEEN) + " goto connection");
    chain(
        "response",
        "ct mark & " + REQUEST_SEEN + " == 0 accept",
        // The final response is still to come after an interim one.
        "@ih,72,24 " + anyOf(Stream.of("100", "102", "103")) + " accept",
        mark(0, REQUEST_SEEN),
        "@ih,0,64 != " + anyOf(Stream.of("HTTP/1.0", "HTTP/1.1")) + " accept",
        // An upgrade, or a login that is tied to the connection, needs the connection to stay open.
        match("HTTP/1.1 ".length(), "1") + "accept",
        "@ih,72,24 " + anyOf(Stream.of("401", "407")) + " accept",
        mark(RESPONSE_SEEN, 0),
        "jump connection",
        "jump dated",
        "jump sized");
    chain(
        "leaving",
        "type filter hook postrouting priority 90;",
        "ip daddr " + draining + " ct direction original" + redirected + "goto request");
    chain(
        "arriving",
        "type filter hook prerouting priority -140;",
        "ip saddr " + draining + " ct direction reply" + redirected + "goto response");
  }

  private void headerChain(String name, IntFunction<String> changeAt) {
    text.add("chain " + name + " {");
    for (int offset = MIN_HEADER_OFFSET; offset <= MAX_HEADER_OFFSET; offset++)
      text.add(match(offset - 1, "\n\r\n") + "return").add(changeAt.apply(offset) + "accept");
    text.add("}");
  }

  private void chain(String name, String... rules) {
    text.add("chain " + name + " {").add(String.join("\n", rules)).add("}");
  }

  private static String mark(int set, int clear) {
    return "ct mark set ct mark & " + Integer.toUnsignedString(~(set | clear)) + " | " + set;
  }

  private static String match(int offset, String bytes) {
    return payload(offset, bytes) + " == " + hex(bytes) + " ";
  }

  private static String matchAnyCase(int offset, String lowerCase) {
    // Upper and lower case differ only in the bit that is set in a space.
    String caseBits = lowerCase.replaceAll("[^a-z]", "\0").replaceAll("[a-z]", " ");
    return payload(offset, lowerCase) + " | " + hex(caseBits) + " == " + hex(lowerCase) + " ";
  }

  /**
   * The kernel updates the checksum only for whole 16-bit words, so the write is padded to whole
   * words with the known bytes on either side.
   */
  private static String overwrite(int offset, char before, String bytes, char after) {
    int start = offset - offset % 2;
    String aligned = start == offset ? bytes : before + bytes;
    if (aligned.length() % 2 != 0) aligned += after;
    var statements = new StringBuilder();
    for (int done = 0; done < aligned.length(); done += REGISTER_BYTES) {
      String part = aligned.substring(done, Math.min(aligned.length(), done + REGISTER_BYTES));
      statements.append(payload(start + done, part)).append(" set ").append(hex(part)).append(' ');
    }
    return statements.toString();
  }

  private static String payload(int offset, String bytes) {
    return "@ih," + offset * Byte.SIZE + "," + bytes.length() * Byte.SIZE;
  }

  private static String anyOf(Stream<String> choices) {
    return choices.map(KeepAliveRules::hex).collect(joining(", ", "{ ", " }"));
  }

  private static String hex(String bytes) {
    return "0x" + HexFormat.of().formatHex(bytes.getBytes(US_ASCII));
  }
}
