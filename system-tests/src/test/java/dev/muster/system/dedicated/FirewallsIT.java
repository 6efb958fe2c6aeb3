package dev.muster.system.dedicated;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.Eventually.steadily;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Node;
import dev.muster.lab.Cluster;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.SystemTest;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Hosts whose firewalls refuse all but the ports that the manual names. */
@SystemTest
class FirewallsIT {
  private static final Duration A_ROUND_OF_PROBES = Duration.ofSeconds(15);
  private static final String LIKE_UFW =
      """
      iptables -A INPUT -i lo -j ACCEPT
      iptables -A INPUT -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT
      iptables -A INPUT -p udp --dport 7388 -j ACCEPT
      iptables -P INPUT DROP
      """;
  private static final String LIKE_FIREWALLD =
      """
      table inet host {
        chain input {
          type filter hook input priority 10;
          ct state established,related accept
          iifname lo accept
          tcp dport 7377 accept
          udp dport 7388 accept
          reject with icmpx admin-prohibited
        }
        chain forward {
          type filter hook forward priority 10;
          ct state established,related accept
          reject with icmpx admin-prohibited
        }
      }
      table inet firewalld {
        chain input {
          type filter hook input priority 10;
          ct state established,related accept
          ct status dnat accept
          iifname lo accept
          tcp dport 7377 accept
          udp dport 7388 accept
          reject with icmpx admin-prohibited
        }
      }
      """;
  private static final String IN_IPTABLES_OWN_TABLE =
      """
      table ip filter {
        chain input {
          type filter hook input priority 0; policy drop;
          ct state established,related accept
          iifname lo accept
          tcp dport { 22, 7377 } accept
        }
      }
      """;

  @Test
  @OnBothEngines
  void namesAndTunnelsWorkBehindThemAndAPortThatIsBlockedIsNamed(Lab lab) {
    Host first = lab.newHost();
    first.command("nft", "--file", "-").input(LIKE_FIREWALLD).run().succeeded();
    Host second = lab.newHost();
    second.shell(LIKE_UFW);
    Cluster manager = Cluster.up(first);
    Cluster worker = manager.join(second);
    manager
        .rest()
        .deploy(
            "walled",
            service("web", "busybox").at(manager).serving("page"),
            service("db", "busybox").at(worker).serving("rows"));
    Container db = worker.engine().container("walled_db.");

    assertThat(manager.engine().exec(manager.engine().container("walled_web."), "wget -qO- db"))
        .isEqualTo("rows");
    assertThat(worker.engine().exec(db, "wget -qO- web")).isEqualTo("page");

    // Only the tunnel tells that this host is still there.
    worker.kill();
    eventually(
        () ->
            assertThat(manager.rest().cluster().getNodesList())
                .extracting(Node::getReason)
                .anyMatch(reason -> reason.contains("its host answers")));
    worker.resume();

    second.shell("iptables -I INPUT -p udp --dport 7353 -j DROP");
    String names = "port 7353/udp is blocked on " + second.name();
    eventually(() -> assertThat(blocked(manager)).singleElement().asString().startsWith(names));
    assertThat(manager.muster("node", "ls").succeeded().stdout()).contains(names);
    assertThat(manager.muster("why", "walled_db").succeeded().stdout()).contains(names);

    second.shell(
        "iptables -D INPUT -p udp --dport 7353 -j DROP; iptables -I INPUT -p udp --dport 7388 -j DROP");
    // Packets still pass one way, so the first host goes on hearing of the second.
    steadily(
        A_ROUND_OF_PROBES,
        () ->
            assertThat(blocked(manager))
                .hasSize(2)
                .allMatch(words -> words.startsWith("port 7388/udp is blocked between")));
    assertThat(manager.muster("why", "walled_web").succeeded().stdout()).contains("port 7388/udp");

    second.shell("iptables -D INPUT -p udp --dport 7388 -j DROP");
    eventually(() -> assertThat(blocked(manager)).isEmpty());
  }

  @Test
  void namesWorkBehindAFilterTableThatIptablesCannotRead(Lab lab) {
    Host host = lab.newHost();
    host.command("nft", "--file", "-").input(IN_IPTABLES_OWN_TABLE).run().succeeded();
    // HostFirewall has only this word to go by.
    assertThat(host.shell("iptables -S 2>&1 || true")).contains("incompatible");
    Cluster cluster = Cluster.up(host);

    cluster.deploy("own", service("web", "busybox"), service("db", "busybox").serving("rows"));

    assertThat(host.engine().exec(host.engine().container("own_web."), "wget -qO- db"))
        .isEqualTo("rows");
  }

  private static List<String> blocked(Cluster manager) {
    return manager.rest().cluster().getNodesList().stream()
        .flatMap(node -> node.getBlockedList().stream())
        .toList();
  }
}
