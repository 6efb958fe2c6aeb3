package dev.muster.loader.schema;

import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.SpellingSuggestion;
import dev.muster.loader.yaml.YamlValue;
import java.util.Set;

/**
 * Checks a tree's keys against {@link ComposeSchema}, so that no key is silently ignored.
 */
public final class UnknownKeyCheck {
  private final Diagnostics findings;
  private final boolean deploying;

  private UnknownKeyCheck(Diagnostics findings, boolean deploying) {
    this.findings = findings;
    this.deploying = deploying;
  }

  /**
   * Reports the keys that are not in the Compose Specification.
   */
  public static void spelling(YamlValue value, String section, String path, Diagnostics findings) {
    new UnknownKeyCheck(findings, false).walk(value, section, path);
  }

  /**
   * Reports the valid keys that a deploy ignores or refuses.
   */
  public static void treatments(YamlValue root, Diagnostics findings) {
    new UnknownKeyCheck(findings, true).walk(root, ComposeSchema.TOP, "");
  }

  private void walk(YamlValue value, String section, String path) {
    if (ComposeSchema.in(section).isEmpty()) return;
    if (value instanceof YamlValue.Replacement replacement) {
      walk(replacement.value(), section, path);
    } else if (value instanceof YamlValue.Items list) {
      // A list in place of a mapping of names is left to that section's reader.
      if (ComposeSchema.in(section).containsKey(ComposeSchema.ANY_NAME)) return;
      for (int i = 0; i < list.items().size(); i++) {
        walk(list.items().get(i), section, path + "[" + i + "]");
      }
    } else if (value instanceof YamlValue.Fields mapping) {
      mapping
          .fields()
          .forEach((name, child) -> field(name, child, section, ComposeSchema.join(path, name)));
    }
  }

  private void field(String name, YamlValue value, String section, String path) {
    String listed = ComposeSchema.listedAs(section, name);
    if (listed.startsWith("x-")) return;
    KeyDefinition key = ComposeSchema.in(section).get(listed);
    if (key == null) {
      if (!deploying) findings.error(value.place(), path + ": unknown key" + hint(section, name));
      return;
    }
    switch (deploying ? key.treatment() : KeyDefinition.Treatment.READ) {
      case READ -> walk(value, ComposeSchema.join(section, listed), path);
      case NO_EFFECT -> {}
      case IGNORED -> findings.warn(value.place(), path + ": ignored; " + key.advice());
      case REFUSED -> findings.error(value.place(), path + ": not supported; " + key.advice());
    }
  }

  // Suggests a spelling, or else a section where the key is valid, since the likely cause is wrong
  // indentation.
  private static String hint(String section, String name) {
    String spelling = SpellingSuggestion.among(ComposeSchema.in(section).keySet(), name);
    Set<String> homes = ComposeSchema.sectionsWith(name);
    if (!spelling.isEmpty() || homes.isEmpty()) return spelling;
    String home =
        homes.stream()
            .filter(other -> other.startsWith(section))
            .findFirst()
            .orElse(homes.iterator().next());
    return home.equals(ComposeSchema.TOP)
        ? "; it belongs at the top level"
        : "; it belongs under " + home;
  }
}
