package dev.muster.loader.merge;

import static java.util.Objects.requireNonNull;

import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SpellingSuggestion;
import dev.muster.loader.schema.ComposeSchema;
import dev.muster.loader.schema.OverrideMerger;
import dev.muster.loader.schema.UnknownKeyCheck;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.values.YamlCursor;
import dev.muster.loader.variables.VariableInterpolator;
import dev.muster.loader.yaml.YamlValue;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Resolves "extends" within one Compose project, by merging each service onto its base service. */
final class ExtendsResolver {
  private static final int MAX_DEPTH = 64;

  /** One document's services, with the results for those that are already resolved. */
  private record Services(
      YamlCursor written, Map<String, YamlValue> resolved, Set<String> inProgress) {
    Services(YamlCursor written) {
      this(written, new HashMap<>(), new HashSet<>());
    }
  }

  private final YamlDocumentLoader documents;
  private final VariableInterpolator variables;
  private final Diagnostics diagnostics;
  private final Map<String, Services> otherFiles = new HashMap<>();

  ExtendsResolver(
      YamlDocumentLoader documents, VariableInterpolator variables, Diagnostics diagnostics) {
    this.documents = documents;
    this.variables = variables;
    this.diagnostics = diagnostics;
  }

  /** Returns the document with each service merged onto the service that it extends. */
  YamlValue resolve(YamlCursor root) {
    Optional<YamlCursor> all = root.find("services").filter(YamlCursor::isMapping);
    if (all.isEmpty()) return root.value();
    var services = new Services(all.get());
    Map<String, YamlValue> resolved = new LinkedHashMap<>();
    all.get().fields().keySet().forEach(name -> resolved.put(name, service(services, name, 0)));
    Map<String, YamlValue> fields = new LinkedHashMap<>(root.fields());
    fields.put("services", new YamlValue.Mapping(all.get().location(), resolved));
    return new YamlValue.Mapping(root.location(), fields);
  }

  private YamlValue service(Services services, String name, int depth) {
    YamlValue cached = services.resolved.get(name);
    if (cached != null) return cached;
    YamlValue written = requireNonNull(services.written.fields().get(name));
    YamlValue own = written instanceof YamlValue.Replacement tagged ? tagged.value() : written;
    Optional<YamlCursor> parent =
        Optional.of(new YamlCursor("services." + name, own, diagnostics))
            .filter(YamlCursor::isMapping)
            .flatMap(service -> service.resolveTags().find("extends"));
    if (parent.isEmpty()) return written;
    YamlValue merged;
    services.inProgress.add(name);
    try {
      YamlValue base = base(services, parent.get(), depth);
      documents.charge(base);
      merged = OverrideMerger.mergeExtends(base, own);
      if (written instanceof YamlValue.Replacement)
        merged = new YamlValue.Replacement(own.location(), merged);
    } catch (InvalidInputException e) {
      merged = YamlValue.Invalid.report(e, diagnostics);
    }
    services.inProgress.remove(name);
    services.resolved.put(name, merged);
    return merged;
  }

  private YamlValue base(Services own, YamlCursor parent, int depth) {
    if (depth == MAX_DEPTH) {
      throw new ExpansionLimit.Exceeded(
          parent.location(), "'extends' is nested more than " + MAX_DEPTH + " deep");
    }
    YamlCursor named = parent.selfOr("service");
    Optional<YamlCursor> file = parent.option("file");
    Services services = file.map(this::loadServices).orElse(own);
    String name = named.text();
    Map<String, YamlValue> all = services.written.fields();
    YamlValue base = all.get(name);
    if (base == null) {
      String hint = SpellingSuggestion.suggest(all.keySet(), name);
      String fileName = services.written.location().file();
      throw named.invalid("there is no service '" + name + "' in " + fileName + hint);
    }
    if (services.inProgress.contains(name)) {
      throw named.invalid("'" + name + "' extends this service in turn");
    }
    if (file.isPresent())
      UnknownKeyCheck.checkSpelling(base, ComposeSchema.SERVICE, "services." + name, diagnostics);
    return service(services, name, depth + 1);
  }

  private Services loadServices(YamlCursor file) {
    Services cached = otherFiles.isEmpty() ? null : otherFiles.get(documents.absolutePath(file));
    if (cached != null) return cached;
    SourceFile source = documents.source(file).withFolder(documents.folderOf(file));
    List<YamlValue> layers = documents.parse(source).stream().map(variables::apply).toList();
    // Do not merge a single document: merging drops the !reset and !override tags, which its
    // services still need for their own "extends".
    YamlValue tree = layers.size() == 1 ? layers.get(0) : OverrideMerger.all(layers);
    var services =
        new Services(
            new YamlCursor("", tree, diagnostics)
                .find("services")
                .orElseThrow(() -> file.invalid(source.name() + " has no 'services'")));
    otherFiles.put(documents.absolutePath(file), services);
    return services;
  }
}
