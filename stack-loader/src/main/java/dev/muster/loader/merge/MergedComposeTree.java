package dev.muster.loader.merge;

import static dev.muster.rules.InputLimits.SERVICES_PER_STACK;
import static java.util.stream.Collectors.toSet;

import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.YamlCursor;
import dev.muster.loader.variables.VariableInterpolator;
import dev.muster.loader.yaml.YamlValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * A stack's files merged into one tree: the input to both deploying and rendering.
 *
 * @param root the tree, without the services that profiles disable
 * @param services the keys of all services, including the disabled ones
 */
public record MergedComposeTree(
    String name,
    YamlCursor root,
    Set<String> services,
    VariableInterpolator variables,
    StackFileSystem fileSystem) {
  private static final String PROFILES_VARIABLE = "COMPOSE_PROFILES";

  public static MergedComposeTree of(
      String name, YamlCursor root, VariableInterpolator variables, StackFileSystem fileSystem) {
    Set<String> services = new HashSet<>();
    root.read("services", all -> services.addAll(all.fields().keySet()));
    return new MergedComposeTree(
        name, applyProfiles(root, variables), services, variables, fileSystem);
  }

  /** Normalizes text into a project name, as Compose does. */
  public static String projectName(String text) {
    return text.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9_-]", "").replaceFirst("^[_-]+", "");
  }

  /** Removes the services that have profiles, unless COMPOSE_PROFILES activates one of them. */
  private static YamlCursor applyProfiles(YamlCursor root, VariableInterpolator variables) {
    Set<String> active =
        Arrays.stream(variables.valueOf(PROFILES_VARIABLE, root.location()).orElse("").split(","))
            .map(String::strip)
            .collect(toSet());
    Map<String, YamlValue> top = new LinkedHashMap<>(root.fields());
    root.read(
        "services",
        all -> {
          if (all.fields().size() > SERVICES_PER_STACK) {
            throw new ExpansionLimit.Exceeded(
                all.location(), "a stack may have at most " + SERVICES_PER_STACK + " services");
          }
          Map<String, YamlValue> enabled = new LinkedHashMap<>(all.fields());
          all.forEachField(
              (name, service) -> {
                if (!isEnabled(service, active)) enabled.remove(name);
              });
          top.put("services", new YamlValue.Mapping(all.location(), enabled));
        });
    return root.with(new YamlValue.Mapping(root.location(), top));
  }

  private static boolean isEnabled(YamlCursor service, Set<String> active) {
    List<String> profiles = new ArrayList<>();
    service.read("profiles", list -> profiles.addAll(list.asList().texts()));
    if (profiles.isEmpty() || active.contains("*")) return true;
    if (profiles.stream().anyMatch(active::contains)) return true;
    service.warn(
        "left out; to run it, add " + String.join(" or ", profiles) + " to " + PROFILES_VARIABLE);
    return false;
  }
}
