package dev.muster.dockerapi.http;

import dev.muster.model.ApiException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A version of the Engine API, all of which begin with "1.". */
public record DockerApiVersion(int major, int minor) {
  /** Traefik 2 asks for this one, whatever the server offers. */
  public static final DockerApiVersion OLDEST = new DockerApiVersion(1, 24);

  /** The first with jobs and services' status, and so the least that is offered. */
  public static final DockerApiVersion BASE = new DockerApiVersion(1, 41);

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

  /** What to offer beside an engine of this version, so that calls passed on to it suit it. */
  public DockerApiVersion offered() {
    if (before(BASE)) return BASE;
    return before(NEWEST) ? this : NEWEST;
  }

  /** Clients recognise these two refusals by their words. */
  public void requireServed() {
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
