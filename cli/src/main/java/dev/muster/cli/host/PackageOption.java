package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Suppliers;
import dev.muster.cli.CommandEnvironment;
import dev.muster.rules.PackageVersion;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Finds the packages that a command may install, and picks the one that fits a host. */
final class PackageOption {
  private static final Duration PACKING_TIMEOUT = Duration.ofMinutes(5);

  @Option(
      names = "--package",
      paramLabel = "PATH",
      description =
          "A .deb, an archive for Linux, or a folder of them. May be repeated. Default: $MUSTER_PACKAGES, or a copy of this Muster.")
  private List<Path> given = new ArrayList<>();

  private @Nullable List<HostPackage> found;

  /** All have one version. The list is empty if no package was named and there is no default. */
  List<HostPackage> all(CommandEnvironment environment) {
    if (found == null) found = find(environment);
    return found;
  }

  PackageVersion version(CommandEnvironment environment) {
    if (all(environment).isEmpty())
      throw usageError(
          "there is no package to install. Build one on Linux with `mvn package`, or give --package.");
    return all(environment).get(0).version();
  }

  /** A host keeps the kind of package that it has. */
  HostPackage pickFor(String host, HostFacts facts, CommandEnvironment environment) {
    PackageVersion version = version(environment);
    Optional<HostPackage.Kind> installed = facts.installedKind();
    List<HostPackage.Kind> kinds =
        installed.isPresent()
            ? List.of(installed.get())
            : facts.hasProgram("apt-get")
                ? List.of(HostPackage.Kind.values())
                : List.of(HostPackage.Kind.ARCHIVE);
    return all(environment).stream()
        .filter(
            one -> kinds.contains(one.kind()) && one.architecture().equals(facts.architecture()))
        .min(comparing(HostPackage::kind))
        .orElseThrow(
            () ->
                usageError(
                    "%s needs the %s of Muster %s for %s. Give it with --package."
                        .formatted(
                            host,
                            kinds.stream().map(HostPackage.Kind::word).collect(joining(" or ")),
                            version,
                            facts.architecture())));
  }

  private List<HostPackage> find(CommandEnvironment environment) {
    List<HostPackage> packages = new ArrayList<>();
    for (Path path : given) {
      List<HostPackage> there = at(path);
      if (there.isEmpty())
        throw usageError(
            "--package %s: expected muster_VERSION_ARCH.deb or muster-VERSION-linux-ARCH.tar.gz, or a folder with them"
                .formatted(path));
      packages.addAll(there);
    }
    if (given.isEmpty()) {
      String variable = environment.variable("MUSTER_PACKAGES");
      packages.addAll(variable.isEmpty() ? ownCopy(environment) : at(Path.of(variable)));
    }
    List<String> versions = packages.stream().map(one -> one.version().text()).distinct().toList();
    if (versions.size() > 1)
      throw usageError(
          "the packages are of several versions (%s). Give those of one with --package."
              .formatted(String.join(", ", versions)));
    return packages;
  }

  private static List<HostPackage> at(Path path) {
    if (Files.isRegularFile(path)) return HostPackage.named(path).stream().toList();
    if (!Files.isDirectory(path)) return List.of();
    try (Stream<Path> files = Files.list(path)) {
      return files.sorted().flatMap(file -> HostPackage.named(file).stream()).toList();
    } catch (IOException e) {
      throw usageError("cannot read " + path + ": " + e);
    }
  }

  /** A Muster that runs from the archive for Linux can make that archive again. */
  private static List<HostPackage> ownCopy(CommandEnvironment environment) {
    Optional<PackageVersion> version = PackageVersion.running();
    Path base = Path.of(System.getProperty("java.home")).resolve("..").normalize();
    if (version.isEmpty() || !Files.exists(base.resolve("libexec/install"))) return List.of();
    String architecture = System.getProperty("os.arch").replace("aarch64", "arm64");
    return List.of(
        new HostPackage(
            HostPackage.Kind.ARCHIVE,
            version.get(),
            architecture,
            Suppliers.memoize(() -> pack(base, environment))));
  }

  private static Path pack(Path base, CommandEnvironment environment) {
    try {
      Path file = Files.createTempFile("muster-", ".tar.gz");
      file.toFile().deleteOnExit();
      // Each host makes its own class archives.
      List<String> tar =
          List.of(
              "tar",
              "-c",
              "-I",
              "gzip -1",
              "--owner=root:0",
              "--group=root:0",
              "-f",
              file.toString(),
              "-C",
              base.toString(),
              "--exclude=./muster.jsa",
              "--exclude=./worker.jsa",
              "--transform=s,^\\.,muster-copy,S",
              ".");
      HostShell.Result result =
          new LocalShell(environment.variables()).run(tar, "", PACKING_TIMEOUT);
      if (!result.succeeded()) throw new IOException(result.err());
      return file;
    } catch (IOException e) {
      throw failure("cannot pack " + base + ": " + e.getMessage());
    }
  }
}
