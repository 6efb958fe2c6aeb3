package dev.muster.system.threenodes;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Fleet;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Secrets and configs, from a file to a container and nowhere else. */
@SystemTest
class SecretsIT {
  private final Fleet fleet;
  private final Cluster manager;
  private final Cluster worker;

  SecretsIT(Fleet fleet) {
    this.fleet = fleet;
    manager = fleet.manager();
    worker = fleet.kernelWorker();
  }

  @Test
  void changedContentRollsItsUsersAloneAndARollbackBringsTheOldBack() {
    manager.host().write("key.txt", "first-s3cret");
    String stack =
        file(
            "{'secrets': {'key': {'file': 'key.txt'}}, 'configs': {'run': {'content': '#!/bin/sh\\necho ran'}}}",
            service("app", "busybox")
                .at(worker)
                .with(
                    "secrets",
                    List.of(
                        Map.of(
                            "source",
                            "key",
                            "target",
                            "/etc/key",
                            "uid",
                            "12",
                            "gid",
                            "34",
                            "mode",
                            0440)))
                .with("configs", List.of(Map.of("source", "run", "target", "/go", "mode", 0555))),
            service("other", "busybox").at(manager));
    String told = manager.deployCommand("vault", stack).run().succeeded().text();
    Container other = manager.engine().container("vault_other.");

    assertThat(
            fleet
                .exec(
                    "vault_app.",
                    "cat /etc/key; echo; stat -c '%u %g %a' /etc/key; stat -f -c %T /etc/key; /go")
                .lines())
        .containsExactly("first-s3cret", "12 34 440", "tmpfs", "ran");
    for (Cluster node : fleet.nodes())
      assertThat(holders(node, "first-s3cret"))
          .as(node.host().name())
          .hasSize(node.equals(worker) ? 1 : 0);

    manager.host().write("key.txt", "second-s3cret");
    CommandResult changed = manager.deployCommand("vault", stack).run().succeeded();
    assertThat(changed.stdout()).contains("secret vault_key changed", "vault_other: unchanged");
    assertThat(fleet.exec("vault_app.", "cat /etc/key")).isEqualTo("second-s3cret");
    manager.muster("rollback", "vault_app").succeeded();
    assertThat(fleet.exec("vault_app.", "cat /etc/key")).isEqualTo("first-s3cret");
    assertThat(manager.engine().container("vault_other.")).isEqualTo(other);

    Stream<String> answers =
        Stream.of("/v1/inspect/vault", "/v1/events", "/v1/secrets")
            .map(path -> fleet.rest().curl(path).run().succeeded().stdout());
    assertThat(
            Stream.concat(
                answers,
                Stream.of(
                    told,
                    changed.text(),
                    worker.server("join").stdout(),
                    manager.server("up").stdout())))
        .noneMatch(text -> text.contains("s3cret") || text.contains("czNjcmV0"));
    fleet.rest().remove("vault");
    eventually(() -> assertThat(holders(worker, "s3cret")).isEmpty());
  }

  @Test
  void anExternalSecretMustExistAndItsTaskRestartsWithoutAManager() {
    String stack =
        file(
            "{'secrets': {'token': {'external': true}}}",
            service("app", "busybox").at(worker).with("secrets", List.of("token")));
    assertThat(manager.deployCommand("ext", stack).run().exited(1).stderr())
        .contains("muster secret create");
    manager.host().muster("secret", "create", "token", "-").input("one").run().succeeded();
    fleet.rest().deploy("ext", stack);

    assertThat(
            manager
                .host()
                .muster("secret", "create", "token", "-")
                .input("two")
                .run()
                .exited(1)
                .stderr())
        .contains("--replace");
    manager
        .host()
        .muster("secret", "create", "--replace", "token", "-")
        .input("two")
        .run()
        .succeeded();
    assertThat(manager.muster("secret", "rm", "token").exited(1).stderr()).contains("ext_app");

    Container before = worker.engine().container("ext_app.");
    manager.kill();
    worker.engine().docker("kill", before.id());
    eventually(
        () ->
            assertThat(worker.engine().containers("ext_app."))
                .anyMatch(
                    next -> !next.id().equals(before.id()) && next.state().equals("running")));
    assertThat(fleet.exec("ext_app.", "cat /run/secrets/token")).isEqualTo("two");
  }

  @Test
  void withRemappedUsersAContainerOwnsWhatItWouldOwnWithout(Lab lab) {
    Host host = lab.newHostWithoutEngine();
    // Docker 28 cannot remap users with the containerd store.
    host.shell(
        """
        echo nobody:200000:65536 >/run/subuid; mount --bind /run/subuid /etc/subuid
        printf 'nobody:300000:65536\\nnogroup:300000:65536\\n' >/run/subgid; mount --bind /run/subgid /etc/subgid
        jq '."userns-remap" = "nobody:nogroup" | del(.features)' daemon.json >remapped.json
        mv remapped.json daemon.json
        """);
    host.engine().start();
    host.write("site/page", "page");

    Cluster.up(host)
        .deployCommand(
            "mapped",
            file(
                "{'secrets': {'key': {'content': 'key'}}, 'configs': {'site': {'file': 'site'}}}",
                service("app", "busybox")
                    .with("secrets", List.of(Map.of("source", "key", "mode", "0400")))
                    .with(
                        "configs",
                        List.of(
                            Map.of("source", "site", "uid", "12", "gid", "34", "mode", "0440")))))
        .run()
        .succeeded();

    assertThat(
            host.engine()
                .exec(
                    host.engine().container("mapped_app."),
                    "for f in /run/secrets/key /site/page; do echo $(stat -c '%u %g %a' $f) $(cat $f); done")
                .lines())
        .containsExactly("0 0 400 key", "12 34 440 page");
  }

  private static List<String> holders(Cluster node, String text) {
    return node.host()
        .shell("grep -rls " + text + " .muster /run/muster-* || true")
        .lines()
        .toList();
  }
}
