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
public record EnvFileLoader(StackFileSystem fileSystem, VariableInterpolator variables) {
  /**
   * Reads "env_file". Later files override earlier files.
   *
   * @param serviceEnvironment the service's "environment", which the files may use besides the
   *     stack's variables
   * @param onQuotedValue called with the location of each file's first quoted value
   */
  public Map<String, String> environment(
      ConfigValue files,
      Map<String, String> serviceEnvironment,
      Consumer<SourceLocation> onQuotedValue) {
    return new EnvFileLoader(fileSystem, variables.withFallback(serviceEnvironment))
        .read(files, onQuotedValue);
  }

  /** Reads "label_file". As in Compose, these files cannot use the stack's variables. */
  public Map<String, String> labels(ConfigValue files) {
    return new EnvFileLoader(fileSystem, variables.withoutVariables()).read(files, line -> {});
  }

  private Map<String, String> read(ConfigValue files, Consumer<SourceLocation> onQuotedValue) {
    Map<String, String> values = new LinkedHashMap<>();
    files
        .normalized(KeyDefinition.MergeRule.LIST)
        .forEachItem(file -> readOne(file, values, onQuotedValue));
    return values;
  }

  private void readOne(
      ConfigValue file, Map<String, String> values, Consumer<SourceLocation> onQuotedValue) {
    ConfigValue path = file.isMapping() ? file.required("path") : file;
    Function<String, Optional<ConfigValue>> option =
        key -> file.isMapping() ? file.find(key) : Optional.empty();
    boolean required = option.apply("required").map(ConfigValue::asBoolean).orElse(true);
    boolean raw = option.apply("format").map(f -> f.choice(Map.of("raw", true))).orElse(false);
    Optional<SourceFile> source = fileSystem.read(path.text(), path.location());
    if (source.isEmpty()) {
      if (required)
        throw file.invalid(
            "there is no file " + fileSystem.absolutePath(path.text(), path.location()));
      return;
    }
    variables.charge(source.get().text(), file.location());
    if (raw) EnvFileParser.readRaw(source.get(), values, variables, file.diagnostics());
    else
      EnvFileParser.read(source.get(), values, variables, file.diagnostics()).stream()
          .limit(1)
          .forEach(onQuotedValue);
  }
}
