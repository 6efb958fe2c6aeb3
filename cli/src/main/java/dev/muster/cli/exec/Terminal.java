package dev.muster.cli.exec;

import dev.muster.api.v1.TerminalSize;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Controls the user's terminal by running stty, because Java has no terminal API. */
final class Terminal {
  private static final Pattern SIZE = Pattern.compile("([1-9]\\d{0,4}) ([1-9]\\d{0,4})");

  private final Redirect device;
  private final String savedSettings;
  private boolean raw;

  private Terminal(Redirect device, String savedSettings) {
    this.device = device;
    this.savedSettings = savedSettings;
  }

  static Optional<Terminal> ofInput() {
    return open(Redirect.INHERIT);
  }

  /** Returns the process's controlling terminal, even if standard input is redirected. */
  static Optional<Terminal> controlling() {
    return open(Redirect.from(new File("/dev/tty")));
  }

  /** Empty if the terminal reports no size, as on a serial line. */
  Optional<TerminalSize> size() {
    return stty(device, "size")
        .map(SIZE::matcher)
        .filter(Matcher::matches)
        .map(
            size ->
                TerminalSize.newBuilder()
                    .setRows(Integer.parseInt(size.group(1)))
                    .setColumns(Integer.parseInt(size.group(2)))
                    .build());
  }

  /** Enters raw mode, which passes on every key, even Ctrl-C, until restored or the JVM exits. */
  synchronized void makeRaw() {
    Runtime.getRuntime().addShutdownHook(new Thread(this::restore));
    raw = true;
    if (stty(device, "raw", "-echo", "-iexten").isEmpty())
      throw new CommandException(ExitCode.FAILED, "stty cannot put the terminal into raw mode");
  }

  synchronized void restore() {
    if (raw) raw = stty(device, savedSettings).isEmpty();
  }

  /** Handles SIGWINCH, by reflection: javac's warning about sun.misc cannot be suppressed. */
  void onResize(Runnable action) {
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handler = Class.forName("sun.misc.SignalHandler");
      InvocationHandler call =
          (self, method, arguments) -> {
            if (method.getDeclaringClass().equals(Object.class))
              return method.invoke(action, arguments);
            action.run();
            return null;
          };
      signal
          .getMethod("handle", signal, handler)
          .invoke(
              null,
              signal.getConstructor(String.class).newInstance("WINCH"),
              Proxy.newProxyInstance(
                  Terminal.class.getClassLoader(), new Class<?>[] {handler}, call));
    } catch (ReflectiveOperationException e) {
      throw new CommandException(
          ExitCode.FAILED, "this Java cannot follow the terminal's size: " + e);
    }
  }

  private static Optional<Terminal> open(Redirect device) {
    return stty(device, "-g").map(savedSettings -> new Terminal(device, savedSettings));
  }

  private static Optional<String> stty(Redirect device, String... arguments) {
    List<String> line = Stream.concat(Stream.of("stty"), Stream.of(arguments)).toList();
    try {
      Process stty =
          new ProcessBuilder(line).redirectInput(device).redirectError(Redirect.DISCARD).start();
      String output = new String(stty.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      return stty.onExit().join().exitValue() == 0 ? Optional.of(output.strip()) : Optional.empty();
    } catch (IOException noTerminal) {
      return Optional.empty();
    }
  }
}
