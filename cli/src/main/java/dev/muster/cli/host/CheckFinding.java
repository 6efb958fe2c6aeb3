package dev.muster.cli.host;

import java.util.Locale;

/** The outcome of one check of a host or of the cluster. A message says what to do about it. */
public record CheckFinding(Check check, Level level, String message) {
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

  static CheckFinding ok(Check check, String message) {
    return new CheckFinding(check, Level.OK, message);
  }

  static CheckFinding warning(Check check, String message) {
    return new CheckFinding(check, Level.WARNING, message);
  }

  static CheckFinding problem(Check check, String message) {
    return new CheckFinding(check, Level.PROBLEM, message);
  }
}
