package dev.muster.cli;

/** The exit codes of the CLI. Scripts depend on these numbers. */
public enum ExitCode {
  DONE(0),
  FAILED(1),
  /** Bad usage, or a bad input file. */
  USAGE(2),
  /** The cluster cannot be reached, or refuses access. */
  UNREACHABLE(3),
  /** The command timed out, or its outcome is unknown. The change may still take effect. */
  UNKNOWN(4),
  /** {@code plan --exit-code} found changes. */
  CHANGES(5),
  /** Nothing has failed, and a canary waits for its promotion. */
  CANARY(6);

  private final int number;

  ExitCode(int number) {
    this.number = number;
  }

  public int number() {
    return number;
  }
}
