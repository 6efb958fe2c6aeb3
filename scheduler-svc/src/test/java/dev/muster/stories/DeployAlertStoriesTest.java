package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.model.command.StackRollback;
import dev.muster.model.view.RecordKind;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The alerts for deploys and updates that fail. */
class DeployAlertStoriesTest extends NotificationFixture {
  private static final String ROLLS_BACK =
      "services: {web: {image: 'app:%s', deploy: {update_config: {failure_action: rollback}}}}";

  @Test
  void aFailedDeployIsToldOnceWithItsWhyAndEndsWithTheNextGoodOne() {
    deploy(WEB.formatted("crash"));
    pass(MINUTE.multipliedBy(3));
    changeLeader();
    pass(MINUTE.multipliedBy(3));

    assertThat(told())
        .as("its crashes are no second problem")
        .containsExactly("Deploy 1 of shop failed");
    assertThat(alerts().get(0).getWhy()).contains("shop_web", "exited with code 3");
    assertThat(alerts().get(0).getAdvice())
        .contains("muster logs shop_web", "muster why shop")
        .doesNotContain("output here");

    deploy(WEB.formatted("v2"));
    pass(MINUTE);

    assertThat(told()).containsExactly("Deploy 1 of shop failed", "ended: Deploy 1 of shop failed");
    assertThat(alerts().get(1).getId()).isEqualTo(alerts().get(0).getId());
  }

  @Test
  void aRolledBackDeployStaysFailedAndTheNextFailureIsNews() {
    deploy(ROLLS_BACK.formatted("v1"));
    deploy(ROLLS_BACK.formatted("crash"));
    pass(MINUTE.multipliedBy(3));
    assertThat(told()).containsExactly("Deploy 2 of shop failed");
    assertThat(alerts().get(0).getWhy()).contains("rolled back to revision 1");

    deploy(ROLLS_BACK.formatted("missing"));
    pass(MOMENT);

    assertThat(told())
        .containsExactly(
            "Deploy 2 of shop failed", "ended: Deploy 2 of shop failed", "Deploy 3 of shop failed");
    assertThat(alerts().get(1).getWhy()).isEqualTo("a later deploy has failed too");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void askingForWhatARollbackBroughtBackEndsTheFailure(boolean byRollback) {
    deploy(ROLLS_BACK.formatted("v1"));
    deploy(ROLLS_BACK.formatted("crash"));
    pass(MINUTE);
    assertThat(told()).containsExactly("Deploy 2 of shop failed");

    if (byRollback) cluster.commit(it -> new StackRollback(it, "shop").decide(cluster.context));
    else deploy(ROLLS_BACK.formatted("v1"));
    pass(MINUTE);

    assertThat(told()).containsExactly("Deploy 2 of shop failed", "ended: Deploy 2 of shop failed");
  }

  @Test
  void aFailureOutlastsThatOfAnotherServiceAndItsPlaceInTheHistory() {
    deploy("services: {db: {image: 'app:missing'}}");
    deploy(WEB.formatted("missing"));
    for (int i = 0; i < 35; i++) deploy(WEB.formatted("v" + i));
    assertThat(told())
        .containsExactly(
            "Deploy 1 of shop failed", "Deploy 2 of shop failed", "ended: Deploy 2 of shop failed");

    deploy("services: {db: {image: 'app:v1'}}");

    assertThat(told()).hasSize(4).endsWith("ended: Deploy 1 of shop failed");
  }

  @Test
  void aDeployThatRecoversEndsAndIsNotBlamedForLaterTrouble() {
    cluster.deploy("shop", WEB.formatted("v1"));
    crashFor(MINUTE);
    pass(MINUTE.multipliedBy(7));
    assertThat(told()).containsExactly("Deploy 1 of shop failed", "ended: Deploy 1 of shop failed");

    pass(Duration.ofHours(3));
    received.clear();
    crashFor(MINUTE);

    assertThat(told()).containsExactly(CRASHING);
  }

  @Test
  void aFailureThatIsMendedBeforeTheLeaderLooksIsStillTold() {
    cluster.deploy("shop", WEB.formatted("missing"));
    cluster.pass(MOMENT);
    done(cluster.await(cluster.deploy("shop", WEB.formatted("v1"))));
    pass(MOMENT);

    assertThat(told()).containsExactly("Deploy 1 of shop failed", "ended: Deploy 1 of shop failed");
  }

  @Test
  void aServiceWithoutAStackIsToldOfByItsRollout() {
    deploy(WEB.formatted("v1"));
    cluster.edit(
        proposal ->
            proposal.put(
                RecordKind.SERVICE,
                proposal.get(RecordKind.SERVICE, "shop_web").toBuilder().clearStack().build()));
    cluster.change(changes -> changes.restart("shop_web"));
    crashFor(MINUTE);
    assertThat(told()).containsExactly("The update of shop_web failed");

    cluster.change(changes -> changes.restart("shop_web"));
    pass(MINUTE);

    assertThat(told()).endsWith("ended: The update of shop_web failed").hasSize(2);
  }
}
