package dev.muster.rules;

import dev.muster.api.v1.Hook;
import dev.muster.api.v1.TaskTemplate;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The three lists of hooks that a service may have. */
public enum HookKind {
  PRE_START(TaskTemplate::getPreStartList, Duration.ofHours(1)),
  POST_START(TaskTemplate::getPostStartList, Duration.ofMinutes(5)),
  PRE_STOP(TaskTemplate::getPreStopList, Duration.ofMinutes(1));

  @SuppressWarnings("ImmutableEnumChecker") // A getter has no state.
  private final Function<TaskTemplate, List<Hook>> getter;

  private final Duration defaultTimeLimit;

  HookKind(Function<TaskTemplate, List<Hook>> getter, Duration defaultTimeLimit) {
    this.getter = getter;
    this.defaultTimeLimit = defaultTimeLimit;
  }

  /** The kinds of which the template has a step. */
  public static Stream<HookKind> usedBy(TaskTemplate template) {
    return Stream.of(values()).filter(kind -> !kind.steps(template).isEmpty());
  }

  /** The steps of all kinds. */
  public static Stream<Hook> allSteps(TaskTemplate template) {
    return usedBy(template).flatMap(kind -> kind.steps(template).stream());
  }

  /** Replaces each value of each step's environment. */
  public static void rewriteVariables(TaskTemplate.Builder template, UnaryOperator<String> change) {
    Stream.of(
            template.getPreStartBuilderList(),
            template.getPostStartBuilderList(),
            template.getPreStopBuilderList())
        .flatMap(List::stream)
        .forEach(
            step ->
                Map.copyOf(step.getEnvironmentMap())
                    .forEach((name, value) -> step.putEnvironment(name, change.apply(value))));
  }

  public List<Hook> steps(TaskTemplate template) {
    return getter.apply(template);
  }

  /** Its key in a stack file. */
  public String key() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** As in "pre_start[0]". */
  public String stepName(int index) {
    return key() + "[" + index + "]";
  }

  /** How long each step may take. */
  public Duration timeLimit(Map<String, String> serviceLabels, TaskTemplate template) {
    String label = MusterLabels.HOOK_TIMEOUT;
    return Durations.parse(
            serviceLabels.getOrDefault(label, template.getLabelsOrDefault(label, "")))
        .orElse(defaultTimeLimit);
  }
}
