package dev.muster.rules;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.VolumeOptions;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;

/**
 * Expands Swarm's placeholders, such as {{.Task.Slot}}, where Swarm expands them: in environment
 * values, the hostname, and a mount's source, target, labels and driver options. Braces that
 * mention no service, task or node belong to some other program, and are left unchanged.
 */
public final class PlaceholderExpander {
  /**
   * The values of the placeholders for one task.
   *
   * @param serviceLabels the service's labels, which as in Swarm include com.docker.stack.namespace
   * @param slot as in Swarm: the slot's number, or the node's id for a global service's task
   * @param architecture the kernel's name for it, such as x86_64
   */
  public record Values(
      String serviceId,
      String serviceName,
      Map<String, String> serviceLabels,
      String taskId,
      String taskName,
      String slot,
      String nodeId,
      String nodeHostname,
      String os,
      String architecture) {}

  static final Values BLANK = new Values("", "", Map.of(), "", "", "", "", "", "", "");

  private PlaceholderExpander() {}

  /** Why the text cannot be expanded; empty if it can. */
  public static Optional<String> findError(String text) {
    try {
      stripPlaceholders(text);
      return Optional.empty();
    } catch (IllegalArgumentException e) {
      return Optional.of(requireNonNull(e.getMessage()));
    }
  }

  public static List<String> errors(TaskTemplate template) {
    Set<String> errors = new LinkedHashSet<>();
    rewrite(
        template,
        text -> {
          findError(text).ifPresent(errors::add);
          return text;
        });
    return List.copyOf(errors);
  }

  /** The text with every placeholder removed. The text must have no {@link #findError}. */
  @CanIgnoreReturnValue
  static String stripPlaceholders(String text) {
    return text.contains("{{") ? GoTemplate.ofValue(text).expandBlank() : text;
  }

  /**
   * Fills in what is known of a service before it has tasks: its name, its labels and quoted text.
   * The other placeholders stay, spelled as in {{.Task.Slot}}. All from the first condition, call
   * or missing label on stays as it is, and so does a text that cannot be expanded.
   */
  public static String preview(String text, String service, Map<String, String> labels) {
    var values =
        new Values(
            "{{.Service.ID}}",
            service,
            labels,
            "{{.Task.ID}}",
            service + ".{{.Task.Slot}}.{{.Task.ID}}",
            "{{.Task.Slot}}",
            "{{.Node.ID}}",
            "{{.Node.Hostname}}",
            "{{.Node.Platform.OS}}",
            "{{.Node.Platform.Architecture}}");
    try {
      return GoTemplate.ofValue(text).preview(values);
    } catch (IllegalArgumentException invalid) {
      // No agent will start a task with it.
      return text;
    }
  }

  /**
   * Returns the template with its placeholders expanded for one task.
   *
   * @throws IllegalArgumentException if the template has {@link #errors}, or grows too large
   */
  public static TaskTemplate expand(TaskTemplate template, Values values) {
    var growth = new AtomicLong();
    return rewrite(
        template,
        text -> {
          String expanded = GoTemplate.expand(text, values);
          GoTemplate.checkLength(growth.addAndGet(expanded.length() - text.length()));
          return expanded;
        });
  }

  private static TaskTemplate rewrite(TaskTemplate template, UnaryOperator<String> change) {
    TaskTemplate.Builder task = template.toBuilder();
    template
        .getEnvironmentMap()
        .forEach((name, text) -> task.putEnvironment(name, change.apply(text)));
    HookKind.rewriteVariables(task, change);
    if (template.hasContainer()) {
      task.getContainerBuilder().setHostname(change.apply(template.getContainer().getHostname()));
    }
    for (Mount.Builder mount : task.getMountsBuilderList()) {
      mount.setSource(change.apply(mount.getSource())).setTarget(change.apply(mount.getTarget()));
      VolumeOptions volume = mount.getVolume();
      volume
          .getLabelsMap()
          .forEach((name, text) -> mount.getVolumeBuilder().putLabels(name, change.apply(text)));
      volume
          .getDriverOptionsMap()
          .forEach(
              (name, text) -> mount.getVolumeBuilder().putDriverOptions(name, change.apply(text)));
    }
    return task.build();
  }
}
