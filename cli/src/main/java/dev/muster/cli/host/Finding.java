package dev.muster.cli.host;

import java.util.Locale;

/** The outcome of one check of a host or of the cluster. A message says what to do about it. */
public record Finding(Check check, Level level, String message) {
  /** The checks, in the order that they are shown. */
  public enum Check {
    SYSTEM,
    ENGINE,
    TOOLS,
    PORTS,
    FIREWALL,
    MANAGERS,
    CLOCK,
    DISK,
    SERVICE,
    CLUSTER;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  public enum Level {
    OK,
    WARNING,
    PROBLEM;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static Finding ok(Check check, String message) {
    return new Finding(check, Level.OK, message);
  }

  static Finding warning(Check check, String message) {
    return new Finding(check, Level.WARNING, message);
  }

  static Finding problem(Check check, String message) {
    return new Finding(check, Level.PROBLEM, message);
  }
}
