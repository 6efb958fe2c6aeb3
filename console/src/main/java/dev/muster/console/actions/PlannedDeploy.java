package dev.muster.console.actions;

import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.Plan;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A stack file that has been planned: it has a plan, or errors, or has been deployed.
 *
 * @param notice why it is not the plan that the user last saw; empty if there is nothing to say
 */
public record PlannedDeploy(
    String id,
    DeployForm form,
    Instant time,
    Optional<Plan> plan,
    List<Finding> errors,
    String notice) {
  private static final Pattern AT_LINE = Pattern.compile("stack\\.yaml:(\\d{1,9}): (.*)");

  /**
   * An error or a warning.
   *
   * @param line counted from one; zero if it is about no line
   * @param source that line of the file
   */
  public record Finding(int line, String source, String message) {}

  public List<Finding> warnings() {
    return findings(form, plan.stream().flatMap(found -> found.getWarningsList().stream()));
  }

  /** The lines that have errors, for the editor to mark. */
  public String errorLines() {
    return errors.stream().map(error -> Integer.toString(error.line())).collect(joining(" "));
  }

  static List<Finding> findings(DeployForm form, Stream<String> messages) {
    List<String> source = form.yaml().lines().toList();
    return messages
        .map(
            message -> {
              Matcher place = AT_LINE.matcher(message);
              if (!place.matches()) return new Finding(0, "", message);
              int line = Integer.parseInt(place.group(1));
              String text = line >= 1 && line <= source.size() ? source.get(line - 1) : "";
              return new Finding(line, text.strip(), place.group(2));
            })
        .toList();
  }
}
