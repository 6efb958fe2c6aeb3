package dev.muster.dockerapi.http;

import dev.muster.model.ApiException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A version of the Docker Engine API, and the range of versions that Muster serves. */
public record DockerApiVersion(int major, int minor) {
  /** Traefik 2 asks for this version, whatever the server offers. */
  public static final DockerApiVersion OLDEST = new DockerApiVersion(1, 24);

  /** The first version with jobs and service status, and so the lowest that Muster advertises. */
  public static final DockerApiVersion MIN_ADVERTISED = new DockerApiVersion(1, 41);

  public static final DockerApiVersion NEWEST = new DockerApiVersion(1, 54);

  private static final Pattern TEXT = Pattern.compile("(\\d{1,4})\\.(\\d{1,4})");

  public static Optional<DockerApiVersion> parse(String text) {
    Matcher parts = TEXT.matcher(text);
    return parts.matches()
        ? Optional.of(
            new DockerApiVersion(
                Integer.parseInt(parts.group(1)), Integer.parseInt(parts.group(2))))
        : Optional.empty();
  }

  public boolean before(DockerApiVersion other) {
    return major < other.major || (major == other.major && minor < other.minor);
  }

  /** The version to advertise with an engine of this version, so that forwarded calls suit it. */
  public DockerApiVersion advertised() {
    if (before(MIN_ADVERTISED)) return MIN_ADVERTISED;
    return before(NEWEST) ? this : NEWEST;
  }

  /** Throws if the version is out of range. Clients recognise both errors by their wording. */
  public void requireSupported() {
    if (before(OLDEST))
      throw ApiException.invalid(
          "client version %s is too old. Minimum supported API version is %s, please upgrade your client to a newer version"
              .formatted(this, OLDEST));
    if (NEWEST.before(this))
      throw ApiException.invalid(
          "client version %s is too new. Maximum supported API version is %s"
              .formatted(this, NEWEST));
  }

  @Override
  public String toString() {
    return major + "." + minor;
  }
}
