package dev.muster.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Suppliers;
import com.google.common.io.ByteStreams;
import dev.muster.cli.format.TerminalEscaper;
import java.io.BufferedReader;
import java.io.Console;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * The environment variables, standard streams and clock that a command runs with. Printed text is
 * escaped, so that it cannot control the terminal.
 *
 * @param canRedraw whether standard error is a terminal, on which lines can be redrawn
 * @param clientHomeOnce finds the {@link #clientHome} when it is first needed, and then keeps it
 */
public record CommandEnvironment(
    Map<String, String> variables,
    InputStream in,
    OutputStream out,
    OutputStream err,
    boolean canRedraw,
    InstantSource clock,
    Supplier<Path> clientHomeOnce) {

  private static final int MAX_SECRET_BYTES = 64 * 1024;

  public CommandEnvironment(
      Map<String, String> variables,
      InputStream in,
      OutputStream out,
      OutputStream err,
      boolean canRedraw,
      InstantSource clock) {
    this(
        variables,
        in,
        out,
        err,
        canRedraw,
        clock,
        Suppliers.memoize(() -> homes(variables).clientHome()));
  }

  static CommandEnvironment ofProcess() {
    return new CommandEnvironment(
        System.getenv(),
        System.in,
        new FileOutputStream(FileDescriptor.out),
        new FileOutputStream(FileDescriptor.err),
        errIsTerminal() && !System.getenv().getOrDefault("TERM", "dumb").equals("dumb"),
        InstantSource.system());
  }

  public Instant now() {
    return clock.instant();
  }

  /** Returns the variable's value, which is empty if it is unset. */
  public String variable(String name) {
    return variables.getOrDefault(name, "");
  }

  /** The home of this host's own node. */
  public Path home() {
    return homes().nodeHome();
  }

  /**
   * The home whose credential client commands use. It stays the same for the whole command, so that
   * {@code muster cluster use} in another shell cannot send its remaining calls elsewhere.
   */
  public Path clientHome() {
    return clientHomeOnce.get();
  }

  public HomeLocator homes() {
    return homes(variables);
  }

  private static HomeLocator homes(Map<String, String> variables) {
    return new HomeLocator(
        variables,
        folder(variables, "MUSTER_HOME", ".muster"),
        HomeLocator.SERVICE_HOME,
        new SavedClusters(configFolder(variables)));
  }

  /** Where this user's saved clusters lie, and how they reach nodes over SSH. */
  public Path configFolder() {
    return configFolder(variables);
  }

  private static Path configFolder(Map<String, String> variables) {
    return folder(variables, "XDG_CONFIG_HOME", ".config").resolve("muster");
  }

  public Path dockerConfigFolder() {
    return folder(variables, "DOCKER_CONFIG", ".docker");
  }

  /** Returns the folder that the variable names or, if that is unset, {@code ~/inHome}. */
  private static Path folder(Map<String, String> variables, String variable, String inHome) {
    String value = variables.getOrDefault(variable, "");
    if (!value.isEmpty()) return Path.of(value);
    return Path.of(variables.getOrDefault("HOME", System.getProperty("user.home")), inHome);
  }

  /** Writes data, and a line end, to standard output. */
  public void print(String text) {
    try {
      out.write((TerminalEscaper.escape(text) + "\n").getBytes(UTF_8));
    } catch (IOException e) {
      throw CommandException.cannotWriteOutput(e);
    }
  }

  /** Writes progress, a warning or an error, and a line end, to standard error. */
  public void printErr(String text) {
    writeErr(TerminalEscaper.escape(text) + "\n");
  }

  /** Writes to standard error without escaping. The caller must escape any untrusted text. */
  public void writeErr(String frame) {
    try {
      err.write(frame.getBytes(UTF_8));
    } catch (IOException ignored) {
      // There is nowhere left to report this, and the exit code still gives the outcome.
    }
  }

  /** Asks for a secret without echoing it. Empty if there is no terminal to ask on. */
  @SuppressWarnings("SystemConsoleNull") // A newer Java gives a console that reads nothing instead.
  public Optional<String> askSecret(String prompt) {
    Console console = System.console();
    if (console == null) return Optional.empty();
    char[] typed = console.readPassword("%s", prompt);
    return Optional.of(typed == null ? "" : new String(typed));
  }

  /** Asks a question that takes yes or no. Empty if there is no terminal to ask on. */
  @SuppressWarnings("SystemConsoleNull") // A newer Java gives a console that reads nothing instead.
  public Optional<Boolean> confirm(String question) {
    Console console = System.console();
    if (console == null || !errIsTerminal()) return Optional.empty();
    String typed = console.readLine("%s [y/N] ", question);
    return Optional.of(typed != null && typed.strip().matches("(?i)y|yes"));
  }

  /** Asks for a one-line secret on a terminal, and otherwise reads it from standard input. */
  public String readSecret(String prompt) {
    try {
      // There is no console if only the output is redirected, so this must not wait for the end.
      Optional<String> typed = askSecret(prompt);
      if (typed.isPresent()) return typed.get().strip();
      var reader =
          new BufferedReader(new InputStreamReader(ByteStreams.limit(in, MAX_SECRET_BYTES), UTF_8));
      return requireNonNullElse(reader.readLine(), "").strip();
    } catch (IOException e) {
      throw CommandException.failure("cannot read standard input: " + e.getMessage());
    }
  }

  // JLine could tell too, but every command would then wait for its native library to be unpacked.
  @SuppressWarnings("SystemConsoleNull") // Console.isTerminal is not in Java 17.
  private static boolean errIsTerminal() {
    try {
      String device = Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString();
      return device.startsWith("/dev/pts/") || device.startsWith("/dev/tty");
    } catch (IOException e) {
      // Without /proc, Java can only check whether standard input and output are a terminal.
      return System.console() != null;
    }
  }
}
