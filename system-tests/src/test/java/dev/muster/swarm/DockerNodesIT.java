package dev.muster.swarm;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/** A second node's whole life through {@code docker node}, and the socket of one that follows. */
@SystemTest
class DockerNodesIT {
  @Test
  void aNodeIsPromotedServesTheClientAndIsRemoved(Lab lab) {
    Cluster first = Cluster.up(lab.newHost());
    Cluster second = first.join(lab.newHost());
    String name = second.host().name();
    var leader = new DockerCli(first.host());
    var follower = new DockerCli(second.host());

    leader.run("node promote " + name);
    eventually(
        () ->
            assertThat(follower.run("node ls --format '{{.Self}} {{.ManagerStatus}}'").lines())
                .containsExactly("false Leader", "true Reachable"));
    servesTheCluster(follower);
    prunesBothKindsOfNetwork(follower);

    leader.run("node update --availability drain " + name);
    eventually(() -> assertThat(second.engine().containers("far.")).isEmpty());
    eventually(() -> assertThat(first.engine().container("far.").state()).isEqualTo("running"));

    leader.run("node demote " + name);
    eventually(
        () ->
            assertThat(leader.run("node ls -f role=worker --format {{.Hostname}}"))
                .isEqualTo(name));
    leader.run("node rm --force " + name);
    assertThat(leader.run("node ls --format {{.Hostname}}")).isEqualTo(first.host().name());
  }

  /** Each command depends on the one before, which this manager may only just have heard of. */
  private static void servesTheCluster(DockerCli docker) {
    String here = "node.hostname==" + docker.host().name();
    RunningCommand events =
        docker.command("events -f type=service --since " + Instant.now()).start();
    docker.run("network create -d overlay far");
    docker.command("secret create far -").input("hidden").run().succeeded();
    docker.run(
        "service create --update-monitor 100ms --name far --network far --secret far --constraint "
            + here
            + " busybox sh -c 'cat /run/secrets/far; echo; "
            + Image.SERVE
            + "'");
    assertThat(docker.run("ps --format {{.Names}}")).startsWith("far.1.");
    assertThat(docker.run("node ps --format {{.Name}}")).isEqualTo("far.1");
    assertThat(docker.run("service logs --raw far")).isEqualTo("hidden");
    assertThat(docker.refusal("network rm far")).contains("far");
    docker.run("service update --constraint-rm " + here + " far");
    events.awaitOutput("service update");
  }

  private static void prunesBothKindsOfNetwork(DockerCli docker) {
    docker.run("network create local");
    docker.run("network create -d overlay spanning");
    assertThat(docker.run("network prune -f").lines())
        .containsExactlyInAnyOrder("Deleted Networks:", "local", "spanning");
    assertThat(docker.run("network ls -f type=custom --format {{.Name}}")).isEqualTo("far");
  }
}
