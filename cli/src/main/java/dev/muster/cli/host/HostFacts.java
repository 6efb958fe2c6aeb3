package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.io.Resources;
import dev.muster.rules.PackageVersion;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.Pem;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What {@code probe.sh} found on a host.
 *
 * @param sections the text of each fact, by name
 * @param asked when the probe was sent, by this machine's clock
 * @param answered when it had ended
 */
public record HostFacts(Map<String, String> sections, Instant asked, Instant answered) {
  private static final Duration TIMEOUT = Duration.ofMinutes(2);
  private static final Splitter SECTIONS = Splitter.onPattern("(?m)^::: ");

  /** Probes the host, which tries these gateways or, given none, those that it knows. */
  public static HostFacts probe(HostShell shell, List<String> gateways, InstantSource clock) {
    List<String> command = Stream.concat(Stream.of("sh", "-s"), gateways.stream()).toList();
    Instant asked = clock.instant();
    HostShell.Result result = shell.run(command, script("probe.sh"), TIMEOUT);
    HostFacts facts = parse(result.out(), asked, clock.instant());
    if (!facts.sections().containsKey("end"))
      throw failure("the host could not be examined: " + result.err());
    return facts;
  }

  static HostFacts parse(String output, Instant asked, Instant answered) {
    Map<String, String> sections = new HashMap<>();
    // What comes before the first fact is from the user's login scripts.
    SECTIONS
        .splitToStream(output)
        .skip(1)
        .map(section -> (section + "\n").split("\n", 2))
        .forEach(section -> sections.put(section[0], section[1].strip()));
    return new HostFacts(sections, asked, answered);
  }

  static String script(String name) {
    try {
      return Resources.toString(Resources.getResource(HostFacts.class, name), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  String text(String fact) {
    return sections.getOrDefault(fact, "");
  }

  List<String> lines(String fact) {
    return text(fact).lines().toList();
  }

  boolean hasProgram(String name) {
    return lines("programs").contains(name);
  }

  /** In the words of package names, as in "amd64". */
  String architecture() {
    return text("machine").replace("x86_64", "amd64").replace("aarch64", "arm64");
  }

  /** The cluster and the node that the service's home belongs to, if any. */
  public Optional<CertificateIdentity> member() {
    if (text("certificate").isEmpty() || wasRemoved()) return Optional.empty();
    try {
      return CertificateIdentity.of(Pem.certificates(text("certificate")).get(0));
    } catch (GeneralSecurityException e) {
      throw failure("the node's certificate on the host is damaged: " + e.getMessage());
    }
  }

  public boolean wasRemoved() {
    return text("role").equals("removed");
  }

  public boolean isManager() {
    return member().isPresent() && text("role").isEmpty();
  }

  public boolean isServiceActive() {
    return text("service").equals("active");
  }

  public Optional<HostPackage.Kind> installedKind() {
    return Stream.of(HostPackage.Kind.values())
        .filter(kind -> lines("package").contains(kind.word()))
        .findFirst();
  }

  /** Empty also for the portable archive, which has no version of this kind. */
  Optional<PackageVersion> installedVersion() {
    return lines("package").stream().skip(1).findFirst().flatMap(PackageVersion::parse);
  }

  /** The service's name and ports, as far as they are set. */
  ServiceSettings settings() {
    return new ServiceSettings(lines("settings"));
  }
}
