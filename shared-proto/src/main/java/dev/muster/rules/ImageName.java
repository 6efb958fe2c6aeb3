package dev.muster.rules;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A parsed image reference, with the engine's defaults filled in: "nginx" is
 * "docker.io/library/nginx:latest".
 *
 * @param tag empty only when there is a digest
 * @param digest empty unless the reference has a digest
 */
public record ImageName(String registry, String repository, String tag, String digest) {
  public static final String DOCKER_HUB = "docker.io";

  private static final int MAX_NAME_LENGTH = 255;
  private static final int MAX_TEXT_LENGTH = 1024;
  private static final Pattern HOST =
      Pattern.compile(
          "([a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?|\\[(?<ipv6>[^.]*:[^.]*)])(:\\d{1,5})?");
  private static final Pattern COMPONENT =
      Pattern.compile("[a-z0-9]++(?:(?:\\.|__?|-++)[a-z0-9]++)*+");
  private static final Pattern TAG = Pattern.compile("\\w[\\w.-]{0,127}");
  private static final Pattern DIGEST =
      Pattern.compile("sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}");

  /**
   * Parses an image reference.
   *
   * @throws IllegalArgumentException saying which part is wrong
   */
  public static ImageName parse(String text) {
    require(!text.isEmpty(), "the name is empty");
    require(text.length() <= MAX_TEXT_LENGTH, "the name is too long");
    String name = text;
    String digest = "";
    int at = name.indexOf('@');
    if (at >= 0) {
      digest = name.substring(at + 1);
      name = name.substring(0, at);
      require(DIGEST.matcher(digest).matches(), "'" + digest + "' is not a digest");
    }
    String tag = digest.isEmpty() ? "latest" : "";
    int colon = name.lastIndexOf(':');
    if (colon > name.lastIndexOf('/')) {
      tag = name.substring(colon + 1);
      name = name.substring(0, colon);
      require(!tag.isEmpty(), "the tag is empty");
      require(TAG.matcher(tag).matches(), "'" + tag + "' is not a tag");
    }
    require(name.length() <= MAX_NAME_LENGTH, "the name is too long");
    String registry = DOCKER_HUB;
    int slash = name.indexOf('/');
    if (slash > 0 && isHost(name.substring(0, slash))) {
      registry = registryOf(name.substring(0, slash));
      name = name.substring(slash + 1);
    }
    require(name.equals(name.toLowerCase(Locale.ROOT)), "the repository name must be lowercase");
    for (String component : name.split("/", -1)) {
      require(COMPONENT.matcher(component).matches(), "'" + name + "' is not a repository name");
    }
    boolean official = registry.equals(DOCKER_HUB) && !name.contains("/");
    return new ImageName(registry, official ? "library/" + name : name, tag, digest);
  }

  /**
   * The canonical registry name for a host or a login URL, such as "https://index.docker.io/v1/".
   *
   * @throws IllegalArgumentException if the address has no valid host
   */
  public static String registryOf(String address) {
    String host =
        address.replaceFirst("^https?://", "").replaceFirst("/.*", "").toLowerCase(Locale.ROOT);
    Matcher parts = HOST.matcher(host);
    require(
        parts.matches()
            && (parts.group("ipv6") == null || IpAddresses.parse(parts.group("ipv6")).isPresent()),
        "'" + address + "' is not a registry's host");
    return host.equals("index.docker.io") || host.equals("registry-1.docker.io")
        ? DOCKER_HUB
        : host;
  }

  public ImageName withDigest(String pinned) {
    return new ImageName(registry, repository, "", pinned);
  }

  /** The name without tag or digest. */
  public String path() {
    return registry + "/" + repository;
  }

  @Override
  public String toString() {
    return path() + (tag.isEmpty() ? "" : ":" + tag) + (digest.isEmpty() ? "" : "@" + digest);
  }

  private static boolean isHost(String first) {
    return first.contains(".") || first.contains(":") || first.equals("localhost");
  }

  private static void require(boolean condition, String error) {
    if (!condition) throw new IllegalArgumentException(error);
  }
}
