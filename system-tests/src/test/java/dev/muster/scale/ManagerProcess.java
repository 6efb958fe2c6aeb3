package dev.muster.scale;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.trust.TlsCredentials;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** A real {@code muster up}. Its own node has no engine, and so gets no tasks. */
final class ManagerProcess implements AutoCloseable {
  private final Path home;
  private final ProcessBuilder builder;
  private Process process;

  ManagerProcess(Path launcher, Path home) throws IOException {
    this.home = home;
    builder =
        new ProcessBuilder(launcher.toString(), "up", "--listen", "127.0.0.1")
            .redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().put("MUSTER_HOME", home.toString());
    builder.environment().put("MUSTER_LOG_LEVEL", "error");
    builder.environment().put("DOCKER_HOST", "unix://" + home.resolve("no-engine.sock"));
    start();
  }

  /** Returns when it is ready again. */
  void restart() throws IOException {
    close();
    start();
  }

  private void start() throws IOException {
    process = builder.start();
    if (process.inputReader(UTF_8).lines().noneMatch(line -> line.startsWith("ready")))
      throw new IOException("the manager did not start");
  }

  TlsCredentials admin() throws IOException {
    return TlsCredentials.read(home.resolve("tls"), "admin");
  }

  Duration processorTime() {
    return process.info().totalCpuDuration().orElseThrow();
  }

  /** What is left after a full collection, which pauses the manager. */
  long heapBytes() throws IOException {
    Path jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd");
    Process histogram =
        new ProcessBuilder(jcmd.toString(), "" + process.pid(), "GC.class_histogram").start();
    List<String> lines = histogram.inputReader(UTF_8).lines().toList();
    String total = lines.get(lines.size() - 1);
    return Long.parseLong(total.substring(total.lastIndexOf(' ') + 1));
  }

  long ledgerBytes() {
    return size(home.resolve("ledger").toFile());
  }

  /** A file that goes meanwhile counts as empty. */
  private static long size(File file) {
    return file.length()
        + Stream.ofNullable(file.listFiles())
            .flatMap(Stream::of)
            .mapToLong(ManagerProcess::size)
            .sum();
  }

  @Override
  public void close() {
    process.destroy();
    process.onExit().join();
  }
}
