package dev.muster.rules;

import java.util.Arrays;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The version of a package for hosts: a release such as "1.2.0", or a snapshot such as
 * "1.2.0~20300131120000", which comes before that release.
 */
public record PackageVersion(String text) implements Comparable<PackageVersion> {
  public static final String SYNTAX = "\\d{1,9}(?:\\.\\d{1,9}){0,3}(?:~\\d{1,18})?";

  public static Optional<PackageVersion> parse(String text) {
    return text.matches(SYNTAX) ? Optional.of(new PackageVersion(text)) : Optional.empty();
  }

  /** The version that the launcher found beside it. Empty in a checkout or the portable archive. */
  public static Optional<PackageVersion> running() {
    return parse(System.getProperty("muster.packageVersion", ""));
  }

  @Override
  public int compareTo(PackageVersion other) {
    int byRelease = Arrays.compare(release(), other.release());
    return byRelease != 0 ? byRelease : Long.compare(snapshot(), other.snapshot());
  }

  private int[] release() {
    return Stream.of(text.split("~", -1)[0].split("\\.", -1)).mapToInt(Integer::parseInt).toArray();
  }

  private long snapshot() {
    int mark = text.indexOf('~');
    return mark < 0 ? Long.MAX_VALUE : Long.parseLong(text.substring(mark + 1));
  }

  @Override
  public String toString() {
    return text;
  }
}
