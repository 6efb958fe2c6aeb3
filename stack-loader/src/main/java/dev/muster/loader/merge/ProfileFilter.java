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

/** Removes the services that have profiles, unless COMPOSE_PROFILES activates one of them. */
public final class ProfileFilter {
  private static final String PROFILES_VARIABLE = "COMPOSE_PROFILES";

  private ProfileFilter() {}

  public static ConfigValue apply(ConfigValue root, VariableInterpolator variables) {
    Set<String> active =
        Arrays.stream(variables.valueOf(PROFILES_VARIABLE, root.location()).orElse("").split(","))
            .map(String::strip)
            .collect(toSet());
    Map<String, YamlValue> top = new LinkedHashMap<>(root.fields());
    root.read(
        "services",
        all -> {
          if (all.fields().size() > InputLimits.SERVICES_PER_STACK) {
            throw new ExpansionLimit.Exceeded(
                all.location(),
                "a stack may have at most " + InputLimits.SERVICES_PER_STACK + " services");
          }
          Map<String, YamlValue> enabledServices = new LinkedHashMap<>(all.fields());
          all.forEachField(
              (name, service) -> {
                if (!isEnabled(service, active)) enabledServices.remove(name);
              });
          top.put("services", new YamlValue.Mapping(all.location(), enabledServices));
        });
    return new ConfigValue("", new YamlValue.Mapping(root.location(), top), root.diagnostics());
  }

  private static boolean isEnabled(ConfigValue service, Set<String> active) {
    List<String> profiles = new ArrayList<>();
    service.read(
        "profiles", list -> profiles.addAll(list.normalized(KeyDefinition.MergeRule.LIST).texts()));
    if (profiles.isEmpty() || active.contains("*")) return true;
    if (profiles.stream().anyMatch(active::contains)) return true;
    service.warn(
        "left out; to run it, add " + String.join(" or ", profiles) + " to " + PROFILES_VARIABLE);
    return false;
  }
}
