package dev.muster.cli.host;

import dev.muster.rules.PackageVersion;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A package for Linux hosts, as {@code scripts/package} makes them.
 *
 * @param file supplies the file, which may only be made when it is first asked for
 */
public record HostPackage(
    Kind kind, PackageVersion version, String architecture, Supplier<Path> file) {
  /** In the order of preference. */
  public enum Kind {
    DEB("muster_(%s)_(\\w+)\\.deb"),
    ARCHIVE("muster-(%s)-linux-(\\w+)\\.tar\\.gz");

    private final String fileName;

    Kind(String fileName) {
      this.fileName = fileName;
    }

    String word() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** Empty unless the file has the name that the build gave it. */
  static Optional<HostPackage> named(Path file) {
    for (Kind kind : Kind.values()) {
      Matcher name =
          Pattern.compile(kind.fileName.formatted(PackageVersion.SYNTAX))
              .matcher(String.valueOf(file.getFileName()));
      if (name.matches())
        return Optional.of(
            new HostPackage(kind, new PackageVersion(name.group(1)), name.group(2), () -> file));
    }
    return Optional.empty();
  }
}
