package dev.muster.trust;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.muster.protocol.v1.Token;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;

/**
 * Encodes and decodes join tokens. A token is one word that is safe to paste into a terminal, with
 * a checksum that detects a bad paste.
 */
public final class JoinTokens {
  private static final String PREFIX = "MUSTER1-";
  private static final Pattern SYNTAX = Pattern.compile(PREFIX + "([A-Za-z0-9_-]+)-([0-9a-f]{8})");

  private JoinTokens() {}

  public static String encode(Token token) {
    String body = Base64.getUrlEncoder().withoutPadding().encodeToString(token.toByteArray());
    return PREFIX + body + "-" + checksum(body);
  }

  /** For a bad token, throws an {@link IllegalArgumentException} that does not quote it. */
  public static Token decode(String text) {
    Matcher parts = SYNTAX.matcher(text.strip());
    if (!text.strip().startsWith(PREFIX))
      throw new IllegalArgumentException(
          "this is not a token, which begins with " + PREFIX + " and comes from `muster token`");
    try {
      if (parts.matches() && checksum(parts.group(1)).equals(parts.group(2)))
        return Token.parseFrom(Base64.getUrlDecoder().decode(parts.group(1)));
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalArgumentException("the token is damaged", e);
    }
    throw new IllegalArgumentException("the token is cut short or mistyped; copy it again");
  }

  private static String checksum(String body) {
    var sum = new CRC32C();
    sum.update(body.getBytes(StandardCharsets.US_ASCII));
    return HexFormat.of().toHexDigits((int) sum.getValue());
  }
}
