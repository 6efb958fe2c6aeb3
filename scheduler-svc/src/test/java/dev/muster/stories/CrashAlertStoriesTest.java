package dev.muster.stories;

import static dev.muster.api.v1.Cause.CAUSE_EXITED;
import static dev.muster.api.v1.Cause.CAUSE_START_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Problem;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The alerts for replicas that keep crashing. */
class CrashAlertStoriesTest extends NotificationFixture {
  @Test
  void aCrashLoopDoesNotEndBetweenAttemptsNorForALeaderWithoutReports() {
    deploy(WEB.formatted("v1"));
    crashFor(MINUTE);
    for (int i = 0; i < 5; i++) {
      pass(Duration.ofSeconds(25));
      crashFor(Duration.ofSeconds(1));
    }
    cluster.nodes.forEach(node -> node.cutOff = true);
    changeLeader();
    pass(MINUTE.multipliedBy(10));
    assertThat(told()).containsExactly(CRASHING);

    cluster.nodes.forEach(cluster::reconnect);
    pass(MINUTE.multipliedBy(2));

    assertThat(told()).containsExactly(CRASHING, "ended: " + CRASHING);
  }

  @Test
  void oneCrashIsNoLoopButOneEveryFewMinutesIs() {
    deploy(WEB.formatted("v1"));
    crashFor(Duration.ofSeconds(1));
    pass(MINUTE.multipliedBy(20));
    assertThat(told()).isEmpty();

    for (int i = 0; i < 8; i++) {
      crashFor(Duration.ofSeconds(1));
      pass(MINUTE.multipliedBy(3));
    }

    assertThat(told()).containsExactly(CRASHING);
  }

  @Test
  void aReplicaThatIsGivenUpIsToldWithoutThePasswordInItsError() {
    deploy(WEB.formatted("v1"));
    failWith(
        Problem.newBuilder()
            .setCause(CAUSE_START_FAILED)
            .setMessage("cannot mount, data: user=me,password=s3cret,vers=3")
            .setGivenUp(true));
    cluster.nodes.forEach(
        node -> node.tasks.values().forEach(task -> task.status.setState(TASK_STATE_FAILED)));
    pass(MOMENT);

    assertThat(told()).containsExactly("shop_web has failed for good");
    assertThat(alerts().get(0).getWhy()).endsWith("user=me,password=<hidden>,vers=3");
  }

  @ParameterizedTest
  @CsvSource({"'restart_policy: {delay: 1h}', 0", "'', 1"})
  void exitingWithZeroAgainAndAgainIsALoopUnlessADelayShowsThatItIsMeant(String policy, int told) {
    deploy("services: {web: {image: 'app:v1', deploy: {%s}}}".formatted(policy));
    failWith(Problem.newBuilder().setCause(CAUSE_EXITED).setExitCode(0));
    pass(MOMENT);

    assertThat(told()).hasSize(told);
  }

  @Test
  void aReplicaOnALostNodeDoesNotKeepACrashLoopOpen() {
    deploy("services: {web: {image: 'app:v1', deploy: {mode: global}}}");
    crashFor(MINUTE);
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(7));

    assertThat(told()).containsExactly(CRASHING, "Node node2 is lost", "ended: " + CRASHING);
  }
}
