package dev.muster.system.threenodes;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Capture;
import dev.muster.lab.Cluster;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Fleet;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.Load;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What the link between hosts shows, and who gets in. */
@SystemTest
class EncryptionIT extends ThreeNodeFixture {
  private static final String MARKER = "for-the-tasks-eyes-only";
  private static final String OWN_KEY = "wg show all public-key | cut -f 2";
  private static final String PEERS_KEYS = "wg show all peers";
  private static final String MERGES_WITH_WIREGUARD_GO =
      "cd /sys/class/net; test -e mubw*/type; ! test -e mubw*/tun_flags || cat mux*/gro_flush_timeout";
  private static final String PINGS = "awk '/^Icmp: [0-9]/ { print $10 }' /proc/net/snmp";
  private static final String ASKS_FOR_ENCRYPTION =
      "{'networks': {'default': {'driver_opts': {'encrypted': ''}}}}";

  EncryptionIT(Lab lab, Fleet fleet) {
    super(lab, fleet);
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
    eventually(() -> assertThat(worker.host().shell(MERGES_WITH_WIREGUARD_GO)).isNotEqualTo("0"));
    for (String source : List.of(stranger.address(), manager.host().address(), insideWireGuard))
      assertThat(reachesTask(stranger, source)).as("from %s", source).isFalse();

    try {
      manager.muster("network", "settings", "--wireguard-port", "7398").succeeded();
      capture = new Capture(worker.host());
      useEveryPath(port, bridged);
      assertThat(capture.stop()).contains(".7398: UDP").doesNotContain(MARKER, ".7388:");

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
          .muster(
              "network",
              "settings",
              "--encryption",
              "on",
              "--vxlan-port",
              "7389",
              "--wireguard-port",
              "7388")
          .succeeded();
    }
    capture = new Capture(worker.host());
    useEveryPath(port, bridged);
    assertThat(capture.stop()).doesNotContain(MARKER);
  }

  @Test
  void trafficAndItsLimitsOutlastTheAgentAKeyAndWireGuardItself() {
    int port = lab.newPort();
    int hostPort = lab.newPort();
    rest.deploy(
        "steady",
        closed(service("db", withSocat()))
            .at(worker)
            .running(
                "touch /tmp/got; socat -u UDP-RECV:7 OPEN:/tmp/got,append & echo "
                    + MARKER
                    + " >/www/index.html; "
                    + Image.SERVE)
            .with("ports", List.of(port + ":80", port + ":7/udp", inHostMode(hostPort, 7, "udp"))));
    Host stranger = lab.newHostWithoutEngine();
    String knock = "SYSTEM:while echo stranger; do sleep 0.02; done";
    List<RunningCommand> knocks =
        Stream.of(port, hostPort)
            .map(
                door ->
                    stranger
                        .command(
                            "socat",
                            "-u",
                            knock,
                            "UDP-SENDTO:" + worker.host().address() + ":" + door)
                        .start())
            .toList();
    String oldKey = worker.host().shell(OWN_KEY);
    var capture = new Capture(worker.host());
    Load load = manager.host().load(Load.Kind.HTTP, manager.host().address(), port, "/", 1);

    worker.kill();
    assertThat(manager.host().get(port)).isEqualTo(MARKER);
    worker.host().shell("touch -d '31 days ago' .muster/tls/wireguard.key");
    worker.resume();
    eventually(() -> assertThat(worker.host().shell(OWN_KEY)).isNotEqualTo(oldKey));
    eventually(() -> assertThat(manager.host().shell(PEERS_KEYS)).doesNotContain(oldKey));
    assertThat(manager.host().get(port)).isEqualTo(MARKER);
    assertThat(load.stop()).allMatch(Load.Reply::ok);
    assertThat(knocks).allMatch(RunningCommand::alive);
    knocks.forEach(RunningCommand::kill);
    worker.host().shell("echo itself | socat -u - UDP:" + worker.host().address() + ":" + hostPort);
    eventually(() -> assertThat(fleet.exec("steady_db.", "cat /tmp/got")).isEqualTo("itself"));

    worker.host().shell("ip link delete $(wg show interfaces)");
    assertThat(manager.host().get(port)).isEqualTo(MARKER);

    // The device of an earlier node of this host, and one whose socket is out of the agent's reach.
    String device = worker.host().shell("wg show interfaces");
    String earlier = device.replaceFirst("....$", "past");
    worker.host().shell("ip link add " + earlier + " type bridge");
    worker.host().shell("mount -t tmpfs other /run/wireguard");
    eventually(() -> assertThat(worker.host().shell("ip link")).doesNotContain(earlier));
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
    String web;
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
      web = rest.tasks("far_web").get(0).getAddressesOrThrow("far_default");
      node.kill();
      assertThat(pingArrives(node, web)).isTrue();
    } finally {
      manager.muster("node", "rm", "--force", hidden.name()).succeeded();
    }
    eventually(() -> assertThat(worker.host().shell(PEERS_KEYS)).doesNotContain(key));
    assertThat(hidden.shell(OWN_KEY)).isEqualTo(key);
    assertThat(pingArrives(node, web)).isFalse();
    node.relaunch();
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
    int bridged = lab.newPort();
    int open = lab.newPort();
    for (Host host : List.of(friend, stranger, worker.host()))
      host.shell("ip address add " + ipv6(host) + "/64 dev eth0 nodad");
    ServiceEntry web =
        service("web", withSocat())
            .at(worker)
            .running("socat UDP-RECVFROM:7,fork PIPE & " + Image.SERVE)
            .with(
                "ports",
                List.of(
                    port + ":80",
                    open + ":80",
                    "53:7/udp",
                    inHostMode(hostPort, 80, "tcp"),
                    inHostMode(hostPort, 7, "udp")));
    ServiceEntry apart =
        service("apart", "busybox")
            .at(worker)
            .with("network_mode", "bridge")
            .with("ports", List.of(inHostMode(bridged, 80, "tcp")));
    Function<Host, ServiceEntry> admitting =
        host ->
            web.with(
                "deploy.labels",
                Map.of(
                    "muster.allow-from",
                    host.address() + ", " + ipv6(host),
                    "muster.allow-from." + open,
                    "0.0.0.0/0"));
    String node = worker.host().address();
    String[] doors = {
      "TCP:" + manager.host().address() + ":" + port,
      "TCP:" + fleet.proxyWorker().host().address() + ":" + port,
      "TCP:" + node + ":" + hostPort,
      "UDP:" + manager.host().address() + ":53",
      "UDP:" + node + ":" + hostPort,
      "TCP:[" + ipv6(worker.host()) + "]:" + port,
      "TCP:[" + ipv6(worker.host()) + "]:" + hostPort
    };

    assertThat(manager.deploy("picky", admitting.apply(friend), closed(apart)).stdout())
        .contains("open to everyone: " + open + "/tcp (picky_web)\n");
    Container task = worker.engine().container("picky_web.");
    assertThat(answering(stranger, doors)).isEmpty();
    eventually(() -> assertThat(answering(friend, doors)).containsExactly(doors));
    assertThat(stranger.get(manager.host(), open, "/")).isEqualTo("socat");
    assertThat(manager.host().get(port)).isEqualTo("socat");

    // The list on port 53 leaves names working, and no route leads around a list.
    String virtualIp =
        fleet.exec(
            "picky_web.", "wget -O /dev/null web 2>&1 | grep -Eo -m 1 '([0-9]+[.]){3}[0-9]+'");
    String onOverlay = rest.tasks("picky_web").get(0).getAddressesOrThrow("picky_default");
    String onBridge = fleet.exec("picky_apart.", "hostname -i");
    for (String address : List.of(virtualIp, onOverlay, onBridge))
      stranger.shell("ip route add " + address + " via " + node);
    assertThat(
            answering(
                stranger,
                "TCP:" + virtualIp + ":" + hostPort,
                "TCP:" + virtualIp + ":" + open,
                "TCP:" + virtualIp + ":80",
                "TCP:" + onOverlay + ":80",
                "TCP:" + onBridge + ":80",
                "TCP:" + node + ":" + bridged))
        .isEmpty();

    // A list leaves alone the ports that another program got first.
    int taken = lab.newPort();
    int takenOnHost = lab.newPort();
    List<RunningCommand> programs =
        Stream.of(taken, takenOnHost)
            .map(
                number ->
                    worker
                        .host()
                        .command("socat", "TCP-LISTEN:" + number + ",fork", "PIPE")
                        .start())
            .toList();
    String[] theirs = {"TCP:" + node + ":" + taken, "TCP:" + node + ":" + takenOnHost};
    eventually(() -> assertThat(answering(stranger, theirs)).containsExactly(theirs));
    ServiceEntry late =
        service("late", "busybox")
            .at(worker)
            .with("ports", List.of(taken + ":80", inHostMode(takenOnHost, 80, "tcp")));
    manager.deployCommand("late", closed(late)).with("--detach").run().succeeded();
    eventually(
        () ->
            assertThat(manager.muster("why", "late_late").stdout())
                .contains(takenOnHost + "/tcp: address already in use"));

    rest.deploy("picky", admitting.apply(stranger), closed(apart));

    eventually(() -> assertThat(answering(stranger, theirs)).containsExactly(theirs));
    programs.forEach(RunningCommand::kill);
    assertThat(answering(friend, doors)).isEmpty();
    eventually(() -> assertThat(answering(stranger, doors)).containsExactly(doors));
    assertThat(worker.engine().container("picky_web.")).isEqualTo(task);
    worker.host().shell("ip address delete " + ipv6(worker.host()) + "/64 dev eth0");
  }

  /** Those of socat's addresses that answer a request with anything. */
  private static List<String> answering(Host client, String... doors) {
    String ask = "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | timeout 1 socat -t 1 - \"$0\",readbytes=1";
    List<RunningCommand> requests =
        Stream.of(doors).map(door -> client.command("sh", "-c", ask, door).start()).toList();
    return IntStream.range(0, doors.length)
        .filter(at -> !requests.get(at).finish().stdout().isEmpty())
        .mapToObj(at -> doors[at])
        .toList();
  }

  private static ServiceEntry closed(ServiceEntry service) {
    return service.with("deploy.labels", Map.of("muster.allow-from", "192.0.2.1"));
  }

  private static Map<String, Object> inHostMode(int published, int target, String protocol) {
    return Map.of("published", published, "target", target, "protocol", protocol, "mode", "host");
  }

  private static String ipv6(Host host) {
    return "fd77::" + host.address().replace('.', ':');
  }

  private String withSocat() {
    return lab.registry().push("encryption/socat:1", Image.web("socat").withProgram("socat"));
  }

  /** Pings from the node's task, and asks the task at that address whether it came. */
  private boolean pingArrives(Cluster node, String web) {
    String before = fleet.exec("far_web.", PINGS);
    node.engine().exec(node.engine().container("far_db."), "ping -c 1 -W 1 " + web + " || true");
    return !fleet.exec("far_web.", PINGS).equals(before);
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

    String before = fleet.exec("sealed_db.", PINGS);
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
    return !fleet.exec("sealed_db.", PINGS).equals(before);
  }
}
