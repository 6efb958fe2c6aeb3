package dev.muster.cli.server;

import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.logging.LoggingSetup;
import dev.muster.rules.Durations;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.Subnet;
import java.time.Duration;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IDefaultValueProvider;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.TypeConversionException;

/**
 * Picocli converters for server options. It also takes each option's default from its MUSTER_*
 * variable, and validates that value with the same converter.
 */
record ServerOptionConverters(CommandEnvironment environment) implements IDefaultValueProvider {
  private static final int MAX_PORT = 65_535;

  @Override
  public @Nullable String defaultValue(ArgSpec argument) throws Exception {
    if (!(argument instanceof OptionSpec option) || option.usageHelp()) return null;
    String variable = variableOf(option);
    String value = environment.variable(variable);
    if (value.isEmpty()) return null;
    try {
      for (ITypeConverter<?> converter : option.converters()) converter.convert(value);
    } catch (TypeConversionException bad) {
      throw new ParameterException(
          option.command().commandLine(), variable + ": " + bad.getMessage());
    }
    return value;
  }

  static String variableOf(OptionSpec option) {
    String name = option.longestName().substring("--".length());
    return "MUSTER_" + name.replace('-', '_').toUpperCase(Locale.ROOT);
  }

  private static TypeConversionException invalid(String text, String what) {
    return new TypeConversionException("'" + text + "' is not " + what);
  }

  static final class PortNumber implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      if (!text.matches("\\d{1,5}") || Integer.parseInt(text) > MAX_PORT)
        throw invalid(text, "a port from 0 to " + MAX_PORT);
      return Integer.valueOf(text);
    }
  }

  static final class Mtu implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      try {
        return OverlayConstants.parseMtu(text);
      } catch (IllegalArgumentException error) {
        throw new TypeConversionException(error.getMessage());
      }
    }
  }

  static final class Count implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      if (!text.matches("\\d{1,6}")) throw invalid(text, "a count");
      return Integer.valueOf(text);
    }
  }

  static final class PositiveDuration implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      return Durations.parse(text)
          .filter(duration -> duration.toMillis() > 0)
          .orElseThrow(() -> invalid(text, "a length of time such as 30s or 5m"));
    }
  }

  static final class SubnetRange implements ITypeConverter<Subnet> {
    @Override
    public Subnet convert(String text) {
      try {
        return Subnet.parse(text);
      } catch (IllegalArgumentException error) {
        throw new TypeConversionException(error.getMessage());
      }
    }
  }

  static final class IngressPath implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      if (!text.matches("auto|proxy")) throw invalid(text, "auto or proxy");
      return text;
    }
  }

  static final class NodeName implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      if (!ObjectNames.isValid(text)) throw invalid(text, "a node's name: " + ObjectNames.RULE);
      return text;
    }
  }

  static final class Host implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      try {
        if (text.matches("[\\w.:-]+"))
          return HostAddresses.url(text, 0).getHost().replaceAll("[\\[\\]]", "");
      } catch (IllegalArgumentException malformed) {
        throw invalid(text, "an address or a host's name");
      }
      throw invalid(text, "an address or a host's name");
    }
  }

  private static <E extends Enum<E>> E parseEnum(String text, E[] choices, String expected) {
    return Stream.of(choices)
        .filter(choice -> choice.name().equalsIgnoreCase(text))
        .findFirst()
        .orElseThrow(() -> invalid(text, expected));
  }

  static final class LogFormat implements ITypeConverter<LoggingSetup.Format> {
    @Override
    public LoggingSetup.Format convert(String text) {
      return parseEnum(text, LoggingSetup.Format.values(), "text or json");
    }
  }

  static final class LogLevel implements ITypeConverter<LoggingSetup.Threshold> {
    @Override
    public LoggingSetup.Threshold convert(String text) {
      return parseEnum(text, LoggingSetup.Threshold.values(), "debug, info, warn or error");
    }
  }
}
