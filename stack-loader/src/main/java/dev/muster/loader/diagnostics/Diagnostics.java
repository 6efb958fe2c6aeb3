package dev.muster.loader.diagnostics;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Collects errors and warnings, so that the user sees them all at once. Each becomes one line of
 * bounded length, with control characters escaped.
 */
public final class Diagnostics {
  private static final int MAX_DIAGNOSTICS = 1_000;
  private static final int MAX_MESSAGE_LENGTH = 600;
  private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  private record Diagnostic(SourceLocation location, String cause) {}

  private final Set<Diagnostic> errors = new LinkedHashSet<>();
  private final Set<Diagnostic> warnings = new LinkedHashSet<>();

  /** Records an error, or aborts the load if there are too many already. */
  public void error(SourceLocation location, String cause) {
    if (errors.size() == MAX_DIAGNOSTICS)
      throw new ExpansionLimit.Exceeded(location, "there are too many errors to go on");
    errors.add(new Diagnostic(location, truncate(cause)));
  }

  public void error(InvalidInputException exception) {
    error(exception.location(), requireNonNull(exception.getMessage()));
  }

  public void warn(SourceLocation location, String cause) {
    if (warnings.size() > MAX_DIAGNOSTICS) return;
    boolean last = warnings.size() == MAX_DIAGNOSTICS;
    warnings.add(
        new Diagnostic(location, last ? "further warnings are not shown" : truncate(cause)));
  }

  /**
   * Runs a step and records any {@link InvalidInputException} as an error. Returns whether the step
   * succeeded.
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

  /** Records the error that aborted the load, even if the limit on errors has been reached. */
  public void fatalError(SourceLocation location, RuntimeException cause) {
    errors.add(new Diagnostic(location, truncate(requireNonNull(cause.getMessage()))));
  }

  public List<String> errors() {
    return formatSorted(errors);
  }

  public List<String> warnings() {
    return formatSorted(warnings);
  }

  // Cuts out the middle of a long message, where the user's text is, and keeps the advice at the
  // end.
  private static String truncate(String cause) {
    if (cause.length() <= MAX_MESSAGE_LENGTH) return cause;
    return cause.substring(0, MAX_MESSAGE_LENGTH / 2)
        + "..."
        + cause.substring(cause.length() - MAX_MESSAGE_LENGTH / 2);
  }

  private static List<String> formatSorted(Set<Diagnostic> diagnostics) {
    return diagnostics.stream()
        .sorted(
            comparing(
                Diagnostic::location,
                comparing(SourceLocation::file).thenComparingInt(SourceLocation::line)))
        .map(diagnostic -> escapeUnprintable(diagnostic.location() + ": " + diagnostic.cause()))
        .toList();
  }

  private static String escapeUnprintable(String line) {
    return UNPRINTABLE
        .matcher(line)
        .replaceAll(found -> "\\\\u%04x".formatted(found.group().codePointAt(0)));
  }
}
