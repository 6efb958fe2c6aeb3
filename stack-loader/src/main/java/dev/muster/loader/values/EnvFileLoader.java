package dev.muster.loader.values;

import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.schema.KeyDefinition;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.variables.EnvFileParser;
import dev.muster.loader.variables.VariableInterpolator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/** Reads the files that a service names under "env_file" or "label_file". */
public record EnvFileLoader(StackFileSystem surroundings, VariableInterpolator variables) {
  /**
   * Reads "env_file". Later files override earlier files.
   *
   * @param own the service's "environment", which the files may use besides the stack's variables
   * @param quoted called with the location of each file's first quoted value
   */
  public Map<String, String> environment(
      ConfigValue files, Map<String, String> own, Consumer<SourceLocation> quoted) {
    return new EnvFileLoader(surroundings, variables.orElse(own)).read(files, quoted);
  }

  /**
   * Reads "label_file". As in Compose, these files cannot use the stack's variables.
   */
  public Map<String, String> labels(ConfigValue files) {
    return new EnvFileLoader(surroundings, variables.blank()).read(files, line -> {});
  }

  private Map<String, String> read(ConfigValue files, Consumer<SourceLocation> quoted) {
    Map<String, String> values = new LinkedHashMap<>();
    files.as(KeyDefinition.Merging.LIST).eachItem(file -> readOne(file, values, quoted));
    return values;
  }

  private void readOne(
      ConfigValue file, Map<String, String> values, Consumer<SourceLocation> quoted) {
    ConfigValue path = file.isMapping() ? file.required("path") : file;
    Function<String, Optional<ConfigValue>> option =
        key -> file.isMapping() ? file.find(key) : Optional.empty();
    boolean required = option.apply("required").map(ConfigValue::flag).orElse(true);
    boolean raw = option.apply("format").map(f -> f.choice(Map.of("raw", true))).orElse(false);
    Optional<SourceFile> source = surroundings.read(path.text(), path.place());
    if (source.isEmpty()) {
      if (required)
        throw file.invalid("there is no file " + surroundings.absolute(path.text(), path.place()));
      return;
    }
    variables.payFor(source.get().text(), file.place());
    if (raw) EnvFileParser.readRaw(source.get(), values, variables, file.findings());
    else
      EnvFileParser.read(source.get(), values, variables, file.findings()).stream()
          .limit(1)
          .forEach(quoted);
  }
}
