package dev.muster.loader.render;

import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.diagnostics.SpellingSuggestion;
import dev.muster.loader.merge.MergedComposeTree;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.ObjectNames;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Collects the networks, volumes, secrets and configs that services use. The rendered output omits
 * the unused ones.
 */
final class UsedTopLevelDeclarations {
  static final List<String> KINDS = List.of("networks", "volumes", "secrets", "configs");

  private final MergedComposeTree stack;
  private final RenderedMapping declared;
  private final RenderedMapping used = new RenderedMapping();

  UsedTopLevelDeclarations(MergedComposeTree stack, RenderedMapping declared) {
    this.stack = stack;
    this.declared = declared;
    declared.getOrCreate("networks").getOrCreate("default");
  }

  Optional<RenderedMapping> used(String kind) {
    return used.find(kind);
  }

  void markUsedBy(YamlCursor from, RenderedMapping service) {
    service
        .find("networks")
        .ifPresent(all -> all.fields().keySet().forEach(key -> markUsed("networks", key, from)));
    for (RenderedMapping mount : service.list("volumes", RenderedMapping.class)) {
      if (mount.text("type").equals("volume") && mount.has("source"))
        markUsed("volumes", mount.text("source"), from);
    }
    for (String kind : List.of("secrets", "configs")) {
      markFilesUsed(kind, service, from);
    }
    service.find("build").ifPresent(build -> markFilesUsed("secrets", build, from));
  }

  private void markFilesUsed(String kind, RenderedMapping user, YamlCursor from) {
    for (RenderedMapping file : user.list(kind, RenderedMapping.class))
      markUsed(kind, file.text("source"), from);
  }

  private void markUsed(String kind, String key, YamlCursor service) {
    Optional<RenderedMapping> resource = declared.getOrCreate(kind).find(key);
    if (resource.isEmpty()) {
      Set<String> known = declared.getOrCreate(kind).fields().keySet();
      service.find(kind).orElse(service).error(SpellingSuggestion.undeclared(key, kind, known));
    } else if (!used.getOrCreate(kind).has(key)) {
      used.getOrCreate(kind).with(key, withDefaults(kind, key, resource.get()));
    }
  }

  private RenderedMapping withDefaults(String kind, String key, RenderedMapping resource) {
    // Legacy Compose formats put the name under "external".
    resource
        .find("external")
        .ifPresent(legacy -> resource.withText("name", legacy.text("name")).with("external", true));
    // As in Compose, a name that is explicitly empty gets no default.
    Optional<YamlCursor> written = stack.root().find(kind).flatMap(all -> all.option(key));
    if (written.flatMap(from -> from.option("name")).isEmpty()) {
      resource.withDefault(
          "name", resource.has("external") ? key : ObjectNames.scoped(stack.name(), key));
    }
    if (kind.equals("networks")) resource.getOrCreate("ipam");
    if (kind.equals("volumes") && resource.text("driver").equals("local")) {
      resource.find("driver_opts").ifPresent(options -> resolveDevice(key, options));
    }
    return resource;
  }

  private void resolveDevice(String key, RenderedMapping options) {
    String device = options.text("device");
    if (!options.text("o").equals("bind") || device.isEmpty() || device.startsWith("/")) return;
    SourceLocation location = stack.root().required("volumes").required(key).location();
    options.with("device", stack.fileSystem().absolutePath(device, location));
  }
}
