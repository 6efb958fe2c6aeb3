package dev.muster.loader.diagnostics;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Collects errors and warnings, so that the user sees them all at once. Each becomes one line of bounded length, with control characters escaped.
 */
public final class Diagnostics {
  private static final int MOST = 1_000;
  private static final int LONGEST = 600;
  private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  private record Finding(SourceLocation place, String cause) {}

  private final Set<Finding> errors = new LinkedHashSet<>();
  private final Set<Finding> warnings = new LinkedHashSet<>();

  /**
   * Records an error, or aborts the load if there are too many already.
   */
  public void error(SourceLocation place, String cause) {
    if (errors.size() == MOST)
      throw new ExpansionLimit.Exceeded(place, "there are too many errors to go on");
    errors.add(new Finding(place, shortened(cause)));
  }

  public void error(InvalidInputException fault) {
    error(fault.place(), requireNonNull(fault.getMessage()));
  }

  public void warn(SourceLocation place, String cause) {
    if (warnings.size() > MOST) return;
    boolean last = warnings.size() == MOST;
    warnings.add(new Finding(place, last ? "further warnings are not shown" : shortened(cause)));
  }

  /**
   * Runs a step and records any {@link InvalidInputException} as an error. Returns whether the step succeeded.
   */
  public boolean attempt(Runnable step) {
    try {
      step.run();
      return true;
    } catch (InvalidInputException e) {
      error(e);
      return false;
    }
  }

  /**
   * Records the error that aborted the load, even if the limit on errors has been reached.
   */
  public void stopped(SourceLocation place, RuntimeException cause) {
    errors.add(new Finding(place, shortened(requireNonNull(cause.getMessage()))));
  }

  public List<String> errors() {
    return lines(errors);
  }

  public List<String> warnings() {
    return lines(warnings);
  }

  // Cuts out the middle of a long message, where the user's text is, and keeps the advice at the
  // end.
  private static String shortened(String cause) {
    if (cause.length() <= LONGEST) return cause;
    return cause.substring(0, LONGEST / 2) + "..." + cause.substring(cause.length() - LONGEST / 2);
  }

  private static List<String> lines(Set<Finding> findings) {
    return findings.stream()
        .sorted(
            comparing(
                Finding::place,
                comparing(SourceLocation::file).thenComparingInt(SourceLocation::line)))
        .map(finding -> printable(finding.place() + ": " + finding.cause()))
        .toList();
  }

  private static String printable(String line) {
    return UNPRINTABLE
        .matcher(line)
        .replaceAll(found -> "\\\\u%04x".formatted(found.group().codePointAt(0)));
  }
}
