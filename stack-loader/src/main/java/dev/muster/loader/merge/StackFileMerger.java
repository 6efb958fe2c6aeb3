package dev.muster.loader.merge;

import com.google.common.collect.Maps;
import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.schema.ComposeSchema;
import dev.muster.loader.schema.KeyDefinition;
import dev.muster.loader.schema.OverrideMerger;
import dev.muster.loader.schema.UnknownKeyCheck;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.values.ConfigValue;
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

/**
 * Merges a stack's YAML documents in order, resolving variables, "include" and "extends" in each.
 */
public final class StackFileMerger {
  private static final int DEEPEST = 16;
  private static final Set<String> INCLUDED =
      Set.of("services", "networks", "volumes", "secrets", "configs");

  private final YamlDocumentLoader documents;
  private final Diagnostics findings;
  private final Deque<String> including = new ArrayDeque<>();
  private boolean whole = true;

  public StackFileMerger(YamlDocumentLoader documents, Diagnostics findings) {
    this.documents = documents;
    this.findings = findings;
  }

  /**
   * Returns empty if an included file could not be read, since a partial tree would cause false errors.
   */
  public Optional<YamlValue> assemble(List<YamlValue> written, VariableInterpolator variables) {
    YamlValue merged = project(written, variables);
    return whole ? Optional.of(merged) : Optional.empty();
  }

  private YamlValue project(List<YamlValue> written, VariableInterpolator variables) {
    List<YamlValue> layers = new ArrayList<>();
    var extensions = new ExtendsResolver(documents, variables, findings);
    for (YamlValue each : written) {
      YamlValue document = variables.apply(each);
      UnknownKeyCheck.spelling(document, ComposeSchema.TOP, "", findings);
      ConfigValue root = new ConfigValue("", document, findings);
      root.read(
          "include",
          list ->
              list.untagged()
                  .eachItem(
                      item ->
                          whole &= findings.attempt(() -> layers.add(include(item, variables)))));
      layers.add(extensions.resolve(root));
    }
    return OverrideMerger.all(layers);
  }

  private YamlValue include(ConfigValue item, VariableInterpolator outer) {
    List<ConfigValue> paths = each(item.isMapping() ? item.required("path") : item);
    if (paths.isEmpty()) throw item.invalid("'path' names no file");
    List<SourceFile> sources = paths.stream().map(documents::source).toList();
    Optional<ConfigValue> named =
        item.isMapping() ? item.find("project_directory") : Optional.empty();
    String folder =
        named.map(documents::absolute).orElseGet(() -> documents.folderOf(paths.get(0)));
    String first = documents.absolute(paths.get(0));
    if (including.contains(first)) {
      throw item.invalid(
          "files include each other: " + String.join(" -> ", including) + " -> " + first);
    }
    if (including.size() == DEEPEST) {
      throw new ExpansionLimit.Exceeded(
          item.place(), "includes are nested more than " + DEEPEST + " deep");
    }
    List<YamlValue> written =
        sources.stream().flatMap(source -> documents.of(source.within(folder)).stream()).toList();
    VariableInterpolator variables = variables(item, folder, outer);
    including.addLast(first);
    var project = (YamlValue.Fields) project(written, variables);
    including.removeLast();
    return new YamlValue.Fields(
        project.place(), Maps.filterKeys(project.fields(), INCLUDED::contains));
  }

  private VariableInterpolator variables(
      ConfigValue item, String folder, VariableInterpolator outer) {
    Optional<ConfigValue> named = item.isMapping() ? item.find("env_file") : Optional.empty();
    List<SourceFile> files =
        named.isPresent()
            ? each(named.get()).stream().map(documents::source).toList()
            : documents.dotEnv(folder, item.place()).stream().toList();
    Map<String, String> own = new HashMap<>();
    for (SourceFile file : files) EnvFileParser.read(file, own, outer, findings);
    return outer.orElse(own);
  }

  private static List<ConfigValue> each(ConfigValue paths) {
    List<ConfigValue> each = new ArrayList<>();
    paths.as(KeyDefinition.Merging.LIST).eachItem(each::add);
    return each;
  }
}
