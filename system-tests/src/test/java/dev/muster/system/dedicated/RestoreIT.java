package dev.muster.system.dedicated;

import static dev.muster.api.v1.Cause.CAUSE_NEWER_THAN_BACKUP;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ServiceProblem;
import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.Rest;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A manager that loses its home, or fills its disk. */
@SystemTest
class RestoreIT {
  private static final String PASSPHRASE = "correct horse";

  @Test
  void aBackupFoundsTheClusterAnewWithWhatIsKeptAndNoContainerIsTouched(Lab lab) {
    Cluster manager = Cluster.up(lab.newHost());
    Cluster worker = manager.join(lab.newHost());
    Rest rest = manager.rest();
    int port = lab.newPort();
    manager.host().muster("secret", "create", "key", "-").input("s3cret-words").run().succeeded();
    rest.deploy("old", service("same", "busybox").replicas(2), changing("one", worker));
    Host spare = lab.newHost();
    manager.join(spare).kill();
    for (String user : List.of("ada", "bob"))
      manager.muster("access", "create", user, "--role", "admin").succeeded();
    manager.host().shell("mkdir copy; cp -r .muster/tls .muster/gateways copy");
    withPassphrase(manager, PASSPHRASE, "backup", "all.backup").succeeded();
    assertThat(manager.host().shell("zcat -f all.backup | grep -ac old_same || true"))
        .isEqualTo("0");

    rest.deploy("old", service("same", "busybox").replicas(2), changing("two", worker));
    ServiceEntry late = service("web", "busybox").at(worker).on(port).serving("late");
    rest.deploy("late", late);
    rest.deploy("unknown", service("web", "busybox").at(manager));
    manager.muster("node", "rm", "--force", spare.name()).succeeded();
    spare.shell("mv .muster removed");
    Cluster newer = manager.join(spare, "--name", "newer");
    rest.deploy(
        "newer",
        service("web", "busybox")
            .with("deploy.placement.constraints", List.of("node.hostname == newer")));
    Command drill = manager.host().muster("restore", "--keep", "all", "all.backup");
    assertThat(
            drill
                .env("MUSTER_HOME", "drill")
                .env("MUSTER_BACKUP_PASSPHRASE", PASSPHRASE)
                .run()
                .exited(1)
                .stderr())
        .contains("still runs");
    List<Container> before = containers(manager, worker, newer);
    manager.kill();
    manager.host().shell("rm -r .muster");

    assertThat(withPassphrase(manager, "wrong horse", "restore", "all.backup").exited(2).stderr())
        .contains("passphrase is wrong");
    String revoked = "node/" + spare.name() + ",credentials";
    assertThat(withPassphrase(manager, PASSPHRASE, "restore", "all.backup").exited(2).stdout())
        .contains("node/" + spare.name(), "credential/ada", "credential/bob")
        .contains("Network settings: encryption on, WireGuard on 7388/udp, VXLAN on 7389/udp");
    assertThat(manager.host().home()).doesNotExist();
    withPassphrase(
            manager,
            PASSPHRASE,
            "restore",
            "--keep",
            "nodes,credential/ada",
            "--revoke",
            revoked,
            "all.backup")
        .succeeded();
    manager.resume();

    manager.host().muster("ls").env("MUSTER_HOME", "ada").run().succeeded();
    for (String home : List.of("bob", "copy"))
      manager.host().muster("ls").env("MUSTER_HOME", home).run().exited(3);
    eventually(
        () ->
            assertThat(manager.muster("node", "ls").stderr())
                .contains("newer joined after the backup"));
    assertThat(rest.cluster().getNodesList()).hasSize(2);
    manager.muster("node", "admit", "newer").succeeded();
    rest.awaitProblem("newer_web", CAUSE_NEWER_THAN_BACKUP);

    rest.awaitProblem("late_web", CAUSE_NEWER_THAN_BACKUP);
    rest.awaitProblem("old_changing", CAUSE_NEWER_THAN_BACKUP);
    eventually(
        () ->
            assertThat(manager.muster("node", "ls").succeeded().stdout())
                .contains("kept since a restore: unknown_web.1."));
    // The scheduler and the reaper are both at work again, and have left all that alone.
    rest.deploy(
        "after",
        ServiceEntry.file(
            "{\"secrets\": {\"key\": {\"external\": true}}}",
            service("web", "busybox").at(worker).with("secrets", List.of("key"))));
    assertThat(worker.engine().exec(worker.engine().container("after_"), "cat /run/secrets/key"))
        .contains("s3cret-words");
    rest.remove("after");
    assertThat(containers(manager, worker, newer)).isEqualTo(before);
    assertThat(manager.host().get(manager.host(), port, "/")).isEqualTo("late");
    assertThat(manager.muster("scale", "late_web=2").exited(1).stderr())
        .contains("deploy its file again");

    rest.deploy("late", late);
    assertThat(rest.problems("late")).noneMatch(ServiceProblem::getCurrent);
    assertThat(containers(manager, worker, newer)).isEqualTo(before);
    manager.muster("node", "update", "--remove-kept", manager.host().name()).succeeded();
    eventually(() -> assertThat(manager.engine().containers("unknown_")).isEmpty());
    assertThat(rest.events()).anyMatch(event -> event.getAction().equals("restored"));
    newer.server().terminate();
    assertThat(spare.muster("up").env("MUSTER_HOME", "removed").run().stderr())
        .contains("was removed");
  }

  @Test
  void aFullDiskRefusesWritesAndRecovers(Lab lab) {
    Host host = lab.newHost();
    host.shell("mkdir .muster; mount -t tmpfs -o size=32m disk .muster");
    Cluster cluster = Cluster.up(host);
    cluster.deploy("full", service("web", "busybox"));

    host.shell("cat /dev/zero > .muster/ballast || true");
    CommandResult refused = cluster.muster("scale", "full_web=2").exited(3);
    assertThat(refused.stderr()).contains("nothing was changed", "is full");
    assertThat(cluster.muster("ls").succeeded().stdout()).contains("1/1");
    host.shell("rm .muster/ballast");

    cluster.muster("scale", "full_web=2").succeeded();
  }

  private static ServiceEntry changing(String word, Cluster node) {
    return service("changing", "busybox")
        .at(node)
        .serving(word)
        .with("deploy.update_config.monitor", "0s");
  }

  private static CommandResult withPassphrase(
      Cluster cluster, String passphrase, String... arguments) {
    return cluster.host().muster(arguments).env("MUSTER_BACKUP_PASSPHRASE", passphrase).run();
  }

  private static List<Container> containers(Cluster... nodes) {
    return Stream.of(nodes).flatMap(node -> node.engine().containers("").stream()).toList();
  }
}
