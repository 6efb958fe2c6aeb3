package dev.muster.loader;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.variables.EnvFileParser;
import dev.muster.loader.variables.VariableInterpolator;
import dev.muster.rules.ContainerSettingsNormalizer;
import dev.muster.rules.PlaceholderExpander;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The Jazzer target that scripts/fuzz runs. Any exception other than {@link LoadException} is a
 * bug.
 */
public final class LoaderFuzzer {
  private static final Map<String, String> VARIABLES = Map.of("A", "1", "EMPTY", "");

  private LoaderFuzzer() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    String text = new String(input, StandardCharsets.UTF_8);
    var findings = new Diagnostics();
    try {
      SourceFile source = SourceFile.read(".env", new ByteArrayInputStream(input));
      EnvFileParser.read(source, new HashMap<>(), new VariableInterpolator(VARIABLES, findings));
    } catch (InvalidInputException | ExpansionLimit.Exceeded refused) {
      // As it should be.
    }
    try {
      check(StackLoader.fromText("shop", text, VARIABLES).spec());
    } catch (LoadException refused) {
      if (!refused.getMessage().startsWith("stack.yaml:")) throw new AssertionError(refused);
    }
    // A rendering reads the files that a stack names, and made-up names must not reach the disk.
    if (Stream.of("file", "include", "\\").anyMatch(text::contains)) return;
    try {
      RenderedComposeFile stack =
          StackLoader.render(
              Optional.of("shop"),
              List.of(Path.of("-")),
              List.of(),
              VARIABLES,
              new ByteArrayInputStream(input));
      if (!stack.yaml().startsWith("name: shop\n")) throw new AssertionError(stack.yaml());
    } catch (LoadException refused) {
      if (!refused.getMessage().startsWith("<stdin>:")) throw new AssertionError(refused);
    }
  }

  /** The gateway accepts what the loader does, as it stands. */
  private static void check(StackSpec spec) {
    for (ServiceSpec service : spec.getServicesList()) {
      ContainerSettings settings = service.getTemplate().getContainer();
      if (!ContainerSettingsNormalizer.normalize(settings).equals(settings)
          || !ContainerSettingsNormalizer.validate(settings).isEmpty()
          || !PlaceholderExpander.errors(service.getTemplate()).isEmpty()) {
        throw new AssertionError(service);
      }
    }
  }
}
