package dev.muster.system.dedicated;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Authority;
import dev.muster.api.v1.CertificateHolder;
import dev.muster.api.v1.Node;
import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.CommandResult;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.Load;
import dev.muster.lab.Managers;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Rotating the authority, and keeping the keys locked. */
@SystemTest
class KeysIT {
  private static final String PASSPHRASE = "MUSTER_BACKUP_PASSPHRASE";
  private static final String VARIABLE = "MUSTER_CREDENTIAL";
  private static final String PEERS = "wg show all peers";

  @Test
  void aRotationOutlastsItsLeaderAndLeavesTheOldKeysWorthless(Lab lab) {
    Managers managers = Managers.up(lab);
    Cluster first = managers.leader();
    Cluster second = managers.without(first).get(0);
    Host host = second.host();
    Cluster worker = first.join(lab.newHost());
    int port = lab.newPort();
    ServiceEntry web =
        service("web", "busybox").at(second).on(port).with("secrets", List.of("key"));
    String stack = stack(host, web);
    second.deployCommand("shop", stack).run().succeeded();
    List<Container> containers = managers.containers("shop_");
    for (String name : List.of("ada", "idle"))
      second.muster("access", "create", name, "--role", "admin").succeeded();
    as("ada", host, "context", "ada").run().succeeded();
    String pipeline =
        second
            .muster("access", "create", "ci", "--role", "deployer", "--stack", "shop", "--export")
            .succeeded()
            .stdout();
    host.shell("mkdir old && cp -r .muster/tls .muster/gateways old && cp -r ada old-ada");
    String oldToken = first.rest().token();
    eventually(() -> assertThat(host.shell(PEERS).lines()).hasSize(3));
    worker.kill();
    eventually(() -> assertThat(first.rest().cluster().getNodesList()).anyMatch(Node::getDown));
    Load load = host.load(Load.Kind.HTTP, port, "/", 1);

    try (RunningCommand interrupted = host.muster("ca", "rotate").start()) {
      eventually(() -> assertThat(second.muster("ca", "status").stdout()).contains("Rotating"));
      interrupted.kill();
    }
    first.kill();
    first.resume();
    managers.awaitWhole();
    CommandResult waiting = as("ada", host, "ca", "rotate", "--json").run().exited(4);

    assertThat(waiting.json(Authority.newBuilder()).getPendingList())
        .extracting(CertificateHolder::getName)
        .containsExactly(worker.host().name(), "ci", "idle");
    String renewed =
        host.muster("access", "renew").env(VARIABLE, pipeline).run().succeeded().stdout();
    assertThat(second.muster("ca", "status").stdout()).contains("credential ci");
    host.muster("ls").env(VARIABLE, renewed).run().succeeded();
    assertThat(as("idle", host, "ls").run().succeeded().stderr()).contains("muster access renew");
    assertThat(as("ada", host, "ca", "rotate", "--force").run().succeeded().stdout())
        .contains("No rotation is under way", "LEFT BEHIND", worker.host().name(), "idle");
    assertThat(load.stop()).isNotEmpty().allMatch(Load.Reply::ok);

    managers.awaitWhole();
    for (Cluster manager : managers.nodes()) {
      assertThat(new DockerCli(manager.host()).command("service ls").run().succeeded().stdout())
          .contains("shop_web");
      assertOnlyNewKeysOpen(host, manager.host());
    }
    host.shell("docker --context ada service ls");
    assertThat(as("old-ada", host, "ls").run().exited(3).stderr()).contains("muster ca rotate");
    host.muster("ls").env(VARIABLE, pipeline).run().exited(3);
    assertThat(
            second.deployCommand("shop", stack).env(VARIABLE, renewed).run().succeeded().stdout())
        .contains("unchanged");
    assertThat(managers.containers("shop_")).isEqualTo(containers);
    for (Cluster manager : managers.nodes())
      eventually(() -> assertThat(manager.host().shell(PEERS).lines()).hasSize(2));

    Command late = worker.host().muster("join", oldToken, "--metrics-port", "0");
    late.env("MUSTER_HOME", worker.host().folder().resolve("other")).run().exited(3);
    worker.start("join", second.rest().token());
    second.deployCommand("shop", stack(host, web.at(worker))).run().succeeded();
    assertThat(worker.engine().exec(worker.engine().container("shop_"), "cat /run/secrets/key"))
        .isEqualTo("s3cret");
    assertThat(second.rest().cluster().getNodesList()).hasSize(4);
    eventually(() -> assertThat(host.shell(PEERS).lines()).hasSize(3));
    first.kill();
    first.resume();
  }

  @Test
  void aLockedHomeHoldsNoUsableKeyAndItsBackupsRestore(Lab lab) {
    Cluster manager = Cluster.up(lab.newHost());
    Host host = manager.host();
    ServiceEntry web = service("web", "busybox").with("secrets", List.of("key"));
    manager.deployCommand("shop", stack(host, web)).run().succeeded();
    Path right = host.write("muster.unlock-key", "a".repeat(64));
    Path wrong = host.write("wrong", "b".repeat(64));
    manager.server().terminate();
    manager.start("up", "--unlock-key-file", right.toString());
    assertThat(host.shell("grep -rl 'PRIVATE KEY' .muster || true")).isEmpty();

    Host other = lab.newHost();
    String token = manager.muster("token", "--manager").succeeded().text();
    assertThat(other.muster("join", token).run().exited(1).stderr()).contains("--unlock-key-file");
    Cluster worker = Cluster.on(other);
    worker.start("join", manager.muster("token").succeeded().text());
    host.muster("backup", "before").env(PASSPHRASE, "correct horse").run().succeeded();
    manager.muster("ca", "rotate").succeeded();
    assertThat(host.shell("grep -rl 'PRIVATE KEY' .muster || true")).isEmpty();

    manager.server().terminate();
    String checksums = "find .muster -type f | sort | xargs cat | md5sum";
    String before = host.shell(checksums);
    host.shell("mkdir credentials && mv muster.unlock-key credentials");
    assertThat(manager.muster("up").exited(1).stderr())
        .contains("is missing", "Nothing was changed");
    assertThat(manager.muster("up", "--unlock-key-file", wrong.toString()).exited(1).stderr())
        .contains("is not the unlock key", "Nothing was changed");
    String moved = "credentials/muster.unlock-key";
    host.muster("backup", "--from-ledger", "--unlock-key-file", moved, "stopped")
        .env(PASSPHRASE, "correct horse")
        .run()
        .succeeded();
    host.muster("restore", "--dry-run", "--unlock-key-file", moved, "stopped")
        .env(PASSPHRASE, "correct horse")
        .run()
        .succeeded();
    assertThat(host.shell(checksums)).isEqualTo(before);

    host.muster("restore", "--force", "--keep", "all", "before")
        .env(PASSPHRASE, "correct horse")
        .env("CREDENTIALS_DIRECTORY", host.folder().resolve("credentials"))
        .run()
        .succeeded();
    manager.start("up");
    worker.server().terminate();
    worker.start("join", manager.muster("token", "--manager").succeeded().text());
    manager.deployCommand("shop", stack(host, web.at(worker))).run().succeeded();
    assertThat(worker.engine().exec(worker.engine().container("shop_"), "cat /run/secrets/key"))
        .isEqualTo("s3cret");
    assertThat(host.shell("grep -rl 'PRIVATE KEY' .muster || true")).isEmpty();

    manager.server().terminate();
    manager.muster("ca", "unlock").succeeded();
    host.shell("rm -r credentials");
    manager.start("up");
    manager.muster("ls").succeeded();
  }

  /**
   * The old keys are tried without checking the server, so that only the server can refuse. They
   * send nothing after the handshake, since a write could hit the closed socket before the alert is
   * read.
   */
  private static void assertOnlyNewKeysOpen(Host from, Host manager) {
    assertThat(
            from.curl(
                    "--insecure",
                    "--cert",
                    ".muster/tls/admin.pem",
                    "--key",
                    ".muster/tls/admin.key")
                .with("https://" + manager.address() + ":7377/v1/services")
                .run()
                .stdout())
        .contains("shop_web");
    for (int port : List.of(7377, 7378, 7379)) {
      for (String key :
          List.of("old/tls/admin", "old/tls/manager", "old/tls/node", "old-ada/tls/user")) {
        Command client =
            from.command(
                "openssl", "s_client", "-quiet", "-connect", manager.address() + ":" + port);
        assertThat(client.with("-cert", key + ".pem", "-key", key + ".key").run().stderr())
            .as(key + " at " + port)
            .contains("alert");
      }
    }
  }

  private static String stack(Host client, ServiceEntry service) {
    return file(
        "{'secrets': {'key': {'file': '%s'}}}".formatted(client.write("key", "s3cret")), service);
  }

  private static Command as(String credential, Host host, String... arguments) {
    return host.muster(arguments).env("MUSTER_HOME", host.folder().resolve(credential));
  }
}
