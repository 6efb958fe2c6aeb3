package dev.muster.loader.render;

import dev.muster.loader.merge.MergedComposeTree;
import dev.muster.loader.schema.MergeRule;
import dev.muster.loader.values.EnvFileLoader;
import dev.muster.loader.values.YamlCursor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Completes a rendered service with what Compose adds: defaults, implied dependencies, and the
 * contents of env and label files.
 */
record RenderedServiceDefaults(MergedComposeTree stack) {
  private static final String SERVICE = "service:";

  void applyTo(YamlCursor from, RenderedMapping service) {
    service.withDefault("command", null).withDefault("entrypoint", null);
    if (Stream.of("image", "build", "provider").noneMatch(service::has)
        && from.find("image").stream().allMatch(YamlCursor::isText)) {
      from.error("'image' is missing");
    }
    if (service.has("network_mode") && service.has("networks")) {
      from.required("network_mode").error("the service also has 'networks'; keep one of the two");
    }
    if (from.find("network_mode").isEmpty()
        && !service.has("provider")
        && !service.has("networks")) {
      service.getOrCreate("networks").with("default", null);
    }
    List<String> servers =
        service.list("dns", String.class).stream().filter(server -> !server.isEmpty()).toList();
    service.fields().remove("dns");
    if (!servers.isEmpty()) service.with("dns", servers);
    if (service.text("pull_policy").equals("if_not_present"))
      service.with("pull_policy", "missing");
    for (RenderedMapping hook : service.list("pre_start", RenderedMapping.class))
      hook.withText("image", (hook.has("image") ? hook : service).text("image"));
    service.find("build").ifPresent(build -> build(from, build));
    service.find("deploy").ifPresent(deploy -> deploy(service, deploy));
    completeEnvironment(from, service);
    completeDependencies(service);
  }

  private void build(YamlCursor service, RenderedMapping build) {
    YamlCursor from = service.required("build").normalized(MergeRule.BUILD);
    if (from.find("context").isEmpty())
      build.with("context", stack.fileSystem().absolutePath("", service.location()));
    if (Stream.of("dockerfile", "dockerfile_inline").allMatch(key -> from.find(key).isEmpty())) {
      build.with("dockerfile", "Dockerfile");
    }
    RenderedMapping args = build.find("args").orElse(null);
    if (args == null) return;
    resolveValuelessNames(from.required("args"), args);
    args.fields().values().removeIf(Objects::isNull);
    if (args.fields().isEmpty()) build.fields().remove("args");
  }

  private static void deploy(RenderedMapping service, RenderedMapping deploy) {
    deploy.getOrCreate("resources");
    deploy.getOrCreate("placement");
    if (service.has("scale")) deploy.withDefault("replicas", service.fields().get("scale"));
  }

  private void completeEnvironment(YamlCursor from, RenderedMapping service) {
    RenderedMapping values = service.find("environment").orElseGet(RenderedMapping::new);
    if (service.has("environment")) resolveValuelessNames(from.required("environment"), values);
    Map<String, String> written = new HashMap<>();
    for (String name : values.fields().keySet()) {
      if (values.fields().get(name) != null) written.put(name, values.text(name));
    }
    var files = new EnvFileLoader(stack.fileSystem(), stack.variables());
    from.read(
        "env_file",
        list -> putDefaults(files.environment(list, written, line -> {}), service, "environment"));
    from.read("label_file", list -> putDefaults(files.labels(list), service, "labels"));
  }

  private static void putDefaults(Map<String, String> values, RenderedMapping service, String key) {
    values.forEach((name, value) -> service.getOrCreate(key).withDefault(name, value));
  }

  private void resolveValuelessNames(YamlCursor from, RenderedMapping values) {
    from.asPairs()
        .forEachField(
            (name, value) -> {
              if (value.isNull())
                values.with(
                    name, stack.variables().valueInFile(name, value.location()).orElse(null));
            });
  }

  private static void completeDependencies(RenderedMapping service) {
    for (String link : service.list("links", String.class))
      addImpliedDependency(service, link, true);
    for (String key : List.of("network_mode", "ipc", "pid", "uts", "cgroup")) {
      String mode = service.text(key);
      if (mode.startsWith(SERVICE))
        addImpliedDependency(service, mode.substring(SERVICE.length()), true);
    }
    for (String owner : service.list("volumes_from", String.class)) {
      if (!owner.startsWith("container:")) addImpliedDependency(service, owner, false);
    }
    RenderedMapping all = service.find("depends_on").orElseGet(RenderedMapping::new);
    for (String name : List.copyOf(all.fields().keySet())) {
      all.getOrCreate(name)
          .withDefault("condition", "service_started")
          .withDefault("required", true);
    }
  }

  private static void addImpliedDependency(
      RenderedMapping service, String reference, boolean restart) {
    RenderedMapping dependency =
        restart ? new RenderedMapping().with("restart", true) : new RenderedMapping();
    service.getOrCreate("depends_on").withDefault(reference.split(":", 2)[0], dependency);
  }
}
