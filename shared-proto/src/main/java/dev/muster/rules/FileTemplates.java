package dev.muster.rules;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.FileSpec;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Checks and fills in the secrets and configs that have Swarm's template driver. */
public final class FileTemplates {
  /** The name of the only driver. */
  public static final String DRIVER = "golang";

  // As with a folder, the suffix of a content's name tells each revision what it mounts.
  private static final String SUFFIX = ".template";
  private static final String SUFFIX_WITH_SECRETS = ".secrets" + SUFFIX;
  private static final Set<String> LOOKUPS = Set.of("secret", "config", "env");

  private FileTemplates() {}

  /** Why the file is no valid template; empty if it is, or is not meant to be one. */
  public static Optional<String> validate(FileSpec file) {
    if (!file.getTemplated()) return Optional.empty();
    if (file.hasFolder()) return Optional.of("a folder cannot be a template");
    try {
      parse(file.getContent()).expandBlank();
      return Optional.empty();
    } catch (IllegalArgumentException error) {
      return Optional.of(requireNonNull(error.getMessage()));
    }
  }

  /** The suffix for the name of the file's content. Empty if the file is no template. */
  public static String contentSuffix(FileSpec file) {
    if (!file.getTemplated()) return "";
    try {
      return parse(file.getContent()).calls("secret") ? SUFFIX_WITH_SECRETS : SUFFIX;
    } catch (IllegalArgumentException invalid) {
      return SUFFIX_WITH_SECRETS;
    }
  }

  public static boolean isTemplate(String contentName) {
    return contentName.endsWith(SUFFIX);
  }

  /** Whether the content may hold a secret once it is filled in, and so must stay off the disk. */
  public static boolean readsSecrets(String contentName) {
    return contentName.endsWith(SUFFIX_WITH_SECRETS);
  }

  /**
   * Fills a template in, or throws an {@link IllegalArgumentException}.
   *
   * @param files the task's own secrets and configs, which are all that a template can read. Like
   *     Swarm, it gets another template's text as it was written
   */
  public static ByteString expand(
      ByteString template,
      PlaceholderExpander.Values values,
      Map<String, String> environment,
      Map<FileMount, ByteString> files) {
    Map<String, UnaryOperator<String>> lookups =
        Map.of(
            "secret", target -> read(files, FILE_KIND_SECRET, "/run/secrets/", target),
            "config", target -> read(files, FILE_KIND_CONFIG, "/", target),
            "env", name -> GoTemplate.expand(environment.getOrDefault(name, ""), values));
    return ByteString.copyFromUtf8(parse(template).expand(values, lookups));
  }

  private static GoTemplate parse(ByteString template) {
    return GoTemplate.ofFile(text(template, "a template"), LOOKUPS);
  }

  private static String read(
      Map<FileMount, ByteString> files, FileKind kind, String folder, String target) {
    String path = target.startsWith("/") ? target : folder + target;
    for (var file : files.entrySet()) {
      FileMount mount = file.getKey();
      if (mount.getKind() == kind && mount.getTarget().equals(path))
        return text(file.getValue(), ObjectNames.kindName(kind) + " " + mount.getName());
    }
    // The target is not quoted: it may have been computed from a secret.
    throw new IllegalArgumentException(
        "the service has no " + ObjectNames.kindName(kind) + " with that target");
  }

  private static String text(ByteString content, String what) {
    if (!content.isValidUtf8()) throw new IllegalArgumentException(what + " must be text in UTF-8");
    return content.toStringUtf8();
  }
}
