package dev.muster.agent.network;

import static java.util.stream.Collectors.toSet;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.muster.agent.network.plan.WireGuardConfig;
import dev.muster.agent.network.plan.WireGuardConfig.Held;
import dev.muster.agent.network.plan.WireGuardLink;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Programs a cluster's WireGuard device through ip and wg. It is the kernel's where the kernel has
 * WireGuard, and else that of a wireguard-go process. Either stays when the agent exits. Blocks.
 */
final class WireGuardDevice {
  private static final String USERSPACE = "wireguard-go";
  private static final Path DEVICES = Path.of("/proc/sys/net/ipv4/conf");
  // A node takes up its new key a moment after its peers. If both began a handshake at once, each
  // would discard the other's, and they would only try again seconds later.
  private static final Duration RENEWAL_DELAY = Duration.ofMillis(200);
  // Behind the device's own route. Without it, a lost device's traffic would take the default
  // route.
  private static final String FALLBACK_ROUTE = "blackhole %s metric 4096";
  private static final String TUNNEL_ROUTE = "route replace %s tos %s dev %s src %s mtu 65000";

  private final WireGuardLink link;
  private List<WireGuardConfig.Peer> appliedPeers = List.of();

  WireGuardDevice(WireGuardLink link) {
    this.link = link;
  }

  /** Why this host cannot run WireGuard; empty if it can. */
  String obstacle() {
    if (NetworkToolRunner.find("wg").isEmpty()) return "it lacks wg; install wireguard-tools";
    if (exists()) return "";
    try {
      LinuxKernelNetwork.tryDevice("wireguard");
      return "";
    } catch (IOException notInKernel) {
      if (NetworkToolRunner.find(USERSPACE).isEmpty())
        return "its kernel has no WireGuard; install " + USERSPACE;
      return Files.isWritable(Path.of("/dev/net/tun"))
          ? ""
          : "its kernel has no WireGuard, and " + USERSPACE + " cannot use /dev/net/tun";
    }
  }

  /** Cheap enough to call often. */
  boolean exists() {
    return Files.exists(DEVICES.resolve(link.device()));
  }

  /** Applies what differs, and gives what the device held before. */
  Held apply(WireGuardConfig config, WireGuardKeys.Key key) throws IOException {
    if (!exists()) create();
    Held held = read();
    boolean newKey = !held.publicKey().equals(WireGuardConfig.text(key.publicKey));
    if (newKey) {
      if (!held.publicKey().isEmpty()) Uninterruptibles.sleepUninterruptibly(RENEWAL_DELAY);
      NetworkToolRunner.pipe(key.privateKey, "wg set", link.device(), "private-key", "/dev/stdin");
    }
    applyLink(config);
    // Only a device that is up binds its port, and so reports that another program has it.
    if (held.port() != config.port()) listen(config.port());
    set(config.peerChanges(held, appliedPeers, newKey, Instant.now()));
    appliedPeers = config.peers();
    return held;
  }

  /** Deleting the device also ends its wireguard-go process. */
  void remove() throws IOException {
    deleteDevices();
    appliedPeers = List.of();
    try {
      NetworkToolRunner.run("ip route delete " + FALLBACK_ROUTE.formatted(link.range()));
    } catch (IOException none) {
      // There was no device, and so no route.
    }
  }

  private Held read() throws IOException {
    try {
      return Held.parse(NetworkToolRunner.run("wg show", link.device(), "dump"));
    } catch (IOException e) {
      // A wireguard-go process is out of reach for good if it was started with another /run, as by
      // an agent whose container has since been replaced. The next pass makes a new device.
      if (!NetworkToolRunner.run("wg show interfaces").contains(link.device())) deleteDevices();
      throw e;
    }
  }

  /** Includes those of the nodes that this host was before, which would hold the port. */
  private void deleteDevices() throws IOException {
    try (DirectoryStream<Path> found =
        Files.newDirectoryStream(DEVICES, link.devicePrefix() + "*")) {
      for (Path device : found)
        NetworkToolRunner.run("ip link delete", device.getFileName().toString());
    }
  }

  private void create() throws IOException {
    NetworkToolRunner.run("ip route replace " + FALLBACK_ROUTE.formatted(link.range()));
    deleteDevices();
    try {
      NetworkToolRunner.run("ip link add", link.device(), "type", "wireguard");
    } catch (IOException notInKernel) {
      // It returns once the device exists, and leaves a process behind. With setsid, that survives
      // a Ctrl-C. It gets no environment, in which LOG_LEVEL would make it keep the pipes open.
      String program = NetworkToolRunner.find(USERSPACE).orElseThrow(() -> notInKernel).toString();
      String detached = NetworkToolRunner.find("setsid").isPresent() ? "setsid env -i" : "env -i";
      NetworkToolRunner.launch(detached, program, link.device());
    }
  }

  private void applyLink(WireGuardConfig config) throws IOException {
    JsonObject found =
        LinuxKernelNetwork.query("ip -json address show dev " + link.device())
            .findFirst()
            .orElseGet(JsonObject::new);
    Set<String> present =
        found.getJsonArray("addr_info", new JsonArray()).stream()
            .map(JsonObject.class::cast)
            .filter(address -> "inet".equals(address.getString("family")))
            .map(address -> address.getString("local"))
            .collect(toSet());
    String device = " dev " + link.device();
    List<String> commands = new ArrayList<>();
    if (!present.equals(Set.of(config.address(), link.arrivalAddress()))) {
      commands.add("address flush" + device);
      commands.add("address add " + config.address() + "/" + link.range().prefix() + device);
      commands.add("address add " + link.arrivalAddress() + "/32" + device + " scope host");
    }
    if (found.getInteger("mtu", 0) != config.mtu()
        || !found.getJsonArray("flags", new JsonArray()).contains("UP"))
      commands.add("link set" + device + " mtu " + config.mtu() + " up");
    // The kernel deletes this route with the address, and when the device goes down.
    if (!commands.isEmpty())
      commands.add(
          TUNNEL_ROUTE.formatted(
              link.range(), WireGuardLink.TUNNEL_TOS, link.device(), config.address()));
    LinuxKernelNetwork.runBatch("ip", commands);
  }

  private void listen(int port) throws IOException {
    try {
      set(List.of("listen-port", Integer.toString(port)));
    } catch (IOException e) {
      throw new IOException("cannot listen on " + port + "/udp: " + e.getMessage(), e);
    }
  }

  private void set(List<String> arguments) throws IOException {
    if (!arguments.isEmpty())
      NetworkToolRunner.run("wg set " + link.device(), arguments.toArray(String[]::new));
  }
}
