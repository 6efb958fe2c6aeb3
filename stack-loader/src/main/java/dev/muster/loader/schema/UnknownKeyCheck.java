package dev.muster.loader.schema;

import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.SpellingSuggestion;
import dev.muster.loader.yaml.YamlValue;
import java.util.Set;

/** Checks a tree's keys against {@link ComposeSchema}, so that no key is silently ignored. */
public final class UnknownKeyCheck {
  private final Diagnostics diagnostics;
  private final boolean deploying;

  private UnknownKeyCheck(Diagnostics diagnostics, boolean deploying) {
    this.diagnostics = diagnostics;
    this.deploying = deploying;
  }

  /** Reports the keys that are not in the Compose Specification. */
  public static void checkSpelling(
      YamlValue value, String section, String path, Diagnostics diagnostics) {
    new UnknownKeyCheck(diagnostics, false).walk(value, section, path);
  }

  /** Reports the valid keys that a deploy ignores or refuses. */
  public static void checkUnsupportedKeys(YamlValue root, Diagnostics diagnostics) {
    new UnknownKeyCheck(diagnostics, true).walk(root, ComposeSchema.TOP, "");
  }

  private void walk(YamlValue value, String section, String path) {
    if (ComposeSchema.keysIn(section).isEmpty()) return;
    if (value instanceof YamlValue.Replacement replacement) {
      walk(replacement.value(), section, path);
    } else if (value instanceof YamlValue.Sequence list) {
      // A list in place of a mapping of names is left to that section's reader.
      if (ComposeSchema.keysIn(section).containsKey(ComposeSchema.ANY_NAME)) return;
      for (int i = 0; i < list.items().size(); i++) {
        walk(list.items().get(i), section, path + "[" + i + "]");
      }
    } else if (value instanceof YamlValue.Mapping mapping) {
      mapping.fields().forEach((name, child) -> checkField(name, child, section, path));
    }
  }

  private void checkField(String name, YamlValue value, String section, String parentPath) {
    String path = ComposeSchema.join(parentPath, name);
    String schemaKey = ComposeSchema.schemaKey(section, name);
    if (schemaKey.startsWith("x-")) return;
    KeyDefinition key = ComposeSchema.keysIn(section).get(schemaKey);
    if (key == null) {
      if (!deploying)
        diagnostics.error(value.location(), path + ": unknown key" + hint(section, name));
      return;
    }
    switch (deploying ? key.treatment() : KeyDefinition.Treatment.READ) {
      case READ -> walk(value, ComposeSchema.join(section, schemaKey), path);
      case NO_EFFECT -> {}
      case IGNORED -> diagnostics.warn(value.location(), path + ": ignored; " + key.advice());
      case REFUSED ->
          diagnostics.error(value.location(), path + ": not supported; " + key.advice());
    }
  }

  // Suggests a spelling, or else a section where the key is valid, since the likely cause is wrong
  // indentation.
  private static String hint(String section, String name) {
    String spelling = SpellingSuggestion.suggest(ComposeSchema.keysIn(section).keySet(), name);
    Set<String> validSections = ComposeSchema.sectionsWith(name);
    if (!spelling.isEmpty() || validSections.isEmpty()) return spelling;
    String validSection =
        validSections.stream()
            .filter(other -> other.startsWith(section))
            .findFirst()
            .orElse(validSections.iterator().next());
    return validSection.equals(ComposeSchema.TOP)
        ? "; it belongs at the top level"
        : "; it belongs under " + validSection;
  }
}
