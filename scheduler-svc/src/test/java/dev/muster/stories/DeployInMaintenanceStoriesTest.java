package dev.muster.stories;

import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.Outcome.OUTCOME_TIMED_OUT;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** Deploys and rollouts that meet a node's maintenance. */
class DeployInMaintenanceStoriesTest extends MaintenanceFixture {
  @Test
  void aDeployMeanwhileWaitsAndGoesLiveAfterwards() {
    deployShop();
    done(cluster.await(start()));
    cluster.cutOff(node);

    ChangeResponse deploy = cluster.deploy("shop", SHOP.formatted("v2"));
    Progress waited = cluster.await(deploy);
    assertThat(waited.getOutcome()).isEqualTo(OUTCOME_TIMED_OUT);
    assertThat(waited.getMessage()).contains("node in maintenance: it waits for node1");

    boot("second");
    done(cluster.await(deploy));
    assertThat(onNode(DB)).map(it -> it.template.getTask().getImage()).containsExactly("app:v2");
  }

  @Test
  void aDeployThatFailsMeanwhileDoesNotGoLiveAtTheReboot() {
    String db =
        "{services: {db: {image: 'app:%s', volumes: ['data:/data'], deploy: {replicas: 3}}}, volumes: {data: {}}}";
    deploy(db.formatted("v1"));
    done(cluster.await(start()));
    assertThat(cluster.await(cluster.deploy("shop", db.formatted("crash"))).getOutcome())
        .isEqualTo(OUTCOME_FAILED);

    boot("second");
    cluster.pass(Duration.ofSeconds(20));

    assertThat(onNode(DB)).map(it -> it.template.getTask().getImage()).containsExactly("app:v1");
  }

  @Test
  void aRolloutThatIsUnderWayDoesNotHoldItUp() {
    deployShop();
    ChangeResponse deploy = cluster.deploy("shop", SHOP.formatted("v2"));
    cluster.tick();

    done(cluster.await(start()));
    boot("second");

    done(cluster.await(deploy));
  }

  @Test
  void aPausedUpdateIsRefusedSinceItsFailedRevisionWouldComeBack() {
    String web = "services: {web: {image: 'app:%s', deploy: {replicas: 3}}}";
    deploy(web.formatted("v1"));
    assertThat(cluster.await(cluster.deploy("shop", web.formatted("crash"))).getOutcome())
        .isEqualTo(OUTCOME_FAILED);
    node = cluster.nodes.get(2);

    assertThatThrownBy(this::start).hasMessageContaining("the last update of shop_web is paused");
  }
}
