package dev.muster.loader.values;

import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.variables.EnvFileParser;
import dev.muster.loader.variables.VariableInterpolator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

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
      YamlCursor files,
      Map<String, String> serviceEnvironment,
      Consumer<SourceLocation> onQuotedValue) {
    return read(files, variables.withFallback(serviceEnvironment), onQuotedValue);
  }

  /** Reads "label_file". As in Compose, these files cannot use the stack's variables. */
  public Map<String, String> labels(YamlCursor files) {
    return read(files, variables.withoutVariables(), line -> {});
  }

  private Map<String, String> read(
      YamlCursor files, VariableInterpolator scope, Consumer<SourceLocation> onQuotedValue) {
    Map<String, String> values = new LinkedHashMap<>();
    files.asList().forEachItem(file -> readOne(file, scope, values).ifPresent(onQuotedValue));
    return values;
  }

  /** Adds the file's variables to the map, and returns the location of its first quoted value. */
  private Optional<SourceLocation> readOne(
      YamlCursor file, VariableInterpolator scope, Map<String, String> values) {
    YamlCursor path = file.selfOr("path");
    boolean required = file.option("required").map(YamlCursor::asBoolean).orElse(true);
    boolean raw = file.option("format").map(f -> f.choice(Map.of("raw", true))).orElse(false);
    Optional<SourceFile> source = fileSystem.read(path.text(), path.location());
    if (source.isEmpty()) {
      if (!required) return Optional.empty();
      throw file.invalid(
          "there is no file " + fileSystem.absolutePath(path.text(), path.location()));
    }
    scope.charge(source.get().text(), file.location());
    if (!raw) return EnvFileParser.read(source.get(), values, scope).stream().findFirst();
    EnvFileParser.readRaw(source.get(), values, scope);
    return Optional.empty();
  }
}
