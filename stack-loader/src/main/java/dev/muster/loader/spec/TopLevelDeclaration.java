package dev.muster.loader.spec;

import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.ObjectNames;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * What every top-level network, volume, secret and config declares: its full name, and whether it
 * is external to the stack.
 */
record TopLevelDeclaration(String name, boolean external) {
  private static final Pattern KEY = Pattern.compile("[a-zA-Z0-9._-]+");
  private static final List<String> CREATION_OPTIONS =
      List.of("driver", "driver_opts", "labels", "internal", "ipam");

  static TopLevelDeclaration read(String stack, String key, YamlCursor from) {
    if (!KEY.matcher(key).matches()) {
      throw from.invalid("a name may hold only letters, digits, '_', '-' and '.'");
    }
    Optional<YamlCursor> externalValue = from.find("external");
    boolean external =
        externalValue.map(given -> given.isMapping() || given.asBoolean()).orElse(false);
    Optional<String> name = nameIn(from);
    // Legacy Compose formats put the name under "external".
    Optional<String> legacy =
        externalValue.filter(YamlCursor::isMapping).flatMap(TopLevelDeclaration::nameIn);
    if (name.isPresent() && legacy.isPresent() && !name.equals(legacy)) {
      throw from.invalid("'name' and 'external.name' differ; keep one of the two");
    }
    if (external) {
      for (String option : CREATION_OPTIONS) {
        from.read(option, given -> given.warn("ignored, as what is external is never created"));
      }
    }
    return new TopLevelDeclaration(
        name.or(() -> legacy).orElse(external ? key : ObjectNames.scoped(stack, key)), external);
  }

  private static Optional<String> nameIn(YamlCursor mapping) {
    return mapping.find("name").map(YamlCursor::text).filter(name -> !name.isEmpty());
  }
}
