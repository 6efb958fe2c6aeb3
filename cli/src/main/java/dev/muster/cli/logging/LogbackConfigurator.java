package dev.muster.cli.logging;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.ClassicConstants;
import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.spi.ContextAwareBase;

/**
 * The log's destination and default levels. Logback finds it as a service. It is code, since a
 * logback.xml would have every process load an XML parser.
 */
public final class LogbackConfigurator extends ContextAwareBase implements Configurator {
  @Override
  public ExecutionStatus configure(LoggerContext context) {
    if (hasConfigurationFile()) return ExecutionStatus.INVOKE_NEXT_IF_ANY;
    Logger root = context.getLogger(Logger.ROOT_LOGGER_NAME);
    root.setLevel(Level.WARN);
    root.addAppender(standardError(context));
    context.getLogger("dev.muster").setLevel(Level.INFO);
    context.getLogger("com.github.dockerjava").setLevel(Level.OFF);
    // These warn of each packet that a lost manager misses. Muster says what follows from it.
    context.getLogger("com.hazelcast").setLevel(Level.OFF);
    context.getLogger("org.apache.ratis").setLevel(Level.OFF);
    context.getLogger("org.apache.ratis.server.raftlog").setLevel(Level.ERROR);
    context.getLogger("org.apache.ratis.server.impl.StateMachineUpdater").setLevel(Level.ERROR);
    // It warns on a host without a hardware address, and then does as well without.
    String macAddresses = "io.netty.util.internal.MacAddressUtil";
    context.getLogger(macAddresses).setLevel(Level.ERROR);
    context.getLogger("org.apache.ratis.thirdparty." + macAddresses).setLevel(Level.ERROR);
    return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
  }

  /** Whether Logback would prefer a file to a logback.xml in this jar. */
  private static boolean hasConfigurationFile() {
    return System.getProperty(ClassicConstants.CONFIG_FILE_PROPERTY) != null
        || ClassLoader.getSystemResource(ClassicConstants.TEST_AUTOCONFIG_FILE) != null;
  }

  /** Standard output is for data and for the line that says "ready". */
  private static ConsoleAppender<ILoggingEvent> standardError(LoggerContext context) {
    var layout = new LogLineLayout();
    layout.setContext(context);
    layout.start();
    var encoder = new LayoutWrappingEncoder<ILoggingEvent>();
    encoder.setContext(context);
    encoder.setCharset(UTF_8);
    encoder.setLayout(layout);
    encoder.start();
    var appender = new ConsoleAppender<ILoggingEvent>();
    appender.setContext(context);
    appender.setName("stderr");
    appender.setTarget("System.err");
    appender.setEncoder(encoder);
    appender.start();
    return appender;
  }
}
