package dev.muster.system.dedicated;

import static dev.muster.api.v1.RunState.RUN_STATE_SUCCEEDED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static dev.muster.rules.ProtoTimes.instant;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Alert;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Run;
import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Eventually;
import dev.muster.lab.Gate;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.Managers;
import dev.muster.lab.Rest;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import dev.muster.lab.WebhookReceiver;
import java.nio.file.Path;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Three managers: one story on one cluster, since each step leaves what the next one needs. */
@SystemTest
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ManagersIT {
  private static Managers managers;
  private static List<Container> steady;
  private static int port;

  @BeforeAll
  static void found(Lab lab) {
    Host small = lab.newHost();
    small.shell("mkdir .muster; mount -t tmpfs -o size=48m disk .muster");
    managers = Managers.around(Cluster.up(small), lab);
    port = lab.newPort();
    // Bound to their hosts, these stay when one is lost, and so must never change.
    managers
        .nodes()
        .get(1)
        .deploy(
            "steady",
            service("web", "busybox")
                .with("deploy.mode", "global")
                .on(port)
                .running("echo hello; " + Image.SERVE));
    steady = managers.containers("steady_");
    assertThat(steady).hasSize(3);
  }

  @AfterEach
  void nothingHasRestarted() {
    managers.nodes().forEach(node -> node.host().heal());
    assertThat(managers.containers("steady_")).isEqualTo(steady);
  }

  @Test
  @Order(1)
  void aFollowerAnswersEveryKindOfCall() {
    Cluster follower = managers.without(managers.leader()).get(0);
    Command docker =
        follower
            .host()
            .command("docker", "-H", "unix://" + follower.host().home().resolve("docker.sock"));

    assertThat(follower.muster("logs", "steady_web").succeeded().lines()).hasSize(3);
    assertThat(
            follower
                .muster("exec", steady.get(0).name(), "cat", "/www/index.html")
                .succeeded()
                .stdout())
        .isEqualTo("busybox\n");
    assertThat(follower.rest().grpc("dev.muster.api.v1.Muster/GetCluster", new byte[0])).hasSize(1);
    assertThat(follower.rest().curl("/v1/inspect/nothing").run().stdout()).contains("NOT_FOUND");
    docker.with("network", "create", "--driver", "overlay", "shared").run().succeeded();
    assertThat(follower.rest().events()).anyMatch(event -> event.getActor().equals("docker.sock"));
    assertThat(follower.rest().curl("/v1.41/services").run().succeeded().stdout())
        .contains("steady_web");
  }

  @Test
  @Order(2)
  void otherUsersOfAHostCannotReachHazelcast() {
    Host host = managers.leader().host();
    List<String> listeners =
        host.shell(
                "ss -Hltn | awk '{print $4}' | sed 's/.*ffff://; s/]//' | grep -E '^127\\.(1[2-9][0-9]|2)'")
            .lines()
            .toList();

    assertThat(listeners).as("its member, and the tunnels to two others").hasSize(3);
    for (String address : listeners) {
      String connect = "socat -u /dev/null TCP:" + address;
      host.shell(connect);
      assertThat(host.command("sh", "-c", "setpriv --reuid 65534 " + connect).run().stderr())
          .contains("Connection refused");
    }
  }

  @Test
  @Order(3)
  void aRolloutItsClientAnAlertAndAScheduleOutliveTheLeader(Lab lab) {
    Cluster leader = managers.leader();
    Cluster other = managers.without(leader).get(0);
    var receiver = WebhookReceiver.start(other.host(), other.host().address(), lab.newPort());
    try {
      startAnAlertAndASchedule(other, receiver);
      killDuringARollout(leader, other, receiver);
    } finally {
      var unused = other.rest().curl("/v1/webhooks/ops", "-X", "DELETE").run();
      other.rest().remove("timed");
    }
  }

  private static void killDuringARollout(Cluster leader, Cluster other, WebhookReceiver receiver) {
    Gate gate = other.host().newGate();
    other.rest().deploy("roll", service("web", "busybox").replicas(2).at(other));
    // This client begins at the leader's gateway.
    RunningCommand client =
        leader
            .deployCommand(
                "roll",
                service("web", "busybox")
                    .replicas(2)
                    .at(other)
                    .with("deploy.update_config.monitor", "0s")
                    .behind(gate))
            .start();
    other.rest().awaitTask("roll_web", TASK_STATE_STARTING);
    awaitARunDueAfter(other, Instant.EPOCH);
    // Until the ledger has recorded a delivery, a new leader would rightly repeat it.
    String message =
        Eventually.first(
                "the alert's start",
                receiver::messages,
                one -> one.getAlertsList().stream().anyMatch(it -> it.getStack().equals("told")))
            .getId();
    Eventually.first("its delivery", other.rest()::events, it -> it.getMessage().contains(message));

    leader.kill();
    Instant killed = Instant.now();
    gate.open();

    client.finish().succeeded();
    assertThat(managers.leader(other)).isNotEqualTo(leader);
    assertThat(other.rest().service("roll_web").getRevision()).isEqualTo(2);
    other.rest().curl("/v1/stacks/told", "-X", "DELETE").run().succeeded();
    leader.muster("rm", "roll", "--detach").succeeded();
    awaitARunDueAfter(other, killed);
    assertThat(other.rest().runs("timed")).extracting(Run::getDueTime).doesNotHaveDuplicates();
    // The schedule may have alerts of its own, for the times that passed without a leader.
    eventually(
        () ->
            assertThat(alerts(receiver))
                .filteredOn(alert -> alert.getStack().equals("told"))
                .extracting(Alert::getEnded)
                .containsExactly(false, true));
    leader.resume();
    managers.awaitWhole();
  }

  /** A message whose answer was late is sent again, with the same id. */
  private static Stream<Alert> alerts(WebhookReceiver receiver) {
    Map<String, List<Alert>> byMessage = new LinkedHashMap<>();
    receiver.messages().forEach(one -> byMessage.putIfAbsent(one.getId(), one.getAlertsList()));
    return byMessage.values().stream().flatMap(List::stream);
  }

  private static void awaitARunDueAfter(Cluster witness, Instant time) {
    Eventually.first(
        "a run that was due after " + time,
        () -> witness.rest().runs("timed"),
        run -> run.getState() == RUN_STATE_SUCCEEDED && instant(run.getDueTime()).isAfter(time));
  }

  /** The stack "told" fails to deploy, and the stack "timed" has the schedule. */
  private static void startAnAlertAndASchedule(Cluster node, WebhookReceiver receiver) {
    String webhook = "{\"url\": \"%s\", \"allowHttp\": true}".formatted(receiver.url());
    node.rest()
        .curl(
            "/v1/webhooks/ops", "-X", "PUT", "-H", "Content-Type: application/json", "-d", webhook)
        .run()
        .succeeded();
    ServiceEntry job = service("job", "busybox").at(node).with("restart", "no");
    node.rest()
        .curl("/v1/stacks/told/deploy", "--data-binary", "@-")
        .input(ServiceEntry.file("{}", job.running("exit 7")))
        .run()
        .succeeded();
    node.rest()
        .deploy(
            "timed",
            job.running("true").with("deploy.labels", List.of("muster.schedule=@every 3s")));
  }

  @Test
  @Order(4)
  void aLeaderThatIsCutOffAcknowledgesNothingAndSaysThatItIsStale() {
    Cluster leader = managers.leader();
    Cluster other = managers.without(leader).get(0);

    leader.muster("access", "create", "leaver").succeeded();
    Path leaver = leader.host().folder().resolve("leaver");
    RunningCommand following =
        new Rest(leader.host(), leaver).curl("/v1/events?follow=true", "--no-buffer").start();
    following.awaitOutput("leaver");

    leader.host().cut();
    CommandResult refused = leader.rest().curl("/v1/networks/lost", "-X", "PUT").run();
    other.rest().curl("/v1/networks/kept", "-X", "PUT").run().succeeded();

    assertThat(refused.stdout()).contains("UNAVAILABLE", "no quorum", "restore --from-ledger");
    other.rest().curl("/v1/credentials/leaver", "-X", "DELETE").run().succeeded();
    eventually(() -> assertThat(following.alive()).as("whether its stream goes on").isFalse());
    for (String path : List.of("/v1/services", "/v1.41/services"))
      assertThat(new Rest(leader.host(), leaver).curl(path).run().stdout())
          .contains("cannot tell whether a credential was revoked");
    CommandResult list = leader.muster("ls", "--json").succeeded();
    assertThat(list.stderr()).contains("stale");
    assertThat(list.json(ListServicesResponse.newBuilder()).getStale()).contains("no quorum");
    assertThat(other.muster("node", "demote", other.host().name()).exited(1).stderr())
        .contains("no quorum", leader.host().name());
    leader.host().heal();
    managers.awaitWhole();
    assertThat(leader.rest().curl("/v1/networks").run().succeeded().stdout())
        .contains("\"kept\"")
        .doesNotContain("\"lost\"");
  }

  @Test
  @Order(5)
  void aLeaderStepsDownToAWorkerAndComesBack() {
    Cluster leader = managers.leader();
    Cluster other = managers.without(leader).get(0);
    String name = leader.host().name();
    assertThat(other.rest().curl("/v1/nodes/" + name, "-X", "DELETE").run().stdout())
        .contains("muster node demote");

    assertThat(leader.muster("node", "demote", name).succeeded().stderr())
        .contains("use an odd number");
    Path home = leader.host().reach(leader.host().home());
    eventually(() -> assertThat(home.resolve("tls/ca.key")).doesNotExist());
    eventually(() -> assertThat(home.resolve("ledger")).doesNotExist());
    other.muster("node", "promote", name).succeeded();

    managers.awaitWhole();
  }

  @Test
  @Order(5)
  void aLeaderHandsOverBeforeItsMaintenanceReturns() {
    Cluster leader = managers.leader();
    String name = leader.host().name();

    leader.muster("node", "maintenance", name).succeeded();
    assertThat(managers.leader(leader)).isNotEqualTo(leader);
    leader.muster("node", "maintenance", "--end", name).succeeded();

    List<Container> before = steady;
    steady = managers.containers("steady_");
    assertThat(steady).hasSize(3).filteredOn(before::contains).hasSize(2);
  }

  @Test
  @Order(6)
  void aManagerThatHasLostItsLedgerGetsANewOne() {
    Cluster follower = managers.without(managers.leader()).get(0);
    follower.kill();
    follower.host().shell("rm -r .muster/ledger");

    follower.resume();

    managers.awaitWhole();
  }

  @Test
  @Order(7)
  void aManagerWithAFullDiskStandsAsideUntilThereIsRoom() {
    Cluster full = managers.nodes().get(0);
    String token = full.rest().token();

    full.host().shell("cat /dev/zero > .muster/ballast || true");
    eventually(
        () -> assertThat(full.rest().curl("/v1/services").run().stdout()).contains("is full"));
    // Its client goes on to the other gateways.
    full.muster("network", "create", "meanwhile").succeeded();
    full.muster("exec", managers.nodes().get(1).engine().container("steady_").name(), "true")
        .succeeded();
    Command newcomer = full.host().muster("join", "--name", full.host().name(), token);
    assertThat(newcomer.env("MUSTER_HOME", full.host().newFolder()).run().stderr())
        .as("only the leader knows")
        .contains("another node is named");
    full.host().shell("rm .muster/ballast");

    managers.awaitWhole();
  }

  @Test
  @Order(8)
  void withNoQuorumTheLastManagerCarriesOnAndThenFoundsTheClusterAnew() {
    Cluster last = managers.without(managers.leader()).get(0);
    last.rest().deploy("frail", service("web", "busybox").at(last));
    Container frail = last.engine().container("frail_");
    managers.without(last).forEach(Cluster::kill);

    assertThat(last.muster("rm", "steady").exited(3).stderr())
        .contains("no quorum", "Nothing was changed");
    last.engine().docker("kill", frail.id());
    eventually(
        () ->
            assertThat(last.engine().containers("frail_"))
                .singleElement()
                .matches(next -> !next.id().equals(frail.id()) && next.state().equals("running")));
    last.server()
        .awaitOutput("TaskProblemLogger: task problem: its container exited with code 137");
    assertThat(last.host().get(last.host(), port, "/")).isEqualTo("busybox");

    Supplier<Command> rescue =
        () -> last.host().muster().env("MUSTER_BACKUP_PASSPHRASE", "correct horse");
    rescue.get().with("backup", "--from-ledger", "rescue.backup").run().succeeded();
    assertThat(
            rescue.get().with("restore", "--dry-run", "rescue.backup").run().succeeded().stderr())
        .contains("without a quorum");

    last.server().terminate().succeeded();
    last.muster("restore", "--from-ledger", "--keep", "all").succeeded();
    last.resume();
  }

  @Test
  @Order(9)
  void theOldManagersFormNoSecondCluster() {
    Cluster restored =
        managers.nodes().stream().filter(node -> node.server().alive()).findAny().orElseThrow();
    List<Cluster> old = managers.without(restored);
    Cluster one = old.get(0);
    one.host().shell("cp -a .muster old-home");
    restored.muster("ls").succeeded();

    // Behind a partition they elect a leader, but it serves no client that has seen the restore.
    restored.host().cut();
    old.forEach(Cluster::relaunch);
    eventually(() -> one.muster("network", "create", "second").succeeded());
    one.host()
        .shell("echo " + restored.host().shell("cat .muster/generation") + " > .muster/generation");
    assertThat(one.muster("network", "rm", "second").exited(3).stderr())
        .contains("before the cluster's restore");
    restored.host().heal();
    awaitOneManager(restored);

    // One that can reach the restored manager when it starts never opens its gateway.
    one.kill();
    one.host()
        .shell(
            "find .muster -mindepth 1 -maxdepth 1 ! -name agent -exec rm -r {} +; cp -an old-home/. .muster");
    one.resume();
    one.server().awaitOutput("Not starting the ledger");
    awaitOneManager(restored);
    eventually(
        () ->
            assertThat(one.host().shell("ls .muster .muster/tls"))
                .doesNotContain("ledger", "ca.key", "superseded"));
    restored.rest().remove("frail");
  }

  private static void awaitOneManager(Cluster restored) {
    eventually(
        () ->
            assertThat(restored.rest().cluster().getNodesList())
                .hasSize(3)
                .allMatch(Node::getReady)
                .filteredOn(Node::getManager)
                .hasSize(1));
  }
}
