package dev.muster.loader.spec;

import static dev.muster.loader.diagnostics.SpellingSuggestion.undeclared;
import static dev.muster.rules.InputLimits.CONTENT_BYTES;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.FileSpec;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.merge.MergedComposeTree;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.FileTemplates;
import dev.muster.rules.FolderConfigRules;
import dev.muster.rules.ObjectNames;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Reads either a stack's secrets or its configs. The content of each is loaded only if a service
 * uses it.
 */
final class SecretAndConfigReader {

  private static final List<String> SOURCE_KEYS = List.of("file", "environment", "content");

  private record Definition(
      TopLevelDeclaration declaration,
      YamlCursor from,
      Map<String, String> labels,
      boolean templated) {}

  private final FileKind kind;
  private final String section;
  private final MergedComposeTree stack;
  private final ExpansionLimit sizeLimit;
  private final Set<String> keys = new HashSet<>();
  private final Map<String, Definition> declared = new HashMap<>();
  private final Set<String> loaded = new HashSet<>();
  private final Map<String, FileSpec> owned = new LinkedHashMap<>();

  SecretAndConfigReader(FileKind kind, MergedComposeTree stack, ExpansionLimit sizeLimit) {
    this.kind = kind;
    this.section = kind == FileKind.FILE_KIND_SECRET ? "secrets" : "configs";
    this.stack = stack;
    this.sizeLimit = sizeLimit;
    stack.root().read(section, this::declare);
  }

  private void declare(YamlCursor all) {
    keys.addAll(all.fields().keySet());
    all.forEachField((key, from) -> declared.put(key, definition(stack.name(), key, from)));
  }

  /**
   * The secrets or configs that the stack must create: those used by a service so far, and not
   * external.
   */
  Collection<FileSpec> owned() {
    return owned.values();
  }

  /**
   * Adds the service's secrets or configs to the map. A later item replaces an earlier item with
   * the same target.
   */
  void mount(YamlCursor service, Map<String, FileMount> byTarget) {
    service.readItems(section, item -> mountOne(item, byTarget));
  }

  private void mountOne(YamlCursor item, Map<String, FileMount> byTarget) {
    YamlCursor source = item.selfOr("source");
    String key = source.text();
    if (!keys.contains(key)) throw source.invalid(undeclared(key, section, keys));
    Definition file = declared.get(key);
    // The definition is invalid, and its error has already been reported.
    if (file == null) return;
    var mount =
        FileMount.newBuilder()
            .setKind(kind)
            .setName(file.declaration.name())
            .setExternal(file.declaration.external())
            .setTarget(target(source));
    if (item.isMapping()) {
      item.readUnlessEmpty("target", target -> mount.setTarget(target(target)));
      item.readUnlessEmpty("uid", id -> mount.setUid(id.count()));
      item.readUnlessEmpty("gid", id -> mount.setGid(id.count()));
      item.read("mode", mode -> mount.setMode(mode.mode()));
    }
    sizeLimit.spend(item.location(), mount.build().getSerializedSize());
    FileMount earlier = byTarget.put(mount.getTarget(), mount.build());
    if (earlier != null && !earlier.getName().equals(mount.getName())) {
      item.warn("replaces " + earlier.getName() + " at " + mount.getTarget());
    }
    if (!file.declaration.external() && loaded.add(key)) loadContent(file);
  }

  private String target(YamlCursor at) {
    String folder = kind == FileKind.FILE_KIND_SECRET ? "/run/secrets/" : "/";
    return MountReader.target(at, at.text().startsWith("/") ? at.text() : folder + at.text());
  }

  private static Definition definition(String stack, String key, YamlCursor from) {
    TopLevelDeclaration declaration = TopLevelDeclaration.read(stack, key, from);
    if (!ObjectNames.isValid(declaration.name())) {
      throw from.invalid("'" + declaration.name() + "' cannot be its name; " + ObjectNames.RULE);
    }
    Map<String, String> labels = new LinkedHashMap<>();
    List<YamlCursor> sources =
        SOURCE_KEYS.stream().flatMap(source -> from.find(source).stream()).toList();
    sources.forEach(YamlCursor::text);
    if (declaration.external()) {
      sources.forEach(source -> source.warn("ignored, as what is external is never created"));
    } else if (sources.size() != 1) {
      throw from.invalid("write exactly one of file, environment, content or 'external: true'");
    } else {
      from.read("labels", given -> labels.putAll(KeyValueReader.labels(given)));
    }
    Optional<YamlCursor> driver = from.find("template_driver");
    if (declaration.external())
      driver.ifPresent(given -> given.warn("ignored, as what is external is never created"));
    boolean templated =
        driver.map(given -> given.choice(Map.of(FileTemplates.DRIVER, true))).orElse(false);
    return new Definition(declaration, from, labels, templated);
  }

  private void loadContent(Definition file) {
    var builder =
        FileSpec.newBuilder()
            .setKind(kind)
            .setName(file.declaration.name())
            .setTemplated(file.templated)
            .putAllLabels(file.labels);
    file.from
        .find("file")
        .flatMap(path -> stack.fileSystem().folder(path.text(), path.location()))
        .ifPresentOrElse(builder::setFolder, () -> builder.setContent(content(file.from)));
    FileSpec spec = builder.build();
    Optional<String> error =
        FolderConfigRules.validate(spec.getFolder()).or(() -> FileTemplates.validate(spec));
    if (error.isPresent()) throw file.from.invalid(error.get());
    if (spec.getContent().size() + spec.getFolder().getSerializedSize() > CONTENT_BYTES) {
      throw file.from.invalid("it is larger than " + (CONTENT_BYTES >> 20) + " MiB");
    }
    sizeLimit.spend(file.from.location(), spec.getSerializedSize());
    if (!owned.computeIfAbsent(spec.getName(), name -> spec).equals(spec)) {
      throw file.from.invalid("another is also named '" + spec.getName() + "', and differs");
    }
  }

  private ByteString content(YamlCursor from) {
    YamlCursor file = from.find("file").orElse(null);
    if (file != null)
      return ByteString.copyFrom(stack.fileSystem().readContent(file.text(), file.location()));
    YamlCursor variable = from.find("environment").orElse(null);
    if (variable == null) return ByteString.copyFromUtf8(from.required("content").text());
    Optional<String> value = stack.variables().valueInFile(variable.text(), variable.location());
    if (value.isEmpty()) throw variable.invalid("the variable " + variable.text() + " is not set");
    return ByteString.copyFromUtf8(value.get());
  }
}
