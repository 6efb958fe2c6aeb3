package dev.muster.loader.merge;

import com.google.common.collect.Maps;
import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.schema.ComposeSchema;
import dev.muster.loader.schema.OverrideMerger;
import dev.muster.loader.schema.UnknownKeyCheck;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.values.YamlCursor;
import dev.muster.loader.variables.EnvFileParser;
import dev.muster.loader.variables.VariableInterpolator;
import dev.muster.loader.yaml.YamlValue;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Merges a stack's YAML documents in order, resolving variables, "include" and "extends" in each.
 */
public final class StackFileMerger {
  private static final int MAX_INCLUDE_DEPTH = 16;
  private static final Set<String> INCLUDED_SECTIONS =
      Set.of("services", "networks", "volumes", "secrets", "configs");

  private final YamlDocumentLoader documents;
  private final Diagnostics diagnostics;
  private final Deque<String> includeStack = new ArrayDeque<>();
  private boolean allFilesRead = true;

  public StackFileMerger(YamlDocumentLoader documents, Diagnostics diagnostics) {
    this.documents = documents;
    this.diagnostics = diagnostics;
  }

  /**
   * Returns empty if an included file could not be read, since a partial tree would cause false
   * errors.
   */
  public Optional<YamlValue> merge(List<YamlValue> parsed, VariableInterpolator variables) {
    YamlValue merged = project(parsed, variables);
    return allFilesRead ? Optional.of(merged) : Optional.empty();
  }

  private YamlValue project(List<YamlValue> parsed, VariableInterpolator variables) {
    List<YamlValue> layers = new ArrayList<>();
    var extendsResolver = new ExtendsResolver(documents, variables, diagnostics);
    for (YamlValue each : parsed) {
      YamlValue document = variables.apply(each);
      UnknownKeyCheck.checkSpelling(document, ComposeSchema.TOP, "", diagnostics);
      YamlCursor root = new YamlCursor("", document, diagnostics);
      Consumer<YamlCursor> include =
          item ->
              allFilesRead &= diagnostics.attempt(() -> layers.add(loadInclude(item, variables)));
      root.read("include", list -> list.resolveTags().forEachItem(include));
      layers.add(extendsResolver.resolve(root));
    }
    return OverrideMerger.all(layers);
  }

  private YamlValue loadInclude(YamlCursor item, VariableInterpolator outer) {
    List<YamlCursor> paths = each(item.selfOr("path"));
    if (paths.isEmpty()) throw item.invalid("'path' names no file");
    List<SourceFile> sources = paths.stream().map(documents::source).toList();
    Optional<YamlCursor> named = item.option("project_directory");
    String folder =
        named.map(documents::absolutePath).orElseGet(() -> documents.folderOf(paths.get(0)));
    String first = documents.absolutePath(paths.get(0));
    if (includeStack.contains(first)) {
      throw item.invalid(
          "files include each other: " + String.join(" -> ", includeStack) + " -> " + first);
    }
    if (includeStack.size() == MAX_INCLUDE_DEPTH) {
      throw new ExpansionLimit.Exceeded(
          item.location(), "includes are nested more than " + MAX_INCLUDE_DEPTH + " deep");
    }
    List<YamlValue> parsed =
        sources.stream()
            .flatMap(source -> documents.parse(source.withFolder(folder)).stream())
            .toList();
    VariableInterpolator variables = variables(item, folder, outer);
    includeStack.addLast(first);
    var project = (YamlValue.Mapping) project(parsed, variables);
    includeStack.removeLast();
    return new YamlValue.Mapping(
        project.location(), Maps.filterKeys(project.fields(), INCLUDED_SECTIONS::contains));
  }

  private VariableInterpolator variables(
      YamlCursor item, String folder, VariableInterpolator outer) {
    Optional<YamlCursor> named = item.option("env_file");
    List<SourceFile> files =
        named.isPresent()
            ? each(named.get()).stream().map(documents::source).toList()
            : documents.dotEnv(folder, item.location()).stream().toList();
    Map<String, String> own = new HashMap<>();
    for (SourceFile file : files) EnvFileParser.read(file, own, outer);
    return outer.withFallback(own);
  }

  private static List<YamlCursor> each(YamlCursor paths) {
    List<YamlCursor> each = new ArrayList<>();
    paths.asList().forEachItem(each::add);
    return each;
  }
}
