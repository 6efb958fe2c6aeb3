package dev.muster.dockerapi.http;

import dev.muster.model.ApiException;
import dev.muster.rules.Durations;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses the times in Docker's query parameters and filters. */
public final class DockerTimestamps {
  private static final Pattern UNIX = Pattern.compile("(\\d{1,11})(?:\\.(\\d{1,9})\\d*)?");

  private DockerTimestamps() {}

  /** Accepts Unix seconds with an optional fraction, an ISO date-time, or a duration before now. */
  public static Instant parse(String name, String text, Instant now) {
    Matcher unix = UNIX.matcher(text);
    if (unix.matches()) {
      String fraction = Objects.requireNonNullElse(unix.group(2), "") + "000000000";
      return Instant.ofEpochSecond(
          Long.parseLong(unix.group(1)), Long.parseLong(fraction.substring(0, 9)));
    }
    try {
      return Durations.parse(text)
          .map(now::minus)
          .orElseGet(() -> OffsetDateTime.parse(text).toInstant());
    } catch (DateTimeParseException malformed) {
      throw ApiException.invalid(name + ": '" + text + "' is not a time in seconds since 1970");
    }
  }
}
