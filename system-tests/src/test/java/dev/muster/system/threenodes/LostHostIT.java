package dev.muster.system.threenodes;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.TaskState.TASK_STATE_LOST;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.Eventually.steadily;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Fleet;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Hosts that are cut off, return and reboot. */
@SystemTest
class LostHostIT extends ThreeNodeFixture {

  LostHostIT(Lab lab, Fleet fleet) {
    super(lab, fleet);
  }

  @Test
  void itsTasksRunElsewhereAndOnItsReturnOneCopyOfEachRemains() {
    int port = lab.newPort();
    rest.deploy(
        "torn",
        service("web", "busybox").on(port).replicas(3).running("echo hello; " + Image.SERVE),
        service("tied", "busybox").at(worker));
    Container tied = worker.engine().container("torn_tied.");
    Container copy = worker.engine().container("torn_web.");

    worker.host().cut();

    eventually(() -> assertThat(fleet.running("torn_web.")).hasSize(4));
    assertThat(rest.tasks("torn"))
        .filteredOn(task -> task.getNode().equals(worker.host().name()))
        .extracting(Task::getState)
        .containsOnly(TASK_STATE_LOST);
    assertThat(Stream.generate(() -> manager.host().get(manager.host(), port, "/")).limit(6))
        .containsOnly("busybox");
    CommandResult logs = manager.muster("logs", "torn_web").succeeded();
    assertThat(logs.stdout())
        .contains("@" + manager.host().name(), "@" + fleet.proxyWorker().host().name());
    assertThat(logs.stderr())
        .contains(copy.name(), "cannot read its logs on " + worker.host().name());

    worker.host().heal();

    eventually(() -> assertThat(worker.engine().containers("torn_")).containsExactly(tied));
    assertThat(rest.outcome("torn").getOutcome()).isEqualTo(OUTCOME_DONE);
    assertThat(fleet.running("torn_web.")).hasSize(3);
  }

  @Test
  void tasksKeepTheirPlaceAndTrafficWhileOnlyTheirAgentIsAway() {
    int port = lab.newPort();
    rest.deploy(
        "away",
        service("web", "busybox").on(port).replicas(3).with("hostname", "{{.Node.Hostname}}"));
    List<String> before = rest.tasks("away").stream().map(Task::getContainerId).toList();

    worker.kill();
    fleet.awaitNode(worker, node -> node.getReason().contains("its host answers"));
    // A host that goes later is given up first, so the usual time is well over by then.
    fleet.proxyWorker().host().cut();
    eventually(() -> assertThat(fleet.running("away_web.")).hasSize(4));

    assertThat(
            Stream.generate(() -> manager.host().get(manager.host(), port, "/cgi-bin/host"))
                .limit(6))
        .contains(worker.host().name());
    assertThat(rest.tasks("away")).hasSizeLessThanOrEqualTo(4);
    worker.resume();
    fleet.awaitNode(worker, Node::getReady);
    assertThat(worker.engine().container("away_web.").id()).isIn(before);
  }

  @Test
  void aHiccupRestartsNothing() {
    rest.deploy("calm", service("web", "busybox").replicas(3));
    List<String> before = rest.tasks("calm").stream().map(Task::getContainerId).toList();

    worker.host().cut();
    fleet.awaitNode(worker, Node::getDown);
    worker.host().heal();
    fleet.awaitNode(worker, Node::getReady);

    assertThat(rest.allTasks()).extracting(Task::getContainerId).isEqualTo(before);
  }

  @Test
  void whenMostNodesFallSilentTheManagerHoldsStill() {
    rest.deploy("still", service("web", "busybox").replicas(3));
    List<String> before = rest.tasks("still").stream().map(Task::getContainerId).toList();

    manager.host().cut();
    fleet.awaitNode(worker, node -> node.getReason().contains("nothing is moved"));
    manager.host().heal();
    fleet.nodes().forEach(node -> fleet.awaitNode(node, Node::getReady));

    assertThat(rest.allTasks()).extracting(Task::getContainerId).isEqualTo(before);
  }

  @Test
  void aPausedManagerKeepsTheLeadAndItsAgentsComeBackWithNothingRestarted() {
    rest.deploy("nap", service("web", "busybox").replicas(3));
    List<String> before = rest.tasks("nap").stream().map(Task::getContainerId).toList();
    List<Event> earlier = rest.events();
    int logged = manager.server().stderr().length();
    Map<Cluster, Integer> loggedByWorkers =
        Maps.toMap(List.of(worker, fleet.proxyWorker()), node -> node.server().stderr().length());

    manager.server().freeze();
    try {
      // Longer than a node may be silent, and than the agents wait before they hang up.
      steadily(Duration.ofSeconds(6), () -> assertThat(fleet.running("nap_web.")).hasSize(3));
      awaitLogged(loggedByWorkers, "Out of touch with the gateway");
    } finally {
      manager.server().thaw();
    }

    awaitLogged(loggedByWorkers, "Out of touch with the gateway", "In touch with the gateway");
    assertThat(rest.outcome("nap").getOutcome()).isEqualTo(OUTCOME_DONE);
    assertThat(rest.allTasks()).extracting(Task::getContainerId).isEqualTo(before);
    assertThat(rest.events())
        .filteredOn(event -> event.getKind() == EVENT_KIND_NODE && !earlier.contains(event))
        .isEmpty();
    assertThat(manager.server().stderr().substring(logged)).doesNotContain("This manager");
  }

  private static void awaitLogged(Map<Cluster, Integer> lengthsBefore, String... inOrder) {
    lengthsBefore.forEach(
        (node, length) ->
            eventually(
                () ->
                    assertThat(node.server().stderr().substring(length))
                        .containsSubsequence(inOrder)));
  }

  @Test
  void afterARebootItsContainersAndNetworksComeBack() {
    rest.deploy(
        "boot",
        service("web", "busybox").at(worker),
        service("db", "busybox").at(manager).serving("rows"));

    worker.kill();
    worker.engine().stop();
    worker
        .host()
        .shell(
            "nft flush ruleset; for link in $(ip -brief link | grep -o '^mu[bx]w*[0-9a-f]*'); do ip link delete $link; done");
    worker.engine().start();
    worker.resume();

    eventually(() -> assertThat(fleet.running("boot_web.")).containsExactly(worker));
    assertThat(rest.outcome("boot").getOutcome()).isEqualTo(OUTCOME_DONE);
    assertThat(fleet.exec("boot_web.", "wget -qO- db")).isEqualTo("rows");
  }

  @Test
  void aDatabaseStaysWithItsDataThroughDrainLossAndRemovalUntilTheUserSaysOtherwise() {
    String volumes = "{'volumes': {'data': {}}}";
    ServiceEntry db = service("db", "busybox").with("volumes", List.of("data:/data"));
    rest.deploy("rows", file(volumes, db.at(worker)));
    fleet.exec("rows_db.", "echo kept >/data/row");
    rest.remove("rows");
    rest.deploy("rows", file(volumes, db));
    assertThat(fleet.exec("rows_db.", "cat /data/row")).isEqualTo("kept");

    assertThat(manager.muster("node", "drain", worker.host().name()).exited(1).stderr())
        .contains("rows_data is on " + worker.host().name(), "muster abandon rows_db.1");
    manager.muster("node", "update", "--availability", "active", worker.host().name()).succeeded();
    String name = worker.engine().container("rows_db.").name();

    worker.host().cut();
    assertThat(manager.muster("rm", "rows").exited(4).stderr())
        .contains(name + " may or may not be running");
    assertThat(manager.deployCommand("rows", file(volumes, db)).run().exited(1).stderr())
        .contains("muster abandon rows_db.1");
    assertThat(fleet.running("rows_db.")).containsExactly(worker);

    manager.muster("abandon", "rows_db.1").succeeded();
    worker.host().heal();
    eventually(() -> assertThat(fleet.running("rows_db.")).hasSize(1).doesNotContain(worker));
  }
}
