package dev.muster.system.onenode;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Lab;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Updates that fail, and the way back. */
@SystemTest
class RollbackIT extends OneNodeFixture {
  private static final ServiceEntry GOOD = service("web", "busybox").replicas(2);
  private static final ServiceEntry BAD = GOOD.crashingWith("echo bad config; exit 3");

  RollbackIT(Lab lab, Cluster cluster) {
    super(lab, cluster);
  }

  @Test
  void aFailedRolloutPausesAfterItsFirstBatchAndFailsTheDeploy() {
    rest.deploy("paused", GOOD);
    List<Container> before = engine.containers("paused_");

    CommandResult deploy = cluster.deployCommand("paused", BAD).run();

    assertThat(deploy.exited(1).stderr()).contains("paused_web", "bad config");
    assertThat(rest.service("paused_web").getRollout().getState()).isEqualTo(ROLLOUT_STATE_PAUSED);
    assertThat(engine.containers("paused_")).filteredOn(before::contains).hasSize(1);

    cluster.muster("rollback", "paused_web").succeeded();
    assertThat(rest.service("paused_web").getRunning()).isEqualTo(2);
  }

  @Test
  void aRollbackThatSucceedsStillFailsTheDeployWithTheCause() {
    int port = lab.newPort();
    rest.deploy("undone", GOOD.on(port));

    CommandResult deploy =
        cluster
            .deployCommand(
                "undone", BAD.on(port).with("deploy.update_config.failure_action", "rollback"))
            .run();

    assertThat(deploy.exited(1).stderr()).contains("rolled back", "bad config");
    assertThat(rest.service("undone_web").getRunning()).isEqualTo(2);
    assertThat(engine.containers("undone_")).hasSize(2);
    assertThat(host.get(port)).isEqualTo("busybox");
  }

  @Test
  void rollbackReturnsToTheLastDifferentRevisionOrANamedOne() {
    int port = lab.newPort();
    ServiceEntry web = service("web", "busybox").on(port);
    for (String text : List.of("one", "two", "three", "three"))
      rest.deploy("back", web.serving(text));
    cluster.muster("restart", "back_web").succeeded();

    cluster.muster("rollback", "back_web").succeeded();
    assertThat(host.get(port)).isEqualTo("two");

    cluster.muster("rollback", "back_web", "--to", "1").succeeded();
    assertThat(host.get(port)).isEqualTo("one");
  }

  @Test
  void aRollbackFollowsRollbackConfig() {
    ServiceEntry web = GOOD.with("deploy.rollback_config.delay", "2s");
    rest.deploy("slowly", web.serving("one"));
    rest.deploy("slowly", web.serving("two"));

    cluster.muster("rollback", "slowly_web").succeeded();

    List<Instant> starts =
        engine.containers("slowly_").stream().map(engine::startTime).sorted().toList();
    assertThat(starts.get(1)).isAfter(starts.get(0).plusSeconds(2));
  }
}
