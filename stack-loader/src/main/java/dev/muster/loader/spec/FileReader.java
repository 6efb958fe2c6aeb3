package dev.muster.loader.spec;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.FileSpec;
import dev.muster.loader.findings.Budget;
import dev.muster.loader.source.Surroundings;
import dev.muster.loader.values.Setting;
import dev.muster.loader.variables.Interpolation;
import dev.muster.rules.Folders;
import dev.muster.rules.Limits;
import dev.muster.rules.Names;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads secrets, or configs. A file's content is fetched only once a service uses it. */
final class FileReader {

  private static final List<String> ORIGINS = List.of("file", "environment", "content");

  private record Definition(Declared head, Setting from, Map<String, String> labels) {}

  private final FileKind kind;
  private final String section;
  private final Surroundings surroundings;
  private final Interpolation variables;
  private final Budget size;
  private final Set<String> keys = new HashSet<>();
  private final Map<String, Definition> declared = new HashMap<>();
  private final Set<String> fetched = new HashSet<>();
  private final Map<String, FileSpec> owned = new LinkedHashMap<>();

  FileReader(FileKind kind, Surroundings surroundings, Interpolation variables, Budget size) {
    this.kind = kind;
    this.section = kind == FileKind.FILE_KIND_SECRET ? "secrets" : "configs";
    this.surroundings = surroundings;
    this.variables = variables;
    this.size = size;
  }

  void declare(String stack, Setting root) {
    root.read(
        section,
        all -> {
          keys.addAll(all.fields().keySet());
          all.eachField((key, from) -> declared.put(key, definition(stack, key, from)));
        });
  }

  /** Those that some service has used so far, and that are not external. */
  Collection<FileSpec> owned() {
    return owned.values();
  }

  /** Adds the service's files. One at a target that is taken replaces the earlier. */
  void mount(Setting service, Map<String, FileMount> byTarget) {
    service.read(section, list -> list.eachItem(item -> mountOne(item, byTarget)));
  }

  private void mountOne(Setting item, Map<String, FileMount> byTarget) {
    Setting source = item.isMapping() ? item.required("source") : item;
    String key = source.text();
    if (!keys.contains(key)) throw Declared.missing(source, key, section, keys);
    Definition file = declared.get(key);
    // Its definition has an error of its own.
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

  private String target(Setting at) {
    String folder = kind == FileKind.FILE_KIND_SECRET ? "/run/secrets/" : "/";
    return MountReader.target(at, at.text().startsWith("/") ? at.text() : folder + at.text());
  }

  private static Definition definition(String stack, String key, Setting from) {
    Declared head = Declared.read(stack, key, from);
    if (!Names.valid(head.name())) {
      throw from.invalid("'" + head.name() + "' cannot be its name; " + Names.RULE);
    }
    Map<String, String> labels = new LinkedHashMap<>();
    List<Setting> origins = ORIGINS.stream().flatMap(origin -> from.find(origin).stream()).toList();
    origins.forEach(Setting::text);
    if (head.external()) {
      origins.forEach(origin -> origin.warn("ignored, as what is external is never created"));
    } else if (origins.size() != 1) {
      throw from.invalid("write exactly one of file, environment, content or 'external: true'");
    } else {
      from.read("labels", given -> labels.putAll(PairReader.labels(given)));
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
    Optional<String> fault = Folders.fault(spec.getFolder());
    if (fault.isPresent()) throw file.from.invalid(fault.get());
    if (spec.getContent().size() + spec.getFolder().getSerializedSize() > Limits.CONTENT_BYTES) {
      throw file.from.invalid("it is larger than " + (Limits.CONTENT_BYTES >> 20) + " MiB");
    }
    size.spend(file.from.place(), spec.getSerializedSize());
    if (!owned.computeIfAbsent(spec.getName(), name -> spec).equals(spec)) {
      throw file.from.invalid("another is also named '" + spec.getName() + "', and differs");
    }
  }

  private ByteString content(Setting from) {
    Optional<Setting> file = from.find("file");
    if (file.isPresent()) {
      return ByteString.copyFrom(surroundings.content(file.get().text(), file.get().place()));
    }
    Optional<Setting> variable = from.find("environment");
    if (variable.isEmpty()) return ByteString.copyFromUtf8(from.required("content").text());
    String name = variable.get().text();
    return ByteString.copyFromUtf8(
        variables
            .inFile(name, variable.get().place())
            .orElseThrow(() -> variable.get().invalid("the variable " + name + " is not set")));
  }
}
