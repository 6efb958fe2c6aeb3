package dev.muster.cli.client;

import dev.muster.cli.CommandEnvironment;
import dev.muster.rules.Durations;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.Optional;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Picocli converters for client commands. Each parses an argument or says what was expected. */
public final class ArgumentConverters {
  private static final int MAX_YEAR = 9999;

  private ArgumentConverters() {}

  /** Rejects an empty name: usually a script's unset variable, which must not mean "all". */
  public static final class NonBlank implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      if (text.isBlank()) throw new TypeConversionException("the name is empty");
      return text;
    }
  }

  public static final class Timeout implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      return Durations.parse(text)
          .filter(duration -> duration.toMillis() > 0)
          .orElseThrow(() -> expected("a duration above zero, such as 90s, 5m or 24h", text));
    }
  }

  public static final class Count implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      if (!text.matches("[0-9]{1,9}")) throw expected("a whole number, 0 or more", text);
      return Integer.valueOf(text);
    }
  }

  /** Parses the number of a revision or a deploy. */
  public static final class Ordinal implements ITypeConverter<Long> {
    @Override
    public Long convert(String text) {
      if (!text.matches("[1-9][0-9]{0,17}")) throw expected("a whole number, 1 or more", text);
      return Long.valueOf(text);
    }
  }

  /** Parses a timestamp, or a duration that means "this long ago". */
  public record TimeOrAge(CommandEnvironment environment) implements ITypeConverter<Instant> {
    @Override
    public Instant convert(String text) {
      Optional<Duration> ago = Durations.parse(text);
      if (ago.isPresent()) return environment.now().minus(ago.get());
      var error = expected("a duration such as 10m, or a time such as 2030-01-31T12:00:00Z", text);
      try {
        OffsetDateTime time = OffsetDateTime.parse(text);
        if (time.getYear() <= 1 || time.getYear() >= MAX_YEAR) throw error;
        return time.toInstant();
      } catch (DateTimeParseException e) {
        throw error;
      }
    }
  }

  public static TypeConversionException expected(String what, String text) {
    return new TypeConversionException("expected " + what + ", not '" + text + "'");
  }
}
