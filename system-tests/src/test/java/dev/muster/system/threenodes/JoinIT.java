package dev.muster.system.threenodes;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Node;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Fleet;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** How hosts come into a cluster and leave it, and what each certificate opens. */
@SystemTest
class JoinIT {
  private final Lab lab;

  JoinIT(Lab lab) {
    this.lab = lab;
  }

  @Test
  void aTokenIsAllThatItTakesUntilItExpiresOrIsRotated() {
    Host first = lab.newHost();
    first.muster("up").start().awaitOutput("ready");
    Host second = lab.newHost();
    String brief = first.muster("token", "--lifetime", "1s").run().succeeded().stdout().strip();
    String old = first.muster("token").run().succeeded().stdout().strip();

    assertThat(second.muster("join", old.substring(0, old.length() - 12)).run().exited(2).stderr())
        .contains("cut short");
    assertThat(second.muster("join", "--name", first.name(), old).run().exited(1).stderr())
        .contains("another node is named");
    assertThat(second.muster("join", "--name", first.name(), brief).run().exited(3).stderr())
        .contains("expired");
    String token = first.muster("token", "--rotate").run().succeeded().stdout().strip();
    assertThat(second.muster("join", old).run().exited(3).stderr()).contains("rotated");
    assertThat(second.home().resolve("format")).doesNotExist();

    second.muster("join", token).start().awaitOutput("ready").terminate().succeeded();
    second.muster("up").start().awaitOutput("ready");
    assertThat(first.muster("node", "ls").run().stdout())
        .containsPattern(second.name() + " +worker +ready +active +" + second.address());
    assertThat(second.muster("ls").run().exited(3).stderr()).contains("worker's home");
  }

  @Test
  void aCertificateRenewsItselfAndOneThatRanOutIsMendedByAToken() {
    Cluster manager = Cluster.up(lab.newHost(), "--certificate-lifetime", "8s");
    Cluster worker = manager.join(lab.newHost());
    Instant firstExpiry = expiry(worker);
    manager.rest().deploy("kept", service("web", "busybox").at(worker));
    Container container = worker.engine().container("kept_web.");

    eventually(() -> assertThat(expiry(worker)).isAfter(firstExpiry));
    worker.kill();
    eventually(() -> assertThat(Instant.now()).isAfter(expiry(worker).plusSeconds(1)));
    worker.host().muster("up").start().awaitOutput("certificate expired").kill();
    worker.resume();

    assertThat(manager.rest().outcome("kept").getOutcome()).isEqualTo(OUTCOME_DONE);
    assertThat(worker.engine().container("kept_web.")).isEqualTo(container);
  }

  @Test
  void aRemovedNodeLeavesNothingBehindAndIsLockedOut(Fleet fleet) {
    Cluster leaver = fleet.manager().join(lab.newHost());
    Host host = leaver.host();
    fleet.rest().deploy("left", service("web", "busybox").at(leaver).on(lab.newPort()));
    host.shell("cp -a .muster copy");
    assertThat(fleet.manager().muster("node", "rm", host.name()).exited(1).stderr())
        .contains("drain");

    fleet.manager().muster("node", "rm", "--force", host.name()).succeeded();

    assertThat(leaver.server("join").finish().exited(1).text())
        .contains("removed from its cluster");
    assertThat(host.muster("up").run().exited(2).stderr())
        .as("the code on which systemd gives up")
        .contains("muster join");
    assertThat(leaver.engine().containers("left_")).isEmpty();
    assertThat(host.shell("ip -brief link; nft list tables; iptables -S; docker network ls"))
        .doesNotContain("mub", "mux", "muster", "left_");
    assertThat(
            host.muster("up")
                .env("MUSTER_HOME", host.folder().resolve("copy"))
                .run()
                .exited(1)
                .stderr())
        .contains("removed from its cluster");
    assertThat(fleet.rest().cluster().getNodesList())
        .extracting(Node::getName)
        .doesNotContain(host.name());
  }

  @Test
  void noCertificateAForeignOneAndANodesOwnOpenNoMoreThanTheyShould(Fleet fleet, Cluster foreign) {
    Host manager = fleet.manager().host();
    List<String> none = List.of();
    List<String> stranger = certificate(foreign.host(), "manager");
    List<String> node = certificate(fleet.kernelWorker().host(), "node");

    assertThat(call(manager, 7377, "/v1/services", none).stdout()).contains("UNAUTHENTICATED");
    assertThat(call(manager, 7377, "/v1/services", node).stdout()).contains("PERMISSION_DENIED");
    assertThat(call(manager, 7377, "/v1/services", stranger).stdout()).isEmpty();
    assertThat(call(manager, 7378, "/", certificate(manager, "manager")).stdout())
        .startsWith("HTTP/2");
    for (List<String> shown : List.of(none, stranger, node)) {
      assertThat(call(manager, 7378, "/", shown).stdout()).as("the ledger's answer").isEmpty();
      assertThat(call(manager, 7379, "/", shown).stderr())
          .as("the tunnel's answer")
          .containsAnyOf("alert", "reset", "Broken pipe");
    }
    assertThat(
            manager
                .shell("ss -Hltn")
                .lines()
                .map(line -> line.split("\\s+", -1)[3])
                .filter(address -> !address.matches("(\\[::ffff:)?127\\..*")))
        .allMatch(address -> address.matches(".*:737[789]"));
  }

  @Test
  void aNodeThatCannotJoinNetworksSaysSoGetsNoTaskAndForwardsOnlyWithoutEncryption(Fleet fleet) {
    Host plain = lab.newHost();
    plain.musterWithout("net_admin", "join", fleet.rest().token()).start().awaitOutput("ready");
    int port = lab.newPort();
    try {
      fleet.rest().deploy("apart", service("web", "busybox").on(port).replicas(4));

      assertThat(plain.engine().containers("apart_")).isEmpty();
      assertThat(plain.curl("127.0.0.1:" + port).run().stdout()).isEmpty();
      fleet.manager().muster("network", "settings", "--encryption", "off").succeeded();
      assertThat(plain.get(port)).isEqualTo("busybox");
      assertThat(fleet.manager().muster("node", "ls").stdout())
          .containsPattern(plain.name() + ".* proxy .*cannot join networks: .*NET_ADMIN");
      CommandResult pinned =
          fleet
              .manager()
              .deployCommand(
                  "apart", service("db", "busybox").constrained("node.hostname==" + plain.name()))
              .run();
      assertThat(pinned.exited(1).stderr()).contains("1 node: it cannot join networks");
    } finally {
      fleet.manager().muster("node", "rm", "--force", plain.name()).succeeded();
      fleet.manager().muster("network", "settings", "--encryption", "on").succeeded();
    }
  }

  @Test
  void aLoneNodeThatCannotProgramItsKernelUsesTheEnginesOwnNetworks() {
    Host host = lab.newHost();
    host.musterWithout("net_admin", "up").start().awaitOutput("ready");
    Host friend = lab.newHostWithoutEngine();
    int port = lab.newPort();
    Path file =
        host.write(
            "stack.yaml",
            ServiceEntry.file(
                "{}",
                service("web", "busybox")
                    .on(port)
                    .with("deploy.labels", Map.of("muster.allow-from", friend.address())),
                service("db", "busybox").serving("rows")));

    host.muster("deploy", "-f", file.toString(), "plain").run().succeeded();

    assertThat(host.get(port)).isEqualTo("busybox");
    assertThat(friend.get(host, port, "/")).isEqualTo("busybox");
    assertThat(lab.newHostWithoutEngine().curl(host.address() + ":" + port).run().stdout())
        .as("a client that is not listed")
        .isEmpty();
    assertThat(host.engine().exec(host.engine().container("plain_web."), "wget -qO- db"))
        .isEqualTo("rows");
    host.muster("rm", "plain").run().succeeded();
    assertThat(host.engine().networks("plain_")).isEmpty();
  }

  private CommandResult call(Host server, int port, String path, List<String> certificate) {
    return server
        .curl("--insecure", "--include", "https://" + server.address() + ":" + port + path)
        .with(certificate.toArray(String[]::new))
        .run();
  }

  private static List<String> certificate(Host host, String name) {
    return List.of(
        "--cert",
        host.home().resolve("tls/" + name + ".pem").toString(),
        "--key",
        host.home().resolve("tls/" + name + ".key").toString());
  }

  private static Instant expiry(Cluster node) {
    try {
      return Pem.expiry(
          TlsCredentials.read(node.host().home().resolve("tls"), "node").certificate());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
