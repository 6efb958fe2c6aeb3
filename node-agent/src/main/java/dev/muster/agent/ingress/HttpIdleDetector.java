package dev.muster.agent.ingress;

import io.netty.buffer.ByteBuf;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads a connection's bytes, without changing them, to tell when it is idle between two HTTP/1
 * exchanges. {@link TcpRelay} can then move the connection to another task.
 *
 * <p>It follows only alternating requests and responses. After anything else (another protocol,
 * TLS, an upgrade, pipelining, an ambiguous length, a login that is tied to the connection) it
 * never reports the connection idle.
 */
final class HttpIdleDetector {
  private static final int MAX_LINE_LENGTH = 16 * 1024;
  private static final Pattern REQUEST = Pattern.compile("(?!CONNECT )[A-Z]+ \\S+ HTTP/1\\.[01]");
  private static final Pattern STATUS = Pattern.compile("HTTP/1\\.[01] [2-5]\\d\\d(?: .*)?");
  private static final Pattern LENGTH = Pattern.compile("\\d{1,18}");
  private static final Pattern CHUNK = Pattern.compile("([0-9a-fA-F]{1,15})(?:;.*)?");

  private enum ParserState {
    START,
    HEADERS,
    BODY,
    CHUNK_SIZE,
    CHUNK,
    CHUNK_END,
    TRAILERS,
    UNKNOWN
  }

  private final StringBuilder line = new StringBuilder();
  private ParserState state = ParserState.START;
  private boolean clientsTurn = true;
  private boolean exchanged;
  private boolean headRequest;
  private boolean bodiless;
  private boolean persistent;
  private boolean chunked;

  /** The bytes left of a body or a chunk. Negative until a header gives a length. */
  private long remaining;

  void fromClient(ByteBuf bytes) {
    scan(bytes, true);
  }

  void fromServer(ByteBuf bytes) {
    scan(bytes, false);
  }

  /** Whether every request has had its whole response, and both sides keep the connection alive. */
  boolean isIdle() {
    return exchanged && clientsTurn && state == ParserState.START && line.isEmpty();
  }

  private void scan(ByteBuf bytes, boolean fromClient) {
    int at = bytes.readerIndex();
    while (at < bytes.writerIndex() && state != ParserState.UNKNOWN) {
      if (fromClient != clientsTurn) {
        state = ParserState.UNKNOWN;
      } else if (state == ParserState.BODY || state == ParserState.CHUNK) {
        int passed = (int) Math.min(remaining, bytes.writerIndex() - at);
        at += passed;
        remaining -= passed;
        if (remaining == 0)
          state = state == ParserState.BODY ? endMessage() : ParserState.CHUNK_END;
      } else {
        consume((char) bytes.getUnsignedByte(at++));
      }
    }
  }

  private void consume(char next) {
    if (next == '\n') {
      state = afterLine(line.toString());
      line.setLength(0);
    } else if (line.length() == MAX_LINE_LENGTH || (next < ' ' && next != '\r' && next != '\t')) {
      state = ParserState.UNKNOWN;
    } else if (next != '\r') {
      line.append(next);
    }
  }

  private ParserState afterLine(String text) {
    return switch (state) {
      case START -> afterStart(text);
      case HEADERS -> text.isEmpty() ? afterHeaders() : afterHeader(text);
      case CHUNK_SIZE -> afterChunkSize(text);
      case CHUNK_END -> text.isEmpty() ? ParserState.CHUNK_SIZE : ParserState.UNKNOWN;
      case TRAILERS -> text.isEmpty() ? endMessage() : ParserState.TRAILERS;
      case BODY, CHUNK, UNKNOWN -> ParserState.UNKNOWN;
    };
  }

  private ParserState afterStart(String text) {
    if (!(clientsTurn ? REQUEST : STATUS).matcher(text).matches()) return ParserState.UNKNOWN;
    if (clientsTurn) headRequest = text.startsWith("HEAD ");
    int code = "HTTP/1.1 ".length();
    bodiless =
        !clientsTurn
            && (headRequest || text.startsWith("204", code) || text.startsWith("304", code));
    persistent = clientsTurn ? text.endsWith("HTTP/1.1") : text.startsWith("HTTP/1.1");
    chunked = false;
    remaining = -1;
    return ParserState.HEADERS;
  }

  private ParserState afterHeader(String text) {
    int colon = text.indexOf(':');
    if (colon <= 0 || text.charAt(0) <= ' ' || text.charAt(colon - 1) <= ' ')
      return ParserState.UNKNOWN;
    String value = text.substring(colon + 1).strip().toLowerCase(Locale.ROOT);
    switch (text.substring(0, colon).toLowerCase(Locale.ROOT)) {
      case "content-length" -> {
        if (remaining >= 0 || !LENGTH.matcher(value).matches()) return ParserState.UNKNOWN;
        remaining = Long.parseLong(value);
      }
      case "transfer-encoding" -> {
        if (chunked || !value.equals("chunked")) return ParserState.UNKNOWN;
        chunked = true;
      }
      case "connection" -> {
        if (value.contains("close")) return ParserState.UNKNOWN;
        persistent |= value.contains("keep-alive");
      }
      case "authorization", "proxy-authorization" -> {
        if (value.startsWith("ntlm") || value.startsWith("negotiate")) return ParserState.UNKNOWN;
      }
      default -> {}
    }
    return ParserState.HEADERS;
  }

  private ParserState afterHeaders() {
    if (!persistent || (chunked && remaining >= 0)) return ParserState.UNKNOWN;
    if (bodiless) return endMessage();
    if (chunked) return ParserState.CHUNK_SIZE;
    if (remaining > 0) return ParserState.BODY;
    // A response without a length lasts as long as the connection.
    return remaining == 0 || clientsTurn ? endMessage() : ParserState.UNKNOWN;
  }

  private ParserState afterChunkSize(String text) {
    Matcher size = CHUNK.matcher(text);
    if (!size.matches()) return ParserState.UNKNOWN;
    remaining = Long.parseLong(size.group(1), 16);
    return remaining == 0 ? ParserState.TRAILERS : ParserState.CHUNK;
  }

  private ParserState endMessage() {
    exchanged |= !clientsTurn;
    clientsTurn = !clientsTurn;
    return ParserState.START;
  }
}
