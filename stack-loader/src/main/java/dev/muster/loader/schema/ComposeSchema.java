package dev.muster.loader.schema;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableTable;
import dev.muster.loader.schema.KeyDefinition.Treatment;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * The table of all Compose keys, loaded from keys.txt. Keys are grouped by section, which is a path
 * such as "services.*.ports".
 */
public final class ComposeSchema {
  public static final String TOP = "";
  public static final String SERVICE = "services.*";
  static final String ANY_NAME = "*";
  private static final ImmutableTable<String, String, KeyDefinition> TABLE = table();

  private ComposeSchema() {}

  /** Returns the keys by full path, without descending into keys that a deploy does not read. */
  public static Map<String, KeyDefinition> all() {
    Map<String, KeyDefinition> all = new LinkedHashMap<>();
    collect(TOP, all);
    return all;
  }

  private static void collect(String section, Map<String, KeyDefinition> all) {
    keysIn(section).forEach((name, key) -> all.put(join(section, name), key));
    for (var key : keysIn(section).entrySet()) {
      if (key.getValue().treatment() == Treatment.READ) collect(join(section, key.getKey()), all);
    }
  }

  /** Returns a section's keys. Empty for a section of free-form data, such as "environment". */
  public static Map<String, KeyDefinition> keysIn(String section) {
    return TABLE.row(section);
  }

  static Set<String> sectionsWith(String name) {
    return TABLE.column(name).keySet();
  }

  /**
   * Returns the name under which the table lists a key: "*" in a section whose keys the user
   * chooses.
   */
  public static String schemaKey(String section, String name) {
    return TABLE.contains(section, ANY_NAME) ? ANY_NAME : name;
  }

  public static String join(String path, String name) {
    return path.isEmpty() ? name : path + "." + name;
  }

  private static ImmutableTable<String, String, KeyDefinition> table() {
    ImmutableTable.Builder<String, String, KeyDefinition> table = ImmutableTable.builder();
    List<String> sections = List.of();
    for (String line : lines()) {
      if (line.isEmpty() || line.startsWith("#")) continue;
      if (line.startsWith("[")) {
        sections = Splitter.on(' ').splitToList(line.substring(1, line.length() - 1));
        continue;
      }
      String[] halves = line.split("\\|", 2);
      List<String> words = Splitter.on(' ').omitEmptyStrings().splitToList(halves[0]);
      var key =
          new KeyDefinition(
              Treatment.valueOf(words.get(0).toUpperCase(Locale.ROOT)),
              ComposeValueType.valueOf(words.get(1).replace("!", "").toUpperCase(Locale.ROOT)),
              words.get(1).endsWith("!"),
              halves.length == 2 ? halves[1].strip() : "");
      for (String section : sections) {
        words.subList(2, words.size()).forEach(name -> table.put(section, name, key));
      }
    }
    return table.buildOrThrow();
  }

  private static List<String> lines() {
    try (InputStream in = requireNonNull(ComposeSchema.class.getResourceAsStream("keys.txt"))) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8).lines().toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
