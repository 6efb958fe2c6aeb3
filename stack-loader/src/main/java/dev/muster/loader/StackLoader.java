package dev.muster.loader;

import com.google.common.collect.Lists;
import dev.muster.api.v1.StackSpec;
import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.merge.MergedComposeTree;
import dev.muster.loader.merge.StackFileMerger;
import dev.muster.loader.merge.YamlDocumentLoader;
import dev.muster.loader.render.ComposeConfigRenderer;
import dev.muster.loader.source.LocalStackFileSystem;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.spec.ImageBuild;
import dev.muster.loader.spec.StackReader;
import dev.muster.loader.values.YamlCursor;
import dev.muster.loader.variables.EnvFileParser;
import dev.muster.loader.variables.VariableInterpolator;
import dev.muster.loader.yaml.YamlValue;
import dev.muster.rules.ObjectNames;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The module's entry point: loads Compose and stack files. Every call blocks, and none needs a
 * cluster.
 */
public final class StackLoader {
  private static final String TEXT_NAME = "stack.yaml";
  private static final String PROJECT_NAME = "COMPOSE_PROJECT_NAME";

  private final StackFileSystem fileSystem;
  private final Map<String, String> environment;
  private final List<Supplier<SourceFile>> stackFiles = new ArrayList<>();
  private final List<Supplier<Optional<SourceFile>>> envFiles = new ArrayList<>();
  private final Diagnostics diagnostics = new Diagnostics();

  private StackLoader(StackFileSystem fileSystem, Map<String, String> environment) {
    this.fileSystem = fileSystem;
    this.environment = environment;
  }

  /**
   * Loads a stack from local files. Relative paths in them are resolved against the first file's
   * folder.
   *
   * @param stackFiles at least one; each overrides the earlier files, and "-" is standard input
   * @param envFiles files of variables, where later files win; if empty, .env beside the first file
   * @param environment variables that override those in any file
   */
  public static LoadedStack fromFiles(
      String stack,
      List<Path> stackFiles,
      List<Path> envFiles,
      Map<String, String> environment,
      InputStream stdin)
      throws LoadException {
    return forLocalFiles(stackFiles, envFiles, environment, stdin).load(stack);
  }

  /** Loads a stack from untrusted text, which can read no file and only the given variables. */
  public static LoadedStack fromText(String stack, String yaml, Map<String, String> variables)
      throws LoadException {
    var loader = new StackLoader(StackFileSystem.NONE, variables);
    loader.stackFiles.add(() -> SourceFile.of(TEXT_NAME, yaml));
    return loader.load(stack);
  }

  /**
   * Reads files as {@link #fromFiles} does, but for display, so it accepts settings that a deploy
   * would reject.
   *
   * @param stack the stack's name; if empty, the name that Compose would give the project
   */
  public static RenderedComposeFile render(
      Optional<String> stack,
      List<Path> stackFiles,
      List<Path> envFiles,
      Map<String, String> environment,
      InputStream stdin)
      throws LoadException {
    StackLoader loader = forLocalFiles(stackFiles, envFiles, environment, stdin);
    return new RenderedComposeFile(
        loader.read(stack, ComposeConfigRenderer::render), loader.diagnostics.warnings());
  }

  private static StackLoader forLocalFiles(
      List<Path> stackFiles,
      List<Path> envFiles,
      Map<String, String> environment,
      InputStream stdin)
      throws LoadException {
    if (stackFiles.isEmpty()) throw new LoadException(List.of("no stack file was given"));
    var folder = new LocalStackFileSystem(stackFiles.get(0), environment, stdin);
    var loader = new StackLoader(folder, environment);
    stackFiles.forEach(file -> loader.stackFiles.add(() -> folder.readArgument(file)));
    envFiles.forEach(file -> loader.envFiles.add(() -> Optional.of(folder.readArgument(file))));
    if (envFiles.isEmpty())
      loader.envFiles.add(() -> folder.readDotEnv("", new SourceLocation(".env", 0)));
    return loader;
  }

  private LoadedStack load(String stack) throws LoadException {
    Map<String, ImageBuild> builds = new HashMap<>();
    StackSpec spec = read(Optional.of(stack), tree -> StackReader.read(tree, builds));
    return new LoadedStack(spec, builds, diagnostics.warnings());
  }

  private <T> T read(Optional<String> stack, Function<MergedComposeTree, T> reader)
      throws LoadException {
    Optional<T> result = Optional.empty();
    try {
      result = mergeFiles(stack).map(reader);
    } catch (InvalidInputException e) {
      diagnostics.fatalError(e.location(), e);
    } catch (ExpansionLimit.Exceeded e) {
      diagnostics.fatalError(e.location(), e);
    }
    if (!diagnostics.errors().isEmpty()) throw new LoadException(diagnostics.errors());
    return result.orElseThrow();
  }

  private Optional<MergedComposeTree> mergeFiles(Optional<String> stack) {
    if (stack.isPresent() && !ObjectNames.isValid(stack.get())) {
      throw new InvalidInputException(
          new SourceLocation("'" + stack.get() + "'", 0),
          "not a stack's name; " + ObjectNames.RULE);
    }
    Map<String, String> all = variables(stack);
    var variables = new VariableInterpolator(all, diagnostics);
    var documents = new YamlDocumentLoader(fileSystem, diagnostics);
    List<YamlValue> parsed = new ArrayList<>();
    boolean allFilesRead = true;
    for (Supplier<SourceFile> file : stackFiles) {
      allFilesRead &= diagnostics.attempt(() -> parsed.addAll(documents.parse(file.get())));
    }
    // Stop if a file could not be read, since the remaining files alone would cause false errors.
    if (!allFilesRead) return Optional.empty();
    String name = stack.orElseGet(() -> projectName(parsed, variables));
    // The stack's name always overrides a COMPOSE_PROJECT_NAME that the user has set.
    all.put(PROJECT_NAME, name);
    return new StackFileMerger(documents, diagnostics)
        .merge(parsed, variables)
        .map(tree -> new YamlCursor("", tree, diagnostics))
        .map(root -> MergedComposeTree.of(name, root, variables, fileSystem));
  }

  private Map<String, String> variables(Optional<String> stack) {
    Map<String, String> all = new HashMap<>();
    stack.ifPresent(name -> all.put(PROJECT_NAME, name));
    var scope = new VariableInterpolator(environment, diagnostics);
    for (Supplier<Optional<SourceFile>> file : envFiles) {
      diagnostics.attempt(() -> file.get().ifPresent(text -> EnvFileParser.read(text, all, scope)));
    }
    all.putAll(environment);
    return all;
  }

  private String projectName(List<YamlValue> parsed, VariableInterpolator variables) {
    SourceLocation first = parsed.get(0).location();
    List<String> choices = new ArrayList<>();
    choices.add(variables.valueOf(PROJECT_NAME, first).orElse(""));
    for (YamlValue document : Lists.reverse(parsed)) {
      var root = new YamlCursor("", document, diagnostics);
      root.read(
          "name",
          name -> choices.add(name.with(variables.apply(name.resolveTags().value())).text()));
    }
    choices.add(fileSystem.absolutePath("", first).replaceFirst("(?s).*/", ""));
    String noName = "the folder's name makes no name for the stack; give one with --name";
    return choices.stream()
        .map(MergedComposeTree::projectName)
        .filter(name -> !name.isEmpty())
        .findFirst()
        .orElseThrow(() -> new InvalidInputException(first, noName));
  }
}
