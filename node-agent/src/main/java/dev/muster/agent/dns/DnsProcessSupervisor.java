package dev.muster.agent.dns;

import static java.util.stream.Collectors.joining;

import com.google.common.net.InetAddresses;
import dev.muster.agent.dns.DnsStateFiles.Settings;
import dev.muster.agent.network.NetworkToolRunner;
import dev.muster.agent.network.plan.DnsTable;
import dev.muster.rules.Subnet;
import dev.muster.time.SteadyClock;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.xbill.DNS.Message;

/**
 * The agent's side of the {@link DnsServerProcess}: saves the DNS table for the process, and starts
 * one unless this build's is running. It blocks, and only one thread may use it at a time.
 */
final class DnsProcessSupervisor {
  private static final Logger LOG = LoggerFactory.getLogger(DnsProcessSupervisor.class);
  private static final Duration RESTART_DELAY = Duration.ofSeconds(5);
  // These keep the JVM as small as possible. Its heap grows with the cluster.
  private static final List<String> JVM_OPTIONS =
      List.of(
          "-XX:+UseSerialGC",
          "-XX:TieredStopAtLevel=1",
          "-XX:CICompilerCount=1",
          "-XX:-UsePerfData",
          "-XX:+ExitOnOutOfMemoryError",
          "-Xms4m",
          "-Xmn1m",
          "-Dslf4j.provider=org.slf4j.helpers.NOP_FallbackServiceProvider",
          "-Dslf4j.internal.verbosity=ERROR");

  private final DnsStateFiles files;
  private final int port;
  private final int build = DnsServerProcess.build();
  private @Nullable Settings savedSettings;
  private @Nullable DnsTable savedTable;
  private @Nullable Process process;
  private Instant startTime = Instant.MIN;
  private String failure = "";

  DnsProcessSupervisor(Path folder, int port) {
    files = new DnsStateFiles(folder);
    this.port = port;
  }

  /**
   * Saves the state and starts the process, or deletes the state if there is no address to listen
   * on. A failure is only logged, since the agent then answers queries itself.
   */
  void reconcile(Set<String> addresses, List<InetSocketAddress> upstreamServers, DnsTable table) {
    try {
      if (addresses.isEmpty()) {
        delete();
      } else {
        save(new Settings(build, port, Set.copyOf(addresses), upstreamServers), table);
        startIfMissing();
      }
      failure = "";
    } catch (IOException e) {
      if (!e.toString().equals(failure))
        LOG.warn("Service names will not resolve while this agent is away: {}", e.toString());
      failure = e.toString();
    }
  }

  private void save(Settings settings, DnsTable table) throws IOException {
    if (settings.equals(savedSettings) && table.equals(savedTable) && files.exists()) return;
    try {
      files.write(settings, table);
    } catch (IOException e) {
      // For example, the disk is full. The process must exit rather than give stale answers.
      delete();
      throw e;
    }
    savedSettings = settings;
    savedTable = table;
  }

  private void delete() throws IOException {
    savedTable = null;
    files.delete();
  }

  private void startIfMissing() throws IOException {
    if (process != null) {
      if (process.isAlive()) return;
      if (process.exitValue() != 0 && SteadyClock.now().isBefore(startTime.plus(RESTART_DELAY)))
        return;
      if (process.exitValue() != 0)
        LOG.warn("The DNS process ended with {}; see {}", process.exitValue(), files.log());
      process = null;
    }
    try (FileChannel locks = files.openLocks()) {
      if (DnsStateFiles.isRunning(locks, build)) return;
    }
    var program = new ProcessBuilder(command());
    program.environment().clear();
    // Without a locale, Java cannot open files with non-ASCII names.
    program.environment().put("LC_ALL", "C.UTF-8");
    program.environment().put("MALLOC_ARENA_MAX", "1");
    program.environment().put("MALLOC_MMAP_THRESHOLD_", "16384");
    startTime = SteadyClock.now();
    process =
        program
            .directory(new File("/"))
            .redirectInput(new File("/dev/null"))
            .redirectErrorStream(true)
            .redirectOutput(files.log().toFile())
            .start();
  }

  private List<String> command() {
    List<String> command = new ArrayList<>();
    // With setsid, the process survives a Ctrl-C and the closing of the terminal.
    NetworkToolRunner.find("setsid").ifPresent(setsid -> command.add(setsid.toString()));
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(JVM_OPTIONS);
    // The process may load only the JDK, and what lies in the jars of these classes.
    String classPath =
        Stream.of(
                Message.class,
                Logger.class,
                Subnet.class,
                InetAddresses.class,
                DnsServerProcess.class)
            .map(type -> DnsServerProcess.location(type).getPath())
            .distinct()
            .collect(joining(File.pathSeparator));
    command.addAll(List.of("-cp", classPath, DnsServerProcess.class.getName()));
    command.add(files.folder().toAbsolutePath().toString());
    return command;
  }
}
