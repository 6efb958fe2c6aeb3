package dev.muster.lab;

import java.nio.file.Path;
import java.time.Instant;
import java.util.List;

/** Sends a steady stream of requests, and records the outcome of each. */
public final class Load implements AutoCloseable {
  private final RunningCommand driver;

  public enum Kind {
    /** The request is a path. Anything but a whole 200 answer is a failure. */
    HTTP,
    /**
     * As HTTP, but each client keeps its connection until a response says that it ends. It never
     * looks whether the server has hung up, and never asks twice.
     */
    KEEP_ALIVE,
    /** The request is a line, and the answer is the first line that comes back. */
    TCP,
    /** The request is a datagram, and so is the answer. */
    UDP
  }

  /** The text is the answer's body, or what went wrong. */
  public record Reply(boolean ok, Instant began, Instant ended, String text) {
    private static Reply parse(String line) {
      String[] fields = line.split(" ", 4);
      return new Reply(
          fields[0].equals("ok"), Instant.parse(fields[1]), Instant.parse(fields[2]), fields[3]);
    }
  }

  Load(NamespaceSandbox machine, Kind kind, String address, int port, String request, int clients) {
    Path java = Path.of(System.getProperty("java.home"), "bin", "java");
    Path classes =
        Unchecked.call(
            () -> Path.of(Load.class.getProtectionDomain().getCodeSource().getLocation().toURI()));
    driver =
        machine
            .command(
                java.toString(), "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
            .with("-cp", classes.toString(), LoadDriver.class.getName())
            .with(kind.name(), address, "" + port, request, "" + clients)
            .converse();
    driver.await("a first reply", () -> !replies().isEmpty());
  }

  /** The requests that have ended so far. */
  public List<Reply> replies() {
    String text = driver.stdout();
    return text.substring(0, text.lastIndexOf('\n') + 1).lines().map(Reply::parse).toList();
  }

  /** Lets the requests in flight end, and returns all. */
  public List<Reply> stop() {
    driver.hangUp().succeeded();
    return replies();
  }

  @Override
  public void close() {
    driver.close();
  }
}
