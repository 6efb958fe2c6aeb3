package dev.muster.lab;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.awaitility.core.ConditionTimeoutException;

/** A started command, whose output can be read and whose process can be signalled. */
public final class RunningCommand implements AutoCloseable {
  private static final int SHOWN_CHARACTERS = 10_000;

  private final String command;
  private final FileTail stdout;
  private final FileTail stderr;
  // nsenter or unshare. The command itself is its only child, and it ends as that child does.
  private final Process parent;

  RunningCommand(String command, ProcessBuilder builder, Path stdout, Path stderr)
      throws IOException {
    this.command = command;
    this.stdout = FileTail.of(stdout);
    this.stderr = FileTail.of(stderr);
    parent = builder.start();
  }

  /** What it has printed so far. */
  public String stdout() {
    return stdout.read();
  }

  public String stderr() {
    return stderr.read();
  }

  public boolean alive() {
    return parent.isAlive();
  }

  /** Waits for this text on either stream, and fails if the command ends without it. */
  @CanIgnoreReturnValue
  public RunningCommand awaitOutput(String text) {
    return await("\"" + text + "\"", () -> stdout().contains(text) || stderr().contains(text));
  }

  @CanIgnoreReturnValue
  RunningCommand awaitReady() {
    return await("ready", () -> stdout().lines().anyMatch(line -> line.startsWith("ready")));
  }

  @CanIgnoreReturnValue
  RunningCommand await(String what, BooleanSupplier condition) {
    try {
      Eventually.until(what, () -> condition.getAsBoolean() || !alive());
    } catch (ConditionTimeoutException e) {
      throw new AssertionError("waited in vain for " + what + " from " + this, e);
    }
    if (!alive() && !condition.getAsBoolean())
      throw new AssertionError("never " + what + ": " + finish());
    return this;
  }

  /** Waits for it to end by itself. */
  public CommandResult finish() {
    return finishWithin(Eventually.PATIENCE);
  }

  public CommandResult finishWithin(Duration patience) {
    if (!Unchecked.call(() -> parent.waitFor(patience.toSeconds(), TimeUnit.SECONDS))) {
      throw new AssertionError("did not end: " + this);
    }
    return new CommandResult(command, parent.exitValue(), stdout(), stderr());
  }

  /** Sends SIGTERM, and waits for the end. */
  @CanIgnoreReturnValue
  public CommandResult terminate() {
    process().ifPresent(ProcessHandle::destroy);
    return finish();
  }

  /** As kill -9 does. Returns when the process is gone. */
  public void kill() {
    process().ifPresent(ProcessHandle::destroyForcibly);
    // nsenter stops along with a frozen child, and must go on to see it die.
    if (alive()) signal("CONT", parent.pid());
    var unused = finish();
  }

  /** Stops the process in its tracks, with its connections left open. */
  public void freeze() {
    signal("STOP", pid());
  }

  public void thaw() {
    signal("CONT", pid());
    signal("CONT", parent.pid());
  }

  /** As the real machine numbers it. */
  public long pid() {
    return process().orElseThrow(() -> new AssertionError("has ended: " + this)).pid();
  }

  /** Ends its input, and waits for it to end in turn. */
  @CanIgnoreReturnValue
  CommandResult hangUp() {
    return Unchecked.call(
        () -> {
          parent.getOutputStream().close();
          return finish();
        });
  }

  private Optional<ProcessHandle> process() {
    Eventually.until(
        "a process for " + command, () -> !alive() || parent.children().findAny().isPresent());
    return parent.children().findAny();
  }

  private static void signal(String name, long pid) {
    var kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid);
    Unchecked.call(() -> kill.start().waitFor());
  }

  @Override
  public void close() {
    if (alive()) kill();
  }

  @Override
  public String toString() {
    String text = stdout() + (stderr.equals(stdout) ? "" : stderr());
    return "`" + command + "`\n" + text.substring(Math.max(0, text.length() - SHOWN_CHARACTERS));
  }
}
