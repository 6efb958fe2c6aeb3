package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.model.command.StopAndStart;
import org.junit.jupiter.api.Test;

/** The alerts for scheduled runs that fail or do not start. */
class RunAlertStoriesTest extends NotificationFixture {
  private static final String JOB =
      "services: {job: {image: 'app:v1', command: %s, deploy: {labels: {muster.schedule: '* * * * *'}}}}";

  @Test
  void aMissIsToldOnceThoughTheNextRunStartsWithIt() {
    deploy(JOB.formatted("exit 0"));
    cluster.now = cluster.now.plus(MINUTE.multipliedBy(10));
    changeLeader();
    pass(MINUTE.multipliedBy(15));

    assertThat(told())
        .containsExactly("A run of shop_job was missed", "ended: A run of shop_job was missed");
    assertThat(alerts().get(0).getWhy()).contains("the scheduler did not run");
  }

  @Test
  void aRunThatCannotStartIsToldLongBeforeTheNextIsDue() {
    deploy(JOB.formatted("exit 0").replace("* * * * *", "1 0 * * *"));
    cluster.setAvailability(cluster.nodes.get(0), AVAILABILITY_DRAIN);
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(7));

    assertThat(told()).containsExactly("Node node2 is lost", "A run of shop_job cannot start");
  }

  @Test
  void aRunThatAStopEndsIsNoFailure() {
    deploy(JOB.formatted("sleep"));
    pass(MINUTE);
    cluster.commit(proposal -> StopAndStart.stop(proposal, cluster.view.services()));
    pass(MINUTE);

    assertThat(told()).isEmpty();
  }

  @Test
  void failingRunsAreOneAlertUntilOneSucceeds() {
    deploy(JOB.formatted("exit 1"));
    pass(MINUTE.multipliedBy(5));
    assertThat(told()).containsExactly("A run of shop_job failed");
    assertThat(alerts().get(0).getAdvice()).contains("muster schedule start shop_job");

    deploy(JOB.formatted("exit 0"));
    pass(MINUTE.multipliedBy(3));

    assertThat(told()).hasSize(2);
    assertThat(alerts().get(1).getWhy()).isEqualTo("a later run has succeeded");
  }

  @Test
  void aRunOverItsTimeLimitIsToldWithItsOutputAndTheLabelToRaise() {
    add(request().setWithOutput(true).setReplace(true));
    deploy(JOB.formatted("sleep").replace("labels: {", "labels: {muster.schedule.timeout: 30s, "));
    pass(MINUTE);
    cluster.containers().get(0).status.addLastLogs("still dumping");
    pass(MINUTE);

    assertThat(told()).containsExactly("A run of shop_job failed");
    assertThat(alerts().get(0).getOutput()).isEqualTo("still dumping");
    assertThat(alerts().get(0).getAdvice())
        .contains("muster logs shop_job", "raise the label muster.schedule.timeout");
  }

  @Test
  void aRunThatAnEarlierOneCrowdsOutIsSkipped() {
    deploy(JOB.formatted("sleep"));
    pass(MINUTE.multipliedBy(4));
    assertThat(told()).containsExactly("A run of shop_job was skipped");
    assertThat(alerts().get(0).getAdvice()).contains("muster schedule start --replace shop_job");

    cluster.change(changes -> changes.removeStack("shop"));
    pass(MINUTE.multipliedBy(2));

    assertThat(alerts().get(1).getWhy()).isEqualTo("the service was removed");
  }
}
