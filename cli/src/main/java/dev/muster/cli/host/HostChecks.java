package dev.muster.cli.host;

import static dev.muster.cli.host.CheckFinding.ok;
import static dev.muster.cli.host.CheckFinding.problem;
import static dev.muster.cli.host.CheckFinding.warning;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.Encryption;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.cli.host.CheckFinding.Check;
import dev.muster.rules.OverlayConstants;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Judges whether a host can be a node. {@code node add}, {@code setup} and {@code doctor} all use
 * it, and it does no I/O.
 *
 * @param manager whether the host is, or is to be, a manager
 * @param settings the service's options, which may move its ports
 * @param network the cluster's settings, which hold the other ports
 */
public record HostChecks(
    HostFacts facts, boolean manager, ServiceSettings settings, NetworkSettings network) {
  private static final Duration MAX_CLOCK_ERROR = Duration.ofMinutes(1);
  private static final long MIB = 1024;
  private static final long LEAST_FREE_KIB = 1024 * MIB;
  private static final long AMPLE_FREE_KIB = 5 * LEAST_FREE_KIB;
  private static final Pattern DISK = Pattern.compile(".*\\s(\\d{1,18})\\s+\\S+%\\s+(/.*)");
  private static final Pattern LISTENER_NAME = Pattern.compile("users:\\(\\(\"([^\"]+)\"");
  private static final Pattern OWN_WIREGUARD = Pattern.compile("(?m)^mubw\\S*\\s+(\\d{1,5})$");

  private record Port(int number, String protocol) {
    @Override
    public String toString() {
      return number + "/" + protocol;
    }
  }

  /** For a caller who cannot ask the cluster. A running node's WireGuard device tells its port. */
  public static NetworkSettings likelyNetwork(HostFacts facts) {
    NetworkSettings.Builder network = OverlayConstants.DEFAULT_SETTINGS.toBuilder();
    Matcher device = OWN_WIREGUARD.matcher(facts.text("wireguard-ports"));
    if (device.find()) network.setWireguardPort(Integer.parseInt(device.group(1)));
    return network.build();
  }

  public List<CheckFinding> all() {
    if (!facts.text("system").equals("Linux"))
      return List.of(problem(Check.SYSTEM, "it runs " + facts.text("system") + ", not Linux"));
    return Stream.of(
            system(), engine(), tools(), ports(), firewall(), managers(), clock(), disk(facts))
        .flatMap(List::stream)
        .toList();
  }

  /** The checks that hold for a node that is not the service. */
  List<CheckFinding> withoutService() {
    String skipped =
        "this node is no service, so its engine and ports are left to `muster node ls`";
    return Stream.of(List.of(ok(Check.SERVICE, skipped)), tools(), firewall(), clock(), disk(facts))
        .flatMap(List::stream)
        .toList();
  }

  /** Whether the service runs, which only a host that has joined is asked. */
  List<CheckFinding> service() {
    if (facts.wasRemoved())
      return List.of(warning(Check.SERVICE, "this node was removed from its cluster"));
    if (facts.member().isEmpty()) return List.of();
    if (facts.isServiceActive())
      return List.of(
          ok(Check.SERVICE, facts.installedVersion().map(it -> "runs " + it).orElse("runs")));
    return List.of(
        problem(
            Check.SERVICE,
            "it does not run. See `journalctl -u muster`, and start it with `muster setup`"));
  }

  private List<CheckFinding> system() {
    return List.of(
        facts.text("systemd").isEmpty()
            ? problem(
                Check.SYSTEM, "systemd does not run. Run `muster up` under its own init system")
            : ok(Check.SYSTEM, "Linux on " + facts.architecture() + ", with systemd"));
  }

  private List<CheckFinding> engine() {
    Matcher version = Pattern.compile("(?m)^version (\\d\\S*)$").matcher(facts.text("engine"));
    if (version.find()) return List.of(ok(Check.ENGINE, "Docker " + version.group(1)));
    String error = facts.text("engine").replaceAll("(?m)^version\\s*$", "").strip();
    return List.of(
        problem(
            Check.ENGINE,
            "no Docker engine answers (%s). Install and start one, as with `apt-get install docker.io`"
                .formatted(error.isEmpty() ? "it timed out" : error.replace('\n', ' '))));
  }

  private List<CheckFinding> tools() {
    List<String> missing = new ArrayList<>();
    // Where there is apt, installing Muster brings these three.
    if (facts.installedKind().isPresent() || !facts.hasProgram("apt-get")) {
      if (!facts.hasProgram("ip")) missing.add("iproute2");
      if (!facts.hasProgram("nft")) missing.add("nftables");
      if (!facts.hasProgram("wg")) missing.add("wireguard-tools");
    }
    if (facts.text("wireguard").isEmpty() && !facts.hasProgram("wireguard-go"))
      missing.add("wireguard-go (the kernel has no WireGuard)");
    return List.of(
        missing.isEmpty()
            ? ok(Check.TOOLS, "it can join encrypted networks")
            : problem(Check.TOOLS, "install " + String.join(", ", missing)));
  }

  private List<Port> managerPorts() {
    if (!manager) return List.of();
    return List.of(
        new Port(settings.port("MUSTER_PORT", 7377), "tcp"),
        new Port(settings.port("MUSTER_LEDGER_PORT", 7378), "tcp"),
        new Port(settings.port("MUSTER_STATE_PORT", 7379), "tcp"));
  }

  private List<CheckFinding> ports() {
    if (facts.isServiceActive()) return List.of(ok(Check.PORTS, "Muster holds them"));
    if (facts.text("listeners").isEmpty() && !facts.hasProgram("ip"))
      return List.of(warning(Check.PORTS, "not checked, since iproute2 is not installed"));
    List<Port> needed = new ArrayList<>(managerPorts());
    needed.add(new Port(settings.port("MUSTER_METRICS_PORT", 7380), "tcp"));
    // A stopped node's tunnels and DNS process keep these.
    if (facts.member().isEmpty()) {
      needed.add(new Port(network.getWireguardPort(), "udp"));
      needed.add(new Port(network.getVxlanPort(), "udp"));
      needed.add(new Port(OverlayConstants.DNS_SERVER_PORT, "udp"));
      needed.add(new Port(OverlayConstants.DNS_SERVER_PORT, "tcp"));
    }
    List<CheckFinding> taken = new ArrayList<>();
    for (Port port : needed) {
      holderOf(port)
          .ifPresent(holder -> taken.add(problem(Check.PORTS, port + " is taken by " + holder)));
    }
    return taken.isEmpty() ? List.of(ok(Check.PORTS, "free")) : taken;
  }

  private Optional<String> holderOf(Port port) {
    String listener = port.protocol() + "(\\s+\\S+){3}\\s+\\S+:" + port.number() + "\\s.*";
    return facts.lines("listeners").stream()
        .filter(line -> line.matches(listener))
        .map(LISTENER_NAME::matcher)
        .map(name -> name.find() ? name.group(1) : "another program")
        .findFirst();
  }

  private List<CheckFinding> firewall() {
    if (!facts.text("uid").equals("0"))
      return List.of(warning(Check.FIREWALL, "not checked, since only root can read it"));
    List<Port> needed = new ArrayList<>(managerPorts());
    needed.add(
        new Port(
            network.getEncryption() == Encryption.ENCRYPTION_OFF
                ? network.getVxlanPort()
                : network.getWireguardPort(),
            "udp"));
    var rules = InputFirewall.parse(facts.lines("nftables"), facts.lines("iptables"));
    List<Port> closed =
        needed.stream().filter(port -> rules.blocks(port.protocol(), port.number())).toList();
    if (closed.isEmpty())
      return List.of(ok(Check.FIREWALL, "no rule of this host closes " + list(needed, ", ")));
    return List.of(
        problem(Check.FIREWALL, "it closes " + list(closed, ", ") + ". " + opening(closed)));
  }

  private String opening(List<Port> closed) {
    if (facts.text("iptables").contains("ufw-user-input"))
      return "Run: ufw allow " + list(closed, "; ufw allow ");
    if (facts.text("nftables").contains("table inet firewalld"))
      return "Run: firewall-cmd --permanent --add-port="
          + list(closed, " --add-port=")
          + "; firewall-cmd --reload";
    return "Accept the other nodes there in its input chain";
  }

  private static String list(List<Port> ports, String separator) {
    return ports.stream().map(Port::toString).collect(joining(separator));
  }

  private List<CheckFinding> managers() {
    List<String> tried = facts.lines("gateways");
    if (tried.isEmpty()) return List.of();
    List<String> closed =
        tried.stream()
            .filter(line -> line.endsWith(" closed"))
            .map(line -> line.substring(0, line.indexOf(' ')))
            .toList();
    if (closed.isEmpty()) return List.of(ok(Check.MANAGERS, "it reaches every manager"));
    String message =
        "it cannot connect to %s. Check that manager, its --advertise and the firewalls on the way"
            .formatted(String.join(", ", closed));
    return List.of(
        closed.size() == tried.size()
            ? problem(Check.MANAGERS, message)
            : warning(Check.MANAGERS, message));
  }

  private List<CheckFinding> clock() {
    if (!facts.text("time").matches("\\d{1,12}"))
      return List.of(warning(Check.CLOCK, "it could not be read"));
    Instant time = Instant.ofEpochSecond(Long.parseLong(facts.text("time")));
    Duration ahead = Duration.between(facts.answered(), time);
    Duration behind = Duration.between(time, facts.asked());
    String advice = "Run `timedatectl set-ntp true` on whichever is wrong";
    if (ahead.compareTo(MAX_CLOCK_ERROR) > 0)
      return List.of(
          problem(Check.CLOCK, "it is " + ahead.toSeconds() + "s ahead of yours. " + advice));
    if (behind.compareTo(MAX_CLOCK_ERROR) > 0)
      return List.of(
          problem(Check.CLOCK, "it is " + behind.toSeconds() + "s behind yours. " + advice));
    return List.of(
        facts.text("synchronized").equals("no")
            ? warning(Check.CLOCK, "nothing keeps it right. Run `timedatectl set-ntp true`")
            : ok(Check.CLOCK, time.toString()));
  }

  static List<CheckFinding> disk(HostFacts facts) {
    Map<String, Long> freeByMount = new TreeMap<>();
    for (String line : facts.lines("disks")) {
      Matcher disk = DISK.matcher(line);
      if (disk.matches()) freeByMount.put(disk.group(2), Long.valueOf(disk.group(1)));
    }
    if (freeByMount.isEmpty()) return List.of(warning(Check.DISK, "it could not be read"));
    List<CheckFinding> low = new ArrayList<>();
    freeByMount.forEach(
        (mount, free) -> {
          String message = "only " + free / MIB + " MiB are free on " + mount;
          if (free < LEAST_FREE_KIB) low.add(problem(Check.DISK, message));
          else if (free < AMPLE_FREE_KIB) low.add(warning(Check.DISK, message));
        });
    long least = freeByMount.values().stream().min(Long::compare).orElseThrow();
    return low.isEmpty() ? List.of(ok(Check.DISK, least / MIB / MIB + " GiB are free")) : low;
  }
}
