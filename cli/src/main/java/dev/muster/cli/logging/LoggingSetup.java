package dev.muster.cli.logging;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.bridge.SLF4JBridgeHandler;

/** Configures logging in a server process. */
public final class LoggingSetup {
  public enum Format {
    TEXT,
    JSON
  }

  /** The lowest level that is logged. */
  public enum Threshold {
    DEBUG,
    INFO,
    WARN,
    ERROR
  }

  private LoggingSetup() {}

  /**
   * Turns a class's logger off or on, for when another class in the process logs the same lines.
   */
  public static void setSilenced(Class<?> source, boolean silent) {
    ((LoggerContext) LoggerFactory.getILoggerFactory())
        .getLogger(source)
        .setLevel(silent ? Level.OFF : null);
  }

  /** Sets the format and level, and sends java.util.logging and uncaught exceptions to this log. */
  public static void configure(Format format, Threshold threshold) {
    var context = (LoggerContext) LoggerFactory.getILoggerFactory();
    context.putProperty(LogLineLayout.FORMAT_PROPERTY, format.name());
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
