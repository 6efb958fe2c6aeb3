package dev.muster.rest;

import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.Timestamp;
import com.google.protobuf.util.Timestamps;
import dev.muster.rules.Durations;
import dev.muster.rules.ProtoTimes;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;

/** Converts request fields to and from URL path and query parameters. */
public final class RestParameters {
  private static final String DURATION = "google.protobuf.Duration";
  private static final String TIMESTAMP = "google.protobuf.Timestamp";
  // Secrets and whole files stay out of URLs, which end up in logs and histories.
  private static final Set<String> BODY_ONLY =
      Set.of("password", "identity_token", "url", "yaml", "trusted_certificates");

  private RestParameters() {}

  /** Whether the field can be a parameter. A map takes one parameter per key: FIELD.KEY. */
  static boolean supports(FieldDescriptor field) {
    if (BODY_ONLY.contains(field.getName())) return false;
    if (field.isRepeated()) return field.isMapField();
    return switch (field.getType()) {
      case STRING, BOOL, UINT32, UINT64, ENUM -> true;
      case MESSAGE -> Set.of(DURATION, TIMESTAMP).contains(field.getMessageType().getFullName());
      default -> false;
    };
  }

  /** Formats the value, escaped for any part of a URL. */
  static String write(Object value) {
    String text;
    if (value instanceof Timestamp time) text = ProtoTimes.instant(time).toString();
    else if (value instanceof com.google.protobuf.Duration length) {
      text = ProtoTimes.duration(length).toNanos() + "ns";
    } else text = value.toString();
    return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20");
  }

  /**
   * Parses a parameter that has already been unescaped.
   *
   * @throws IllegalArgumentException saying what was expected, as in "true or false"
   */
  public static Object read(FieldDescriptor field, String text) {
    return switch (field.getType()) {
      case BOOL -> parseBoolean(text);
      case UINT32 -> Integer.valueOf((int) parseNumber(text, Integer.MAX_VALUE));
      case UINT64 -> Long.valueOf(parseNumber(text, Long.MAX_VALUE));
      case ENUM -> parseEnum(field, text);
      case MESSAGE ->
          field.getMessageType().getFullName().equals(DURATION) ? duration(text) : time(text);
      default -> text;
    };
  }

  private static Boolean parseBoolean(String text) {
    if (text.equals("true") || text.equals("false")) return Boolean.valueOf(text);
    throw new IllegalArgumentException("true or false");
  }

  private static long parseNumber(String text, long max) {
    if (text.matches("[0-9]{1,18}") && Long.parseLong(text) <= max) return Long.parseLong(text);
    throw new IllegalArgumentException("a whole number from 0 to " + max);
  }

  /** Accepts both RESOLVE_IMAGE_NEVER and "never". */
  private static EnumValueDescriptor parseEnum(FieldDescriptor field, String text) {
    List<EnumValueDescriptor> values = field.getEnumType().getValues();
    int prefix = values.get(0).getName().lastIndexOf('_') + 1;
    var choices = new StringJoiner(", ", "one of ", "");
    for (EnumValueDescriptor value : values) {
      String shortName = value.getName().substring(prefix).toLowerCase(Locale.ROOT);
      if (text.equals(shortName) || text.equals(value.getName())) return value;
      if (value.getNumber() != 0) choices.add(shortName);
    }
    throw new IllegalArgumentException(choices.toString());
  }

  private static Message duration(String text) {
    return Durations.parse(text)
        .map(ProtoTimes::proto)
        .orElseThrow(() -> new IllegalArgumentException("a duration such as 90s or 5m"));
  }

  private static Message time(String text) {
    try {
      return Timestamps.checkValid(ProtoTimes.timestamp(Instant.parse(text)));
    } catch (DateTimeParseException | IllegalArgumentException e) {
      throw new IllegalArgumentException("a time such as 2030-01-31T12:00:00Z", e);
    }
  }
}
