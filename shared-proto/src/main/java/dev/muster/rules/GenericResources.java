package dev.muster.rules;

import dev.muster.api.v1.Resources;
import dev.muster.store.v1.TaskBindings;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Rules for the resources that an engine's node-generic-resources advertise, such as GPUs. */
public final class GenericResources {
  // The kind becomes part of a variable's name.
  private static final Pattern KIND = Pattern.compile("[\\w./-]{1,64}");
  // Small enough that the sum over a node's tasks cannot overflow.
  private static final long MAX_UNITS = 1L << 44;

  private GenericResources() {}

  /** Why a task cannot reserve so many of the kind; empty if it can. */
  public static Optional<String> validate(String kind, long units) {
    if (!KIND.matcher(kind).matches())
      return Optional.of("'" + kind + "' is not a kind of resource such as GPU");
    return units < 1 || units > MAX_UNITS
        ? Optional.of("the number of " + kind + " must be from 1 to " + MAX_UNITS)
        : Optional.empty();
  }

  /** The variables by which Swarm tells a container, and NVIDIA's runtime, what the task holds. */
  public static Map<String, String> environment(Resources reserved, TaskBindings bindings) {
    Map<String, String> variables = new TreeMap<>();
    reserved
        .getGenericMap()
        .forEach(
            (kind, units) ->
                variables.put(
                    "DOCKER_RESOURCE_" + kind.toUpperCase(Locale.ROOT),
                    bindings.containsGenericUnits(kind)
                        ? String.join(",", bindings.getGenericUnitsOrThrow(kind).getNamesList())
                        : Long.toString(units)));
    return variables;
  }
}
