package dev.muster.loader.merge;

import static java.util.stream.Collectors.toSet;

import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.schema.KeyDefinition;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.variables.VariableInterpolator;
import dev.muster.loader.yaml.YamlValue;
import dev.muster.rules.InputLimits;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Removes the services that have profiles, unless COMPOSE_PROFILES activates one of them.
 */
public final class ProfileFilter {
  private static final String VARIABLE = "COMPOSE_PROFILES";

  private ProfileFilter() {}

  public static ConfigValue apply(ConfigValue root, VariableInterpolator variables) {
    Set<String> active =
        Arrays.stream(variables.valueOf(VARIABLE, root.place()).orElse("").split(","))
            .map(String::strip)
            .collect(toSet());
    Map<String, YamlValue> top = new LinkedHashMap<>(root.fields());
    root.read(
        "services",
        all -> {
          if (all.fields().size() > InputLimits.SERVICES_PER_STACK) {
            throw new ExpansionLimit.Exceeded(
                all.place(),
                "a stack may have at most " + InputLimits.SERVICES_PER_STACK + " services");
          }
          Map<String, YamlValue> running = new LinkedHashMap<>(all.fields());
          all.eachField(
              (name, service) -> {
                if (!enabled(service, active)) running.remove(name);
              });
          top.put("services", new YamlValue.Fields(all.place(), running));
        });
    return new ConfigValue("", new YamlValue.Fields(root.place(), top), root.findings());
  }

  private static boolean enabled(ConfigValue service, Set<String> active) {
    List<String> profiles = new ArrayList<>();
    service.read("profiles", list -> profiles.addAll(list.as(KeyDefinition.Merging.LIST).texts()));
    if (profiles.isEmpty() || active.contains("*")) return true;
    if (profiles.stream().anyMatch(active::contains)) return true;
    service.warn("left out; to run it, add " + String.join(" or ", profiles) + " to " + VARIABLE);
    return false;
  }
}
