package dev.muster.loader;

import com.google.common.collect.Lists;
import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.merge.MergedStack;
import dev.muster.loader.merge.ProfileFilter;
import dev.muster.loader.merge.StackFileMerger;
import dev.muster.loader.merge.YamlDocumentLoader;
import dev.muster.loader.render.StackRenderer;
import dev.muster.loader.source.LocalStackFileSystem;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.spec.StackReader;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.variables.EnvFileParser;
import dev.muster.loader.variables.VariableInterpolator;
import dev.muster.loader.yaml.YamlValue;
import dev.muster.rules.ResourceNames;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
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
  private final List<Supplier<SourceFile>> stackFiles;
  private final List<Supplier<Optional<SourceFile>>> envFiles;
  private final Map<String, String> environment;
  private final Diagnostics diagnostics = new Diagnostics();

  private StackLoader(
      StackFileSystem fileSystem,
      List<Supplier<SourceFile>> stackFiles,
      List<Supplier<Optional<SourceFile>>> envFiles,
      Map<String, String> environment) {
    this.fileSystem = fileSystem;
    this.stackFiles = stackFiles;
    this.envFiles = envFiles;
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
    return new StackLoader(
            StackFileSystem.NONE,
            List.of(() -> SourceFile.of(TEXT_NAME, yaml)),
            List.of(),
            variables)
        .load(stack);
  }

  /**
   * Reads files as {@link #fromFiles} does, but for display, so it accepts settings that a deploy
   * would reject.
   *
   * @param stack the stack's name; if empty, the name that Compose would give the project
   */
  public static RenderedStack render(
      Optional<String> stack,
      List<Path> stackFiles,
      List<Path> envFiles,
      Map<String, String> environment,
      InputStream stdin)
      throws LoadException {
    StackLoader loader = forLocalFiles(stackFiles, envFiles, environment, stdin);
    return new RenderedStack(
        loader.read(stack, StackRenderer::render), loader.diagnostics.warnings());
  }

  private static StackLoader forLocalFiles(
      List<Path> stackFiles,
      List<Path> envFiles,
      Map<String, String> environment,
      InputStream stdin)
      throws LoadException {
    if (stackFiles.isEmpty()) throw new LoadException(List.of("no stack file was given"));
    var folder = new LocalStackFileSystem(stackFiles.get(0), environment, stdin);
    List<Supplier<SourceFile>> sources = new ArrayList<>();
    stackFiles.forEach(file -> sources.add(() -> folder.readArgument(file)));
    List<Supplier<Optional<SourceFile>>> variables = new ArrayList<>();
    envFiles.forEach(file -> variables.add(() -> Optional.of(folder.readArgument(file))));
    if (envFiles.isEmpty())
      variables.add(() -> folder.readDotEnv("", new SourceLocation(".env", 0)));
    return new StackLoader(folder, sources, variables, environment);
  }

  private LoadedStack load(String stack) throws LoadException {
    return new LoadedStack(read(Optional.of(stack), StackReader::read), diagnostics.warnings());
  }

  private <T> T read(Optional<String> stack, Function<MergedStack, T> reader) throws LoadException {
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

  private Optional<MergedStack> mergeFiles(Optional<String> stack) {
    if (stack.isPresent() && !ResourceNames.isValid(stack.get())) {
      throw new InvalidInputException(
          new SourceLocation("'" + stack.get() + "'", 0),
          "not a stack's name; " + ResourceNames.RULE);
    }
    Map<String, String> all = variables(stack);
    var variables = new VariableInterpolator(all, diagnostics);
    var documents = new YamlDocumentLoader(fileSystem, diagnostics);
    List<YamlValue> parsedDocuments = new ArrayList<>();
    boolean allFilesRead = true;
    for (Supplier<SourceFile> file : stackFiles) {
      allFilesRead &=
          diagnostics.attempt(() -> parsedDocuments.addAll(documents.parse(file.get())));
    }
    // Stop if a file could not be read, since the remaining files alone would cause false errors.
    if (!allFilesRead) return Optional.empty();
    String name = stack.orElseGet(() -> projectName(parsedDocuments, variables));
    // The stack's name always overrides a COMPOSE_PROJECT_NAME that the user has set.
    all.put(PROJECT_NAME, name);
    return new StackFileMerger(documents, diagnostics)
        .merge(parsedDocuments, variables)
        .map(tree -> toMergedStack(name, new ConfigValue("", tree, diagnostics), variables));
  }

  private MergedStack toMergedStack(String name, ConfigValue root, VariableInterpolator variables) {
    Set<String> services = new HashSet<>();
    root.read("services", all -> services.addAll(all.fields().keySet()));
    return new MergedStack(
        name, ProfileFilter.apply(root, variables), services, variables, fileSystem);
  }

  private Map<String, String> variables(Optional<String> stack) {
    Map<String, String> all = new HashMap<>();
    stack.ifPresent(name -> all.put(PROJECT_NAME, name));
    var envFileInterpolator = new VariableInterpolator(environment, diagnostics);
    for (Supplier<Optional<SourceFile>> file : envFiles) {
      diagnostics.attempt(
          () ->
              file.get()
                  .ifPresent(
                      source -> EnvFileParser.read(source, all, envFileInterpolator, diagnostics)));
    }
    all.putAll(environment);
    return all;
  }

  private String projectName(List<YamlValue> parsedDocuments, VariableInterpolator variables) {
    SourceLocation first = parsedDocuments.get(0).location();
    List<String> choices = new ArrayList<>();
    choices.add(variables.valueOf(PROJECT_NAME, first).orElse(""));
    for (YamlValue document : Lists.reverse(parsedDocuments)) {
      new ConfigValue("", document, diagnostics)
          .read(
              "name",
              name ->
                  choices.add(
                      new ConfigValue(
                              "name", variables.apply(name.resolveTags().value()), diagnostics)
                          .text()));
    }
    choices.add(fileSystem.absolutePath("", first).replaceFirst("(?s).*/", ""));
    return choices.stream()
        .map(MergedStack::projectName)
        .filter(name -> !name.isEmpty())
        .findFirst()
        .orElseThrow(
            () ->
                new InvalidInputException(
                    first, "the folder's name makes no name for the stack; give one with --name"));
  }
}
