package dev.muster.cli.exec;

import static dev.muster.cli.CommandException.failure;

import dev.muster.api.v1.TerminalSize;
import java.util.Optional;
import java.util.stream.Stream;
import org.jline.nativ.CLibrary;
import org.jline.nativ.CLibrary.Termios;
import org.jline.nativ.CLibrary.WinSize;
import org.jline.utils.OSUtils;
import org.jline.utils.Signals;
import org.jspecify.annotations.Nullable;

/**
 * The user's terminal, through JLine's bindings to the C library. JLine's own {@code Terminal} is
 * not used, because it drops the settings that it has no name for, such as the line's speed, and so
 * cannot restore a terminal as it was.
 */
final class Terminal {
  // The places of these two settings among a terminal's control characters.
  private static final int VMIN = OSUtils.IS_LINUX ? 6 : 16;
  private static final int VTIME = OSUtils.IS_LINUX ? 5 : 17;

  private final int descriptor;
  private @Nullable Termios settingsToRestore;

  private Terminal(int descriptor) {
    this.descriptor = descriptor;
  }

  /** Empty if standard input is not a terminal. */
  static Optional<Terminal> ofInput() {
    try {
      return firstOf(0);
    } catch (LinkageError e) {
      throw failure("cannot load the library that controls the terminal: " + e);
    }
  }

  /** Returns the terminal of any standard stream, for a command that only follows its size. */
  static Optional<Terminal> ofAnyStream() {
    try {
      return firstOf(0, 1, 2);
    } catch (LinkageError noNativeLibrary) {
      return Optional.empty();
    }
  }

  private static Optional<Terminal> firstOf(Integer... descriptors) {
    return Stream.of(descriptors)
        .filter(it -> CLibrary.isatty(it) == 1)
        .findFirst()
        .map(Terminal::new);
  }

  /** Empty if the terminal reports no size, as on a serial line. */
  Optional<TerminalSize> size() {
    var size = new WinSize();
    CLibrary.ioctl(descriptor, CLibrary.TIOCGWINSZ, size);
    if (size.ws_row <= 0 || size.ws_col <= 0) return Optional.empty();
    return Optional.of(
        TerminalSize.newBuilder().setRows(size.ws_row).setColumns(size.ws_col).build());
  }

  void onResize(Runnable action) {
    Signals.register("WINCH", action);
  }

  /** Enters raw mode, which passes on every key, even Ctrl-C, until restored or the JVM exits. */
  synchronized void makeRaw() {
    Runtime.getRuntime().addShutdownHook(new Thread(this::restore));
    settingsToRestore = settings();
    Termios raw = settings();
    // No processing of input or output, no echo, line editing or signals, and reads of any length.
    raw.c_iflag = 0;
    raw.c_oflag = 0;
    raw.c_lflag = 0;
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    if (!apply(raw)) throw failure("cannot put the terminal into raw mode");
  }

  synchronized void restore() {
    if (settingsToRestore != null && apply(settingsToRestore)) settingsToRestore = null;
  }

  private Termios settings() {
    var settings = new Termios();
    if (CLibrary.tcgetattr(descriptor, settings) == 0) return settings;
    throw failure("cannot read the terminal's settings");
  }

  private boolean apply(Termios settings) {
    return CLibrary.tcsetattr(descriptor, CLibrary.TCSADRAIN, settings) == 0;
  }
}
