package dev.muster.loader.spec;

import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.values.EnvFileLoader;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.PlaceholderExpander;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * Reads name-value pairs, such as environment variables and labels, from a list, a mapping or
 * files.
 */
final class KeyValueReader {
  private final EnvFileLoader files;

  KeyValueReader(EnvFileLoader files) {
    this.files = files;
  }

  Map<String, String> environment(YamlCursor service) {
    Map<String, String> written = new LinkedHashMap<>();
    Set<String> named = new HashSet<>();
    BiConsumer<String, YamlCursor> addVariable =
        (name, value) -> {
          named.add(name);
          variable(name, value).ifPresent(text -> written.put(name, checkTemplate(value, text)));
        };
    service.read("environment", all -> all.asPairs().forEachField(addVariable));
    Map<String, String> values = new LinkedHashMap<>();
    service.read(
        "env_file",
        list -> {
          values.putAll(files.environment(list, written, line -> warnAboutQuotes(list, line)));
          values.keySet().removeAll(named);
          values.values().forEach(value -> checkTemplate(list, value));
        });
    values.putAll(written);
    return values;
  }

  Map<String, String> containerLabels(YamlCursor service) {
    Map<String, String> labels = new LinkedHashMap<>();
    service.read(
        "label_file",
        list -> {
          labels.putAll(files.labels(list));
          labels.forEach((name, value) -> checkLabel(name, value, list));
        });
    service.read("labels", written -> labels.putAll(labels(written)));
    return labels;
  }

  static Map<String, String> labels(YamlCursor from) {
    Map<String, String> labels = pairs(from);
    from.asPairs()
        .forEachField((name, label) -> checkLabel(name, labels.getOrDefault(name, ""), label));
    return labels;
  }

  static Map<String, String> pairs(YamlCursor from) {
    Map<String, String> pairs = new LinkedHashMap<>();
    from.asPairs()
        .forEachField((name, value) -> pairs.put(name, value.isNull() ? "" : value.scalarText()));
    return pairs;
  }

  /** Returns the text unchanged, or throws if a template in it is invalid. */
  static String checkTemplate(YamlCursor at, String text) {
    Optional<String> error = PlaceholderExpander.findError(text);
    if (error.isPresent()) throw at.invalid(error.get());
    return text;
  }

  private Optional<String> variable(String name, YamlCursor value) {
    if (name.isEmpty()
        || name.contains("=")
        || name.indexOf(0) >= 0
        || !name.equals(name.strip())) {
      throw value.invalid("'" + name + "' cannot be a variable's name; write NAME=value");
    }
    return value.isNull()
        ? files.variables().valueInFile(name, value.location())
        : Optional.of(value.scalarText());
  }

  private static void warnAboutQuotes(YamlCursor list, SourceLocation line) {
    list.diagnostics()
        .warn(
            line,
            "the quotes around this file's values are dropped, as in Compose; to keep them, as"
                + " 'docker stack deploy' does, give the env_file 'format: raw'");
  }

  private static void checkLabel(String name, String value, YamlCursor at) {
    if (name.isBlank()) {
      at.error("a label needs a name");
    } else {
      MusterLabels.validate(name, value).ifPresent(error -> at.error("'" + name + "' " + error));
    }
  }
}
