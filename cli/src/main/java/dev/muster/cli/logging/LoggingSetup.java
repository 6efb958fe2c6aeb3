package dev.muster.cli.logging;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.bridge.SLF4JBridgeHandler;

/** Sets up the log of a server's process. */
public final class LoggingSetup {
  /** How a line is written. */
  public enum Format {
    TEXT,
    JSON
  }

  /** The least that is logged. */
  public enum Threshold {
    DEBUG,
    INFO,
    WARN,
    ERROR
  }

  private LoggingSetup() {}

  /** For as long as another class in this process writes the same lines. */
  public static void silence(Class<?> source, boolean silent) {
    ((LoggerContext) LoggerFactory.getILoggerFactory())
        .getLogger(source)
        .setLevel(silent ? Level.OFF : null);
  }

  /** Also takes in what would otherwise reach standard error in a shape of its own. */
  public static void configure(Format format, Threshold threshold) {
    var context = (LoggerContext) LoggerFactory.getILoggerFactory();
    context.putProperty(LogLineLayout.FORMAT, format.name());
    context.getLogger("dev.muster").setLevel(Level.valueOf(threshold.name()));
    if (threshold == Threshold.ERROR)
      context.getLogger(Logger.ROOT_LOGGER_NAME).setLevel(Level.ERROR);
    SLF4JBridgeHandler.removeHandlersForRootLogger();
    SLF4JBridgeHandler.install();
    Logger log = context.getLogger(LoggingSetup.class);
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, cause) -> log.error("The thread {} has failed", thread.getName(), cause));
  }
}
