package dev.muster.loader.spec;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.merge.MergedComposeTree;
import dev.muster.loader.schema.MergeRule;
import dev.muster.loader.values.DeviceAndHostSyntax;
import dev.muster.loader.values.YamlCursor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads one service's "build" section. */
public final class BuildReader {
  private static final Pattern REMOTE =
      Pattern.compile("(?s).*://.*|(git@|github\\.com/|service:).*");
  private static final String SERVICE = "service:";

  private final MergedComposeTree stack;
  private final Map<String, ServiceSpec.Builder> services;
  private final List<String> options = new ArrayList<>();
  private final Map<String, String> variables = new HashMap<>();
  private final List<String> bases = new ArrayList<>();

  /** The services are by their keys in the file. */
  BuildReader(MergedComposeTree stack, Map<String, ServiceSpec.Builder> services) {
    this.stack = stack;
    this.services = services;
  }

  /** Whether a context is a URL or another service, and so not a path. */
  public static boolean isRemote(String context) {
    return REMOTE.matcher(context).matches();
  }

  /**
   * Keeps the section's mistakes for the build, so that they stop no deploy that builds nothing.
   */
  ImageBuild read(YamlCursor service) {
    YamlCursor section = service.required("build").normalized(MergeRule.BUILD);
    var deferred = new Diagnostics();
    var build = new YamlCursor(section.path(), section.value(), deferred);
    String context =
        build
            .find("context")
            .map(this::context)
            .orElseGet(() -> stack.fileSystem().absolutePath("", build.location()));
    build.readUnlessEmpty("dockerfile", file -> add("file", dockerfile(context, file.text())));
    Optional<String> inline = build.find("dockerfile_inline").map(YamlCursor::text);
    if (inline.isPresent() && !options.isEmpty())
      build.error("it has 'dockerfile' and 'dockerfile_inline'; keep one of the two");
    for (String key : List.of("target", "network", "isolation", "provenance", "sbom"))
      build.readUnlessEmpty(key, value -> add(key, value.text()));
    readFlag(build, "no_cache", "--no-cache");
    readFlag(build, "pull", "--pull");
    readFlag(build, "privileged", "--allow=security.insecure");
    readList(build, "tags", "tag");
    readList(build, "cache_from", "cache-from");
    readList(build, "cache_to", "cache-to");
    readList(build, "no_cache_filter", "no-cache-filter");
    readList(build, "entitlements", "allow");
    build.read("shm_size", size -> add("shm-size", Long.toString(size.bytes())));
    build.read("args", all -> all.asPairs().forEachField(this::argument));
    build.read(
        "labels",
        all ->
            KeyValueReader.pairs(all).forEach((name, value) -> add("label", name + "=" + value)));
    build.read(
        "extra_hosts",
        all ->
            DeviceAndHostSyntax.hosts(all)
                .forEach(host -> add("add-host", host.getName() + ":" + host.getAddress())));
    build.read("additional_contexts", all -> all.asPairs().forEachField(this::additionalContext));
    build.read(
        "ssh",
        all ->
            all.asPairs()
                .forEachField((id, key) -> add("ssh", key.isNull() ? id : id + "=" + path(key))));
    build.readItems("secrets", this::secret);
    build.readFields("ulimits", this::ulimit);
    String platform = platform(service, build);
    if (!platform.isEmpty()) add("platform", platform);
    return new ImageBuild(
        context,
        List.copyOf(options),
        inline,
        Map.copyOf(variables),
        platform,
        service.find("image").isPresent(),
        List.copyOf(bases),
        deferred.errors());
  }

  /** A service runs one image, so of several platforms only its own is built. */
  private static String platform(YamlCursor service, YamlCursor build) {
    String own =
        service.find("platform").filter(YamlCursor::isText).map(YamlCursor::text).orElse("");
    List<String> listed = new ArrayList<>();
    build.read("platforms", list -> listed.addAll(list.asList().texts()));
    if (!own.isEmpty() || listed.isEmpty()) return own.toLowerCase(Locale.ROOT);
    if (listed.size() > 1)
      service
          .required("build")
          .required("platforms")
          .warn(
              "a deploy builds only "
                  + listed.get(0)
                  + "; the service's 'platform' chooses another");
    return listed.get(0);
  }

  /** Compose takes the path from the context, and docker from the working folder. */
  private static String dockerfile(String context, String file) {
    return isRemote(context) || file.startsWith("/") ? file : context + "/" + file;
  }

  private void argument(String name, YamlCursor value) {
    Optional<String> text =
        value.isNull()
            ? stack.variables().valueInFile(name, value.location())
            : Optional.of(value.scalarText());
    text.ifPresent(given -> add("build-arg", name + "=" + given));
  }

  private void additionalContext(String name, YamlCursor value) {
    String context = context(value);
    if (context.startsWith(SERVICE)) {
      ServiceSpec.Builder base = services.get(context.substring(SERVICE.length()));
      if (base == null) throw value.invalid("'" + context + "' is not a service that is deployed");
      bases.add(base.getName());
      context = "docker-image://" + base.getTemplate().getImage();
    }
    add("build-context", name + "=" + context);
  }

  private void secret(YamlCursor item) {
    YamlCursor source = item.selfOr("source");
    String id = item.option("target").orElse(source).text();
    YamlCursor declared =
        stack
            .root()
            .find("secrets")
            .flatMap(all -> all.find(source.text()))
            .orElseThrow(
                () ->
                    source.invalid("'" + source.text() + "' is not under the top-level 'secrets'"));
    Optional<YamlCursor> file = declared.find("file");
    Optional<YamlCursor> variable = declared.find("environment");
    if (file.isEmpty() && variable.isEmpty())
      throw source.invalid("a build's secret needs a 'file' or an 'environment'");
    String from =
        file.map(given -> "src=" + path(given))
            .orElseGet(() -> "env=" + variable.orElseThrow().text());
    variable.ifPresent(
        name ->
            stack
                .variables()
                .valueInFile(name.text(), name.location())
                .ifPresent(value -> variables.put(name.text(), value)));
    add("secret", csvField("id=" + id) + "," + csvField(from));
  }

  private void ulimit(String name, YamlCursor limit) {
    add(
        "ulimit",
        name + "=" + limit.selfOr("soft").integer() + ":" + limit.selfOr("hard").integer());
  }

  private void readFlag(YamlCursor build, String key, String option) {
    build.read(
        key,
        flag -> {
          if (flag.asBoolean()) options.add(option);
        });
  }

  private void readList(YamlCursor build, String key, String option) {
    build.read(key, list -> list.asList().texts().forEach(item -> add(option, item)));
  }

  private void add(String option, String value) {
    options.add("--" + option + "=" + value);
  }

  private String context(YamlCursor value) {
    return isRemote(value.text()) ? value.text() : path(value);
  }

  private String path(YamlCursor value) {
    return value.text().startsWith("/")
        ? value.text()
        : stack.fileSystem().absolutePath(value.text(), value.location());
  }

  private static String csvField(String text) {
    return '"' + text.replace("\"", "\"\"") + '"';
  }
}
