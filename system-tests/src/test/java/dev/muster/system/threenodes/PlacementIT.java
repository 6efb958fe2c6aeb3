package dev.muster.system.threenodes;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Fleet;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.Load;
import dev.muster.lab.SystemTest;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Where tasks go, and how they move. The simulation has the finer cases. */
@SystemTest
class PlacementIT {
  private final Lab lab;
  private final Fleet fleet;
  private final Cluster manager;
  private final Cluster worker;

  PlacementIT(Lab lab, Fleet fleet) {
    this.lab = lab;
    this.fleet = fleet;
    manager = fleet.manager();
    worker = fleet.kernelWorker();
  }

  @Test
  void replicasSpreadAGlobalServiceIsEverywhereAndLimitsReachTheEngine() {
    fleet
        .rest()
        .deploy(
            "spread",
            service("web", "busybox").replicas(3),
            service("all", "busybox")
                .with("deploy.mode", "global")
                .with("deploy.resources.limits", Map.of("cpus", "0.5", "memory", "64m")),
            service("work", "busybox")
                .replicas(2)
                .constrained(
                    "node.role==worker", "node.platform.arch==" + System.getProperty("os.arch")));

    assertThat(fleet.running("spread_web.")).isEqualTo(fleet.nodes());
    assertThat(fleet.running("spread_all.")).isEqualTo(fleet.nodes());
    assertThat(fleet.running("spread_work.")).containsExactly(worker, fleet.proxyWorker());
    JsonObject limits =
        worker
            .engine()
            .inspect(worker.engine().container("spread_all."))
            .getJsonObject("HostConfig");
    assertThat(List.of(limits.getLong("NanoCpus"), limits.getLong("Memory")))
        .containsExactly(500_000_000L, 64L << 20);
  }

  @Test
  void aTaskThatFitsNowhereSaysWhyAndStartsAsSoonAsItFits() {
    CommandResult deploy =
        manager
            .deployCommand(
                "picky",
                service("db", "busybox").constrained("node.labels.ssd==true", "node.role==worker"))
            .run();
    assertThat(deploy.exited(1).stderr()).contains("3 nodes: node.labels.ssd==true");

    manager.muster("node", "update", "--label-add", "ssd=true", worker.host().name()).succeeded();

    eventually(() -> assertThat(fleet.running("picky_db.")).containsExactly(worker));
  }

  @Test
  void anImageThatOneNodeHasBuiltRunsThere() {
    fleet.proxyWorker().engine().load("built/web:1", Image.web("built"));

    fleet.rest().deploy("built", service("web", "built/web:1").replicas(2));

    assertThat(fleet.running("built_web."))
        .containsExactly(fleet.proxyWorker(), fleet.proxyWorker());
  }

  @Test
  void aTaskThatFailsOnlyOnOneNodeIsMoved() {
    String broken = "[ $NODE != " + worker.host().name() + " ] || exit 3; ";

    fleet
        .rest()
        .deploy(
            "unlucky",
            service("web", "busybox")
                .replicas(3)
                .with("environment.NODE", "{{.Node.Hostname}}")
                .running(broken + Image.SERVE)
                .with("deploy.update_config.monitor", "5s"));

    assertThat(fleet.running("unlucky_web.")).hasSize(3).doesNotContain(worker);
  }

  @Test
  void aDrainAndARebalanceFailNoRequest() {
    int port = lab.newPort();
    fleet.rest().deploy("moving", service("web", "busybox").on(port).replicas(3));
    Load load =
        lab.newHostWithoutEngine()
            .load(Load.Kind.HTTP, worker.host().address(), port, "/cgi-bin/slow?1", 6);

    CommandResult drain = manager.muster("node", "drain", worker.host().name()).succeeded();
    assertThat(drain.stdout()).contains("moving_web: leaves " + worker.host().name());
    assertThat(worker.engine().containers("moving_")).isEmpty();

    manager.muster("node", "update", "--availability", "active", worker.host().name()).succeeded();
    assertThat(manager.muster("node", "rebalance", "--dry-run").succeeded().stdout())
        .contains("-> " + worker.host().name());
    assertThat(worker.engine().containers("moving_")).isEmpty();
    manager.muster("node", "rebalance").succeeded();

    assertThat(fleet.running("moving_web.")).isEqualTo(fleet.nodes());
    assertThat(load.stop()).filteredOn(reply -> !reply.ok()).isEmpty();
  }
}
