package dev.muster.cli.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;

/** Runs programs on a host: this one, or another over SSH. */
public interface HostShell {
  /** What a program printed, without blank space at the ends. */
  record Result(int exitCode, String out, String err) {
    public boolean succeeded() {
      return exitCode == 0;
    }
  }

  /** Runs a program, whose arguments stay as they are. Secrets belong in its input. */
  Result run(List<String> command, InputStream input, Duration timeout);

  default Result run(List<String> command, String input, Duration timeout) {
    return run(command, new ByteArrayInputStream(input.getBytes(UTF_8)), timeout);
  }
}
