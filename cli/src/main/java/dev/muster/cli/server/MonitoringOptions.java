package dev.muster.cli.server;

import dev.muster.cli.logging.LoggingSetup;
import java.util.stream.Stream;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The options for a server's logging, and for its metrics and health port. */
final class MonitoringOptions {
  @Option(
      names = "--metrics-address",
      order = 90,
      paramLabel = "IP",
      converter = ServerOptionConverters.Host.class,
      description = "Where health and metrics are served, in plain HTTP.")
  private String address = HostAddresses.LOOPBACK;

  @Option(
      names = "--metrics-port",
      order = 91,
      paramLabel = "PORT",
      converter = ServerOptionConverters.PortNumber.class,
      description = "Their port; 0 turns them off.")
  private int port;

  @Option(
      names = "--log-format",
      order = 92,
      paramLabel = "FORMAT",
      defaultValue = "text",
      converter = FormatConverter.class,
      description = "text or json.")
  private LoggingSetup.Format format = LoggingSetup.Format.TEXT;

  @Option(
      names = "--log-level",
      order = 93,
      paramLabel = "LEVEL",
      defaultValue = "info",
      converter = ThresholdConverter.class,
      description = "debug, info, warn or error.")
  private LoggingSetup.Threshold threshold = LoggingSetup.Threshold.INFO;

  MonitoringOptions(int port) {
    this.port = port;
  }

  void configureLog() {
    LoggingSetup.configure(format, threshold);
  }

  boolean logsJson() {
    return format == LoggingSetup.Format.JSON;
  }

  void listen(ServerProcess server) {
    if (port != 0) server.startMonitoringServer(address, port);
  }

  private static <E extends Enum<E>> E parseEnum(String text, E[] choices, String expected) {
    return Stream.of(choices)
        .filter(choice -> choice.name().equalsIgnoreCase(text))
        .findFirst()
        .orElseThrow(() -> new TypeConversionException("'" + text + "' is not " + expected));
  }

  static final class FormatConverter implements ITypeConverter<LoggingSetup.Format> {
    @Override
    public LoggingSetup.Format convert(String text) {
      return parseEnum(text, LoggingSetup.Format.values(), "text or json");
    }
  }

  static final class ThresholdConverter implements ITypeConverter<LoggingSetup.Threshold> {
    @Override
    public LoggingSetup.Threshold convert(String text) {
      return parseEnum(text, LoggingSetup.Threshold.values(), "debug, info, warn or error");
    }
  }
}
