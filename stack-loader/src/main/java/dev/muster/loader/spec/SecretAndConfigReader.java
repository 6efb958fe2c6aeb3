package dev.muster.loader.spec;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.FileSpec;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.variables.VariableInterpolator;
import dev.muster.rules.FolderContents;
import dev.muster.rules.InputLimits;
import dev.muster.rules.ResourceNames;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Reads either a stack's secrets or its configs. The content of each is loaded only if a service uses it.
 */
final class SecretAndConfigReader {

  private static final List<String> ORIGINS = List.of("file", "environment", "content");

  private record Definition(
      ResourceDeclaration head, ConfigValue from, Map<String, String> labels) {}

  private final FileKind kind;
  private final String section;
  private final StackFileSystem surroundings;
  private final VariableInterpolator variables;
  private final ExpansionLimit size;
  private final Set<String> keys = new HashSet<>();
  private final Map<String, Definition> declared = new HashMap<>();
  private final Set<String> fetched = new HashSet<>();
  private final Map<String, FileSpec> owned = new LinkedHashMap<>();

  SecretAndConfigReader(
      FileKind kind,
      StackFileSystem surroundings,
      VariableInterpolator variables,
      ExpansionLimit size) {
    this.kind = kind;
    this.section = kind == FileKind.FILE_KIND_SECRET ? "secrets" : "configs";
    this.surroundings = surroundings;
    this.variables = variables;
    this.size = size;
  }

  void declare(String stack, ConfigValue root) {
    root.read(
        section,
        all -> {
          keys.addAll(all.fields().keySet());
          all.eachField((key, from) -> declared.put(key, definition(stack, key, from)));
        });
  }

  /**
   * The secrets or configs that the stack must create: those used by a service so far, and not external.
   */
  Collection<FileSpec> owned() {
    return owned.values();
  }

  /**
   * Adds the service's secrets or configs to the map. A later item replaces an earlier item with the same target.
   */
  void mount(ConfigValue service, Map<String, FileMount> byTarget) {
    service.read(section, list -> list.eachItem(item -> mountOne(item, byTarget)));
  }

  private void mountOne(ConfigValue item, Map<String, FileMount> byTarget) {
    ConfigValue source = item.isMapping() ? item.required("source") : item;
    String key = source.text();
    if (!keys.contains(key)) throw ResourceDeclaration.missing(source, key, section, keys);
    Definition file = declared.get(key);
    // The definition is invalid, and its error has already been reported.
    if (file == null) return;
    var mount =
        FileMount.newBuilder()
            .setKind(kind)
            .setName(file.head.name())
            .setExternal(file.head.external())
            .setTarget(target(source));
    if (item.isMapping()) {
      item.readUnlessEmpty("target", target -> mount.setTarget(target(target)));
      item.readUnlessEmpty("uid", id -> mount.setUid(id.count(Integer.MAX_VALUE)));
      item.readUnlessEmpty("gid", id -> mount.setGid(id.count(Integer.MAX_VALUE)));
      item.read("mode", mode -> mount.setMode(mode.mode()));
    }
    size.spend(item.place(), mount.build().getSerializedSize());
    FileMount earlier = byTarget.put(mount.getTarget(), mount.build());
    if (earlier != null && !earlier.getName().equals(mount.getName())) {
      item.warn("replaces " + earlier.getName() + " at " + mount.getTarget());
    }
    if (!file.head.external() && fetched.add(key)) fetch(file);
  }

  private String target(ConfigValue at) {
    String folder = kind == FileKind.FILE_KIND_SECRET ? "/run/secrets/" : "/";
    return MountReader.target(at, at.text().startsWith("/") ? at.text() : folder + at.text());
  }

  private static Definition definition(String stack, String key, ConfigValue from) {
    ResourceDeclaration head = ResourceDeclaration.read(stack, key, from);
    if (!ResourceNames.valid(head.name())) {
      throw from.invalid("'" + head.name() + "' cannot be its name; " + ResourceNames.RULE);
    }
    Map<String, String> labels = new LinkedHashMap<>();
    List<ConfigValue> origins =
        ORIGINS.stream().flatMap(origin -> from.find(origin).stream()).toList();
    origins.forEach(ConfigValue::text);
    if (head.external()) {
      origins.forEach(origin -> origin.warn("ignored, as what is external is never created"));
    } else if (origins.size() != 1) {
      throw from.invalid("write exactly one of file, environment, content or 'external: true'");
    } else {
      from.read("labels", given -> labels.putAll(KeyValueReader.labels(given)));
    }
    return new Definition(head, from, labels);
  }

  private void fetch(Definition file) {
    var draft =
        FileSpec.newBuilder().setKind(kind).setName(file.head.name()).putAllLabels(file.labels);
    file.from
        .find("file")
        .flatMap(path -> surroundings.folder(path.text(), path.place()))
        .ifPresentOrElse(draft::setFolder, () -> draft.setContent(content(file.from)));
    FileSpec spec = draft.build();
    Optional<String> fault = FolderContents.fault(spec.getFolder());
    if (fault.isPresent()) throw file.from.invalid(fault.get());
    if (spec.getContent().size() + spec.getFolder().getSerializedSize()
        > InputLimits.CONTENT_BYTES) {
      throw file.from.invalid("it is larger than " + (InputLimits.CONTENT_BYTES >> 20) + " MiB");
    }
    size.spend(file.from.place(), spec.getSerializedSize());
    if (!owned.computeIfAbsent(spec.getName(), name -> spec).equals(spec)) {
      throw file.from.invalid("another is also named '" + spec.getName() + "', and differs");
    }
  }

  private ByteString content(ConfigValue from) {
    Optional<ConfigValue> file = from.find("file");
    if (file.isPresent()) {
      return ByteString.copyFrom(surroundings.content(file.get().text(), file.get().place()));
    }
    Optional<ConfigValue> variable = from.find("environment");
    if (variable.isEmpty()) return ByteString.copyFromUtf8(from.required("content").text());
    String name = variable.get().text();
    return ByteString.copyFromUtf8(
        variables
            .inFile(name, variable.get().place())
            .orElseThrow(() -> variable.get().invalid("the variable " + name + " is not set")));
  }
}
