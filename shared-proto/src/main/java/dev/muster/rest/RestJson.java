package dev.muster.rest;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.muster.api.v1.ApiError;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Prints and parses REST's JSON: protobuf's mapping, on one line, with default values. */
public final class RestJson {
  private static final String ERROR_START = "{\"error\":";
  private static final JsonFormat.Printer INDENTED =
      JsonFormat.printer().alwaysPrintFieldsWithNoPresence();
  private static final JsonFormat.Printer ONE_LINE = INDENTED.omittingInsignificantWhitespace();
  // Protobuf escapes < > & = and ' for HTML, which makes messages hard to read. An escaped
  // backslash is matched too, so that the text after it is not mistaken for an escape.
  private static final Pattern NEEDLESS_ESCAPE = Pattern.compile("\\\\\\\\|\\\\u00(2[67]|3[cde])");

  private RestJson() {}

  public static String print(Message message) {
    return print(message, ONE_LINE);
  }

  /** Like {@link #print}, but indented for people to read. */
  public static String printIndented(Message message) {
    return print(message, INDENTED);
  }

  private static String print(Message message, JsonFormat.Printer printer) {
    try {
      return NEEDLESS_ESCAPE
          .matcher(printer.print(message))
          .replaceAll(
              escape ->
                  escape.group(1) == null
                      ? Matcher.quoteReplacement(escape.group())
                      : Character.toString(Integer.parseInt(escape.group(1), 16)));
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalArgumentException("cannot write a message as JSON: " + e.getMessage(), e);
    }
  }

  /** Parses a response. Fields that a newer gateway has added are ignored. */
  @SuppressWarnings("unchecked") // A message's builder builds its own type.
  public static <M extends Message> M read(String json, M type)
      throws InvalidProtocolBufferException {
    Message.Builder builder = type.newBuilderForType();
    JsonFormat.parser().ignoringUnknownFields().merge(json, builder);
    return (M) builder.build();
  }

  /** The last line of a streaming response that fails after it has begun. */
  public static String errorLine(ApiError error) {
    return ERROR_START + print(error) + "}";
  }

  /** Parses a line of a stream if it is an {@link #errorLine}. */
  public static Optional<ApiError> parseErrorLine(String line)
      throws InvalidProtocolBufferException {
    if (!line.startsWith(ERROR_START) || !line.endsWith("}")) return Optional.empty();
    String json = line.substring(ERROR_START.length(), line.length() - 1);
    return Optional.of(read(json, ApiError.getDefaultInstance()));
  }
}
