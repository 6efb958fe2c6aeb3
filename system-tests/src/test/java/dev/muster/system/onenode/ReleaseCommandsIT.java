package dev.muster.system.onenode;

import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Engine;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Lab;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A canary, a stack's history, and a stop and a start, on a real engine. */
@SystemTest
class ReleaseCommandsIT {
  private static final ServiceEntry WEB =
      service("web", "busybox").replicas(2).with("deploy.labels", Map.of("muster.canary", "1"));

  private final Cluster cluster;

  ReleaseCommandsIT(Cluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void aCanaryFromEitherClientWaitsAndTheHistoryLeadsBack() {
    Engine engine = cluster.engine();
    var docker = new DockerCli(cluster.host());
    cluster.rest().deploy("bird", WEB);
    List<Container> first = engine.containers("bird_");

    assertThat(cluster.deployCommand("bird", WEB.serving("two")).run().exited(6).stderr())
        .contains("the canary waits (revision 2 on 1, revision 1 on 1)");
    assertThat(docker.refusal("service update --quiet --env-add MODE=new bird_web"))
        .contains("the canary waits (revision 3 on 1, revision 1 on 1)");
    assertThat(engine.containers("bird_")).hasSize(2).filteredOn(first::contains).hasSize(1);

    cluster.muster("promote", "bird").succeeded();
    assertThat(engine.containers("bird_")).hasSize(2).noneMatch(first::contains);

    cluster.muster("rollback", "--to", "1", "bird").succeeded();
    assertThat(cluster.muster("diff", "bird", "1").succeeded().text())
        .contains("no service differs");
    assertThat(cluster.muster("history", "bird").succeeded().text())
        .containsPattern("2 .* admin +deploy +superseded")
        .containsPattern("3 .* docker.sock +docker +done\\n  bird_web: environment.MODE added")
        .containsPattern("4 .* admin +rollback to 1 +done");
  }

  @Test
  void aStoppedStackStartsAgainOnItsPort(Lab lab) {
    int port = lab.newPort();
    cluster.rest().deploy("nap", WEB.on(port));

    cluster.muster("stop", "nap").succeeded();
    assertThat(cluster.engine().containers("nap_")).isEmpty();
    assertThat(new DockerCli(cluster.host()).refusal("service scale nap_web=3"))
        .contains("nap_web is stopped");

    cluster.muster("start", "nap").succeeded();
    assertThat(cluster.engine().containers("nap_")).hasSize(3);
    assertThat(cluster.host().get(port)).isEqualTo("busybox");
  }
}
