package dev.muster.system.dedicated;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.CommandResult;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.Laptop;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** From two bare servers to a cluster and on to its next version, with real systemd and sshd. */
@SystemTest
class InstallIT {
  private static final String SETTINGS = "/etc/default/muster";

  @Test
  void aLaptopInstallsChecksAndUpgradesACluster(Lab lab) {
    Host first = lab.newServer();
    Host second = lab.newServer();
    var laptop = new Laptop(lab, first, second);
    // They take several seconds to make, and one host is enough to show that they work.
    second.shell("echo MUSTER_CLASS_ARCHIVES=off >" + SETTINGS);

    foundWithTheDeb(laptop, first);
    joinWithTheArchiveOnceTheHostIsFit(laptop, second);
    laptop
        .host()
        .write(
            "shop.yaml",
            "services: {web: {image: busybox, command: sleep 3600, deploy: {mode: global}}}");
    laptop.muster("deploy", "-f", "shop.yaml", "shop").succeeded();
    List<Instant> started = startTimes(first, second);

    addingAgainChangesNothing(laptop, first, second);
    anUpgradeStopsAtANodeThatDoesNotComeBackAndLaterGoesOn(laptop, first, second);
    assertThat(laptop.muster("doctor").succeeded().stdout())
        .containsPattern(first.name() + " +service +ok +runs 99.0")
        .containsPattern(second.name() + " +firewall +ok");
    for (Host server : List.of(first, second))
      assertThat(server.shell("journalctl; cat /var/log/sudo.log " + SETTINGS + " || true"))
          .contains("ready: node " + server.name())
          .doesNotContain("MUSTER1-", "PRIVATE KEY");

    first.shell(
        "dpkg --purge muster; test ! -e /usr/lib/muster; test -f /var/lib/muster/tls/ca.key");
    assertThat(first.refuses(first.address(), 7377)).isTrue();
    assertThat(startTimes(first, second)).isEqualTo(started);
  }

  private static void foundWithTheDeb(Laptop laptop, Host server) {
    server.shell("dpkg --install " + Laptop.packages() + "/*.deb");
    assertThat(
            server.shell(
                "ls -A /var/lib/muster; systemctl is-enabled muster || systemctl is-active muster || true"))
        .isEqualTo("disabled\ninactive");

    CommandResult added =
        laptop.muster("node", "add", "--found", "prod", "root@" + server.address());

    assertThat(added.succeeded().stdout()).contains(server.name() + " is ready, as a manager");
    assertThat(server.shell("systemctl is-enabled muster")).isEqualTo("enabled");
    assertThat(server.shell("env -i PATH=/usr/bin MUSTER_JAVA_OPTS=-Xlog:class+load muster ls"))
        .contains("cli.Main source: shared objects")
        .doesNotContain("BouncyCastleProvider");
    server.shell("echo MUSTER_CLASS_ARCHIVES=off >" + SETTINGS);
  }

  private static void joinWithTheArchiveOnceTheHostIsFit(Laptop laptop, Host server) {
    server.shell(
        """
        nft 'add table inet wall; add chain inet wall input { type filter hook input priority 0; policy drop; }
          add rule inet wall input ct state established,related accept; add rule inet wall input iif lo accept
          add rule inet wall input tcp dport 22 accept'
        """);
    RunningCommand squatter = server.command("socat", "TCP-LISTEN:7380,fork", "/dev/null").start();
    eventually(() -> assertThat(server.shell("ss -Hlnt sport 7380")).isNotEmpty());

    CommandResult refused = laptop.muster("node", "add", "ada@" + server.address()).exited(1);

    assertThat(refused.stderr()).contains("7380/tcp is taken by socat", "it closes 7388/udp");
    server.shell("test ! -e /opt/muster; nft add rule inet wall input udp dport 7388 accept");
    squatter.kill();

    assertThat(laptop.muster("node", "add", "ada@" + server.address()).succeeded().stdout())
        .contains(server.name() + " is ready, as a worker");
    assertThat(server.shell("cat /var/log/sudo.log")).contains("setup --join");
  }

  private static void addingAgainChangesNothing(Laptop laptop, Host first, Host second) {
    List<String> before = List.of(invocation(first), invocation(second));

    laptop.muster("node", "add", "--found", "prod", "root@" + first.address()).succeeded();
    laptop.muster("node", "add", "ada@" + second.address()).succeeded();

    assertThat(List.of(invocation(first), invocation(second))).isEqualTo(before);
    assertThat(laptop.muster("access", "ls").succeeded().lines())
        .filteredOn(line -> line.startsWith("root-"))
        .hasSize(1);
  }

  private static void anUpgradeStopsAtANodeThatDoesNotComeBackAndLaterGoesOn(
      Laptop laptop, Host manager, Host worker) {
    String packages = laptop.packagesOfVersion("99.0");
    String workersRun = invocation(worker);
    manager.shell("echo MUSTER_LOG_LEVEL=loud >>" + SETTINGS);

    CommandResult stopped = laptop.muster("upgrade", "--package", packages).exited(1);

    assertThat(stopped.stderr())
        .contains("stopped at " + manager.name(), "'loud' is not", "Not touched: " + worker.name());
    assertThat(invocation(worker)).isEqualTo(workersRun);

    manager.shell("muster setup --log-level info");
    eventually(
        () -> assertThat(manager.shell("muster node inspect " + manager.name())).contains("99.0"));
    String managersRun = invocation(manager);
    laptop.muster("upgrade", "--package", packages).succeeded();

    assertThat(invocation(manager)).isEqualTo(managersRun);
    assertThat(worker.shell("muster --version")).isEqualTo("muster 99.0");
  }

  private static String invocation(Host server) {
    return server.shell("systemctl show --value --property InvocationID muster");
  }

  private static List<Instant> startTimes(Host... servers) {
    return Stream.of(servers)
        .map(Host::engine)
        .map(engine -> engine.startTime(engine.container("shop_web.")))
        .toList();
  }
}
