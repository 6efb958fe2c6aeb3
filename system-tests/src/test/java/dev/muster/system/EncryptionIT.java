package dev.muster.system;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Capture;
import dev.muster.lab.Cluster;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Fleet;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.Load;
import dev.muster.lab.Rest;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What the link between hosts shows, and who gets in. */
@SystemTest
class EncryptionIT {
  private static final String MARKER = "for-the-tasks-eyes-only";
  private static final String OWN_KEY = "wg show all public-key | cut -f 2";
  private static final String PEERS_KEYS = "wg show all peers";
  private static final String ASKS_FOR_ENCRYPTION =
      "{'networks': {'default': {'driver_opts': {'encrypted': ''}}}}";

  private final Lab lab;
  private final Fleet fleet;
  private final Cluster manager;
  private final Cluster worker;
  private final Rest rest;

  EncryptionIT(Lab lab, Fleet fleet) {
    this.lab = lab;
    this.fleet = fleet;
    manager = fleet.manager();
    worker = fleet.kernelWorker();
    rest = fleet.rest();
  }

  @Test
  void theLinkShowsNothingAndAdmitsNoOneUntilEncryptionIsTurnedOff() {
    int port = lab.newPort();
    int bridged = lab.newPort();
    String stack =
        file(
            ASKS_FOR_ENCRYPTION,
            service("web", "busybox").at(manager),
            service("db", "busybox").at(worker).serving(MARKER).on(port),
            service("apart", "busybox")
                .at(worker)
                .serving(MARKER)
                .on(bridged)
                .with("network_mode", "bridge"));
    rest.deploy("sealed", stack);
    Host stranger = lab.newHostWithoutEngine();
    stranger.shell("sysctl -q net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2");
    String insideWireGuard =
        manager
            .host()
            .shell(
                "ip -o -4 address show scope global | sed -n 's,.*mubw.* inet \\([0-9.]*\\)/.*,\\1,p'");

    var capture = new Capture(worker.host());
    useEveryPath(port, bridged);
    assertThat(capture.stop()).contains(".7388: UDP").doesNotContain(MARKER, ".7389:");
    for (String source : List.of(stranger.address(), manager.host().address(), insideWireGuard))
      assertThat(reachesTask(stranger, source)).as("from %s", source).isFalse();

    try {
      manager
          .muster("network", "settings", "--encryption", "off", "--vxlan-port", "7399")
          .succeeded();
      capture = new Capture(worker.host());
      useEveryPath(port, bridged);
      assertThat(capture.stop()).contains(MARKER, ".7399:");
      manager.muster("network", "settings", "--vxlan-port", "7389").succeeded();
      assertThat(reachesTask(stranger, stranger.address())).isFalse();
      assertThat(reachesTask(stranger, manager.host().address())).as("a forged source").isTrue();
      assertThat(manager.deployCommand("sealed", stack).run().succeeded().stderr())
          .contains("network sealed_default is not encrypted");
    } finally {
      manager
          .muster("network", "settings", "--encryption", "on", "--vxlan-port", "7389")
          .succeeded();
    }
    capture = new Capture(worker.host());
    useEveryPath(port, bridged);
    assertThat(capture.stop()).doesNotContain(MARKER);
  }

  @Test
  void trafficOutlastsTheAgentAKeyAndWireGuardItself() {
    int port = lab.newPort();
    rest.deploy("steady", service("db", "busybox").at(worker).serving(MARKER).on(port));
    String oldKey = worker.host().shell(OWN_KEY);
    var capture = new Capture(worker.host());
    Load load = manager.host().load(Load.Kind.HTTP, manager.host().address(), port, "/", 1);

    worker.kill();
    assertThat(manager.host().get(port)).isEqualTo(MARKER);
    worker.host().shell("touch -d '31 days ago' .muster/agent/wireguard.key");
    worker.resume();
    eventually(() -> assertThat(worker.host().shell(OWN_KEY)).isNotEqualTo(oldKey));
    eventually(() -> assertThat(manager.host().shell(PEERS_KEYS)).doesNotContain(oldKey));
    assertThat(manager.host().get(port)).isEqualTo(MARKER);
    assertThat(load.stop()).allMatch(Load.Reply::ok);

    worker.host().shell("ip link delete $(wg show interfaces)");
    assertThat(manager.host().get(port)).isEqualTo(MARKER);
    assertThat(capture.stop()).doesNotContain(MARKER);
  }

  @Test
  void aNodeBehindNatJoinsOnceItCanEncryptAndItsKeyGoesWithIt() {
    Host router = lab.newHostWithoutEngine();
    router.shell(
        """
        ip address add 10.78.0.1/24 dev eth0
        sysctl -q net.ipv4.ip_forward=1 net.ipv4.conf.all.send_redirects=0 net.ipv4.conf.eth0.send_redirects=0
        iptables -t nat -A POSTROUTING -s 10.78.0.0/24 -j MASQUERADE --random
        """);
    Host hidden = lab.newHost();
    hidden.shell(
        """
        ip address flush dev eth0
        ip address add 10.78.0.2/24 dev eth0
        ip route replace default via 10.78.0.1
        mount --bind /dev/null "$(command -v wg)"
        """);
    Cluster node = manager.join(hidden);
    String key;
    try {
      fleet.awaitNode(
          node, found -> found.getNetworkObstacle().endsWith("install wireguard-tools"));
      hidden.shell("umount $(sed -n 's,^[^ ]* \\([^ ]*/wg\\) .*,\\1,p' /proc/mounts)");
      fleet.awaitNode(node, found -> found.getNetworkObstacle().isEmpty());

      rest.deploy(
          "far",
          service("web", "busybox").at(worker),
          service("db", "busybox").at(node).serving("rows"));

      assertThat(fleet.exec("far_web.", "wget -qO- db")).isEqualTo("rows");
      key = hidden.shell(OWN_KEY);
      assertThat(worker.host().shell(PEERS_KEYS)).contains(key);
    } finally {
      manager.muster("node", "rm", "--force", hidden.name()).succeeded();
    }
    eventually(() -> assertThat(worker.host().shell(PEERS_KEYS)).doesNotContain(key));
    node.server().finish();
    assertThat(hidden.shell("ip link; ip route; ps -e"))
        .doesNotContain("mubw", "blackhole", "wireguard");
  }

  @Test
  void aPortAdmitsOnlyItsSourcesOnEveryPathAndAChangeRestartsNothing() {
    Host friend = lab.newHostWithoutEngine();
    Host stranger = lab.newHostWithoutEngine();
    int port = lab.newPort();
    int hostPort = lab.newPort();
    int open = lab.newPort();
    ServiceEntry web =
        service("web", "busybox")
            .at(worker)
            .with(
                "ports",
                List.of(
                    port + ":80",
                    open + ":80",
                    Map.of("target", 80, "published", hostPort, "mode", "host")));
    Function<Host, ServiceEntry> admitting =
        host ->
            web.with(
                "deploy.labels",
                Map.of(
                    "muster.allow-from",
                    host.address() + ", 2001:db8::/32",
                    "muster.allow-from." + open,
                    "0.0.0.0/0"));
    Function<Host, List<Boolean>> served =
        client ->
            Stream.of(
                    manager.host().address() + ":" + port,
                    fleet.proxyWorker().host().address() + ":" + port,
                    worker.host().address() + ":" + hostPort)
                .map(door -> client.curl("--fail", "--connect-timeout", "1", door).start())
                .toList()
                .stream()
                .map(request -> request.finish().exitCode() == 0)
                .toList();

    assertThat(manager.deploy("picky", admitting.apply(friend)).stdout())
        .contains("open to everyone: " + open + "/tcp (picky_web)\n");
    Container task = worker.engine().container("picky_web.");
    assertThat(served.apply(stranger)).containsOnly(false);
    eventually(() -> assertThat(served.apply(friend)).containsOnly(true));
    assertThat(stranger.get(manager.host(), open, "/")).isEqualTo("busybox");
    assertThat(manager.host().get(port)).isEqualTo("busybox");

    rest.deploy("picky", admitting.apply(stranger));

    assertThat(served.apply(friend)).containsOnly(false);
    eventually(() -> assertThat(served.apply(stranger)).containsOnly(true));
    assertThat(worker.engine().container("picky_web.")).isEqualTo(task);
  }

  /** From task to task; the kernel's and the proxy's ingress; and to a task on no overlay. */
  private void useEveryPath(int port, int bridged) {
    Host door = manager.host();
    assertThat(fleet.exec("sealed_web.", "wget -qO- db")).isEqualTo(MARKER);
    assertThat(door.get(door, port, "/")).isEqualTo(MARKER);
    assertThat(door.get(port)).isEqualTo(MARKER);
    assertThat(door.get(bridged)).isEqualTo(MARKER);
  }

  /** Sends a ping into the worker's tunnel, and asks the task whether it came. */
  private boolean reachesTask(Host stranger, String source) {
    String task = rest.tasks("sealed_db").get(0).getAddressesOrThrow("sealed_default");
    String mac = fleet.exec("sealed_db.", "cat /sys/class/net/eth0/address");
    String vni =
        worker
            .host()
            .shell("ip -details link show type vxlan | sed -n 's/.*vxlan id \\([0-9]*\\).*/\\1/p'");
    String pings = "awk '/^Icmp: [0-9]/ { print $10 }' /proc/net/snmp";
    String before = fleet.exec("sealed_db.", pings);
    stranger.shell(
        """
        ip address replace %1$s/32 dev lo
        ip link add in up type vxlan id %2$s dstport 7389 local %1$s remote %3$s
        ip address add %4$s/21 dev in
        ip neighbour add %5$s lladdr %6$s dev in
        busybox ping -c 1 -W 1 %5$s || true
        ip link delete in
        ip address delete %1$s/32 dev lo
        """
            .formatted(
                source,
                vni,
                worker.host().address(),
                task.replaceFirst("\\d+$", "250"),
                task,
                mac));
    return !fleet.exec("sealed_db.", pings).equals(before);
  }
}
