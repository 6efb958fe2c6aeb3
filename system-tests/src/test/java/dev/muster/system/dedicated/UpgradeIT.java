package dev.muster.system.dedicated;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Node;
import dev.muster.lab.Capture;
import dev.muster.lab.Cluster;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.LabRegistry;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A cluster and a backup that the last release made, under this one. */
@SystemTest
class UpgradeIT {
  private static final String PASSWORD = "open-sesame";
  private static final String PASSPHRASE = "MUSTER_BACKUP_PASSPHRASE";
  private static final String WIREGUARD_BLOCKED = "-p udp --dport 7388 -j DROP";

  @Test
  void anUpgradeKeepsEveryContainerVolumeSecretAndRevision(Lab lab) {
    Cluster manager = Cluster.up(lab.newHost().withLastRelease());
    Cluster worker = manager.join(lab.newHost().withLastRelease());
    Host host = manager.host();
    int port = lab.newPort();
    host.muster("secret", "create", "key", "-").input("s3cret").run().succeeded();
    lab.registry().accept("ci", PASSWORD);
    host.muster("registry", "login", "-u", "ci", "--password-stdin", LabRegistry.GUARDED)
        .input(PASSWORD)
        .run()
        .succeeded();
    ServiceEntry db =
        service("db", "busybox")
            .at(worker)
            .with("volumes", List.of("/data"))
            .with("secrets", List.of("key"));
    ServiceEntry web = service("web", "busybox").at(manager).on(port);
    manager.rest().deploy("kept", stack(db, web.serving("one")));
    manager.rest().deploy("kept", stack(db, web.serving("two")));
    Container database = worker.engine().container("kept_db.");
    Container server = manager.engine().container("kept_web.");
    worker.engine().exec(database, "echo rows >/data/table");
    host.muster("backup", "old.backup").env(PASSPHRASE, "correct horse").run().succeeded();

    assertThat(filesWithPassword(host)).isNotEmpty();
    worker.host().shell("iptables -I INPUT " + WIREGUARD_BLOCKED);
    upgrade(manager, manager);
    eventually(() -> assertThat(filesWithPassword(host)).isEmpty());
    deployGuarded(lab, manager, "upgraded");
    manager.rest().deploy("kept", stack(db, web.serving("two")));
    assertThat(manager.engine().container("kept_web.")).isEqualTo(server);

    // The worker's agent is still the last release's.
    manager.muster("rollback", "kept_web").succeeded();
    assertThat(worker.host().get(worker.host(), port, "/")).isEqualTo("one");

    upgrade(worker, manager);
    manager.muster("ca", "rotate").succeeded();
    assertThat(worker.engine().container("kept_db.")).isEqualTo(database);
    switchesToEncryptionOnceItsPortIsOpen(manager, worker);
    assertThat(worker.engine().container("kept_db.")).isEqualTo(database);
    manager
        .rest()
        .deploy("kept", stack(db.with("environment", Map.of("A", "1")), web.serving("one")));
    assertThat(
            worker
                .engine()
                .exec(
                    worker.engine().container("kept_db."),
                    "cat /data/table /run/secrets/key; wget -qO- web"))
        .isEqualTo("rows\ns3cretone");

    manager.kill();
    assertThat(host.withLastRelease().muster("up").run().exited(1).stderr())
        .contains("newer Muster", "Nothing was changed");

    host.upgrade();
    host.shell("rm -r .muster");
    host.muster("restore", "--keep", "all", "old.backup")
        .env(PASSPHRASE, "correct horse")
        .run()
        .succeeded();
    assertThat(filesWithPassword(host)).isEmpty();
    manager.resume();
    assertThat(manager.muster("secret", "ls").succeeded().stdout()).contains("key", "kept_db");
    deployGuarded(lab, manager, "restored");
  }

  private static void deployGuarded(Lab lab, Cluster manager, String name) {
    lab.registry().push(name + "/web:1", Image.web(name));
    manager
        .rest()
        .deploy(name, service("web", LabRegistry.GUARDED + "/" + name + "/web:1").at(manager));
    manager.rest().remove(name);
  }

  private static String filesWithPassword(Host host) {
    return host.shell("grep -rls " + PASSWORD + " .muster || true");
  }

  private static void switchesToEncryptionOnceItsPortIsOpen(Cluster manager, Cluster worker) {
    Container database = worker.engine().container("kept_db.");
    String loud = "is NOT ENCRYPTED: port 7388/udp is blocked";
    eventually(() -> assertThat(manager.muster("node", "ls").stdout()).contains(loud));
    assertThat(manager.muster("why", "kept_db").stdout()).contains(loud);
    assertThat(manager.deploy("other", service("idle", "busybox").replicas(0)).stderr())
        .contains(loud);
    assertThat(manager.host().get(7380, "/metrics")).containsPattern("muster_node_unencrypted.* 1");
    assertThat(worker.engine().exec(database, "wget -qO- web")).isEqualTo("one");

    worker.host().shell("iptables -D INPUT " + WIREGUARD_BLOCKED);
    assertThat(manager.muster("network", "settings", "--encryption", "on").succeeded().stdout())
        .contains("encryption: on");

    // The containers keep the MTU of plain VXLAN. This ping is of that size, and may not be split.
    String web =
        manager.rest().tasks("kept_web").stream()
            .filter(task -> task.getState() == TASK_STATE_RUNNING)
            .findFirst()
            .orElseThrow()
            .getAddressesOrThrow("kept_default");
    var capture = new Capture(worker.host());
    for (String target : List.of(web, "web"))
      assertThat(worker.engine().exec(database, "ping -c 1 -W 5 -s 1422 " + target))
          .contains("1430 bytes");
    assertThat(worker.engine().exec(database, "wget -qO- web")).isEqualTo("one");
    worker.host().shell("iptables -I INPUT " + WIREGUARD_BLOCKED);
    assertThat(worker.engine().exec(database, "ping -c 1 -W 1 " + web + " || true"))
        .contains("100% packet loss");
    assertThat(capture.stop()).doesNotContain(".4789", "frag");
    worker.host().shell("iptables -D INPUT " + WIREGUARD_BLOCKED);
  }

  private static void upgrade(Cluster node, Cluster manager) {
    node.server().terminate();
    node.host().upgrade();
    if (node == manager) node.resume();
    else node.start("up");
    eventually(() -> assertThat(manager.rest().cluster().getNodesList()).allMatch(Node::getReady));
  }

  private static String stack(ServiceEntry... services) {
    return file("{'secrets': {'key': {'external': true}}}", services);
  }
}
