package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Cause.CAUSE_EXITED;
import static dev.muster.api.v1.Cause.CAUSE_START_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_UNHEALTHY;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static dev.muster.stories.ModelCluster.done;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.AddWebhookRequest;
import dev.muster.api.v1.Alert;
import dev.muster.api.v1.Notification;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.StartMaintenanceRequest;
import dev.muster.api.v1.Webhook;
import dev.muster.model.alert.AlertReconciler;
import dev.muster.model.alert.WebhookQueue;
import dev.muster.model.alert.WebhookQueue.Attempt;
import dev.muster.model.alert.Webhooks;
import dev.muster.model.command.MaintenanceChanges;
import dev.muster.model.command.StackRollback;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.WebhookRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a webhook is told, and when. */
class NotificationStoriesTest {
  private static final Duration MOMENT = Duration.ofSeconds(10);
  private static final Duration MINUTE = Duration.ofMinutes(1);
  private static final String URL = "https://hooks.example/T0/hunter2";
  private static final String WEB = "services: {web: {image: 'app:%s'}}";
  private static final String JOB =
      "services: {job: {image: 'app:v1', command: %s, deploy: {labels: {muster.schedule: '* * * * *'}}}}";
  private static final String ROLLS_BACK =
      "services: {web: {image: 'app:%s', deploy: {update_config: {failure_action: rollback}}}}";
  private static final Attempt REFUSED = new Attempt(Attempt.Outcome.REFUSED, "it answered 400", Duration.ZERO);
  private static final String CRASHING = "shop_web keeps crashing";

  private final ModelCluster cluster = new ModelCluster(1, 2);
  private final List<Notification> received = new ArrayList<>();
  private AlertReconciler leader = new AlertReconciler(cluster.random);
  private Attempt answer = Attempt.ACCEPTED;
  private Predicate<Notification> refuses = message -> false;
  private int attempts;

  @BeforeEach
  void addWebhook() {
    add(request());
  }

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
  void aPlannedRebootPagesOnlyOnceItIsOverdue() {
    deploy(
        """
        services:
          dump:
            image: app:v1
            deploy:
              labels: {muster.schedule: '5 0 * * *'}
              placement: {constraints: [node.hostname == node2]}
        """);
    startMaintenance();
    pass(MOMENT);
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(59));
    assertThat(told()).isEmpty();

    pass(MINUTE.multipliedBy(2));

    assertThat(told()).containsExactly("Node node2 is lost");
    assertThat(alerts().get(0).getWhy()).contains("its maintenance has lasted over 1h");
  }

  @Test
  void aNodeThatFallsSilentBeforeItsMaintenanceHasEmptiedItIsLost() {
    deploy("services: {web: {image: 'app:v1', deploy: {mode: global}}}");
    startMaintenance();
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE);

    assertThat(told()).containsExactly("Node node2 is lost");
  }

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
  void anAlertThatIsRefusedForGoodIsDroppedWithItsEndAndHoldsUpNoOther() {
    refuses = message -> message.toString().contains("shop_b ");
    deploy("services: {a: {image: 'app:v1'}, b: {image: 'app:v1'}, c: {image: 'app:v1'}}");
    pass(MINUTE.multipliedBy(2));
    crashFor(MINUTE);
    pass(MINUTE.multipliedBy(15));

    assertThat(told())
        .containsExactly(
            "shop_a keeps crashing",
            "shop_c keeps crashing",
            "ended: shop_a keeps crashing",
            "ended: shop_c keeps crashing");
    assertThat(alerts().get(0).getAdvice()).isEqualTo("`muster logs shop_a` has more.");
    assertThat(received.stream().mapToInt(Notification::getDropped).sum()).isEqualTo(1);
    assertThat(cluster.ledger.events())
        .filteredOn(it -> it.getAction().equals("dropped"))
        .hasSize(1);
    assertThat(Webhooks.warnings(cluster.view)).isEmpty();
  }

  @Test
  void aReplacedWebhookIsToldTheOpenProblemsThatItRefused() {
    answer = REFUSED;
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(10));
    assertThat(attempts).isEqualTo(3);
    assertThat(Webhooks.warnings(cluster.view)).hasSize(1);

    answer = Attempt.ACCEPTED;
    add(request().setReplace(true));
    pass(MOMENT);

    assertThat(told()).containsExactly("Node node2 is lost");
  }

  @Test
  void aLargeClusterIsScannedLessOften() {
    deploy(WEB.formatted("v1"));
    TaskRecord task = cluster.view.all(RecordKind.TASK).get(0);
    cluster.edit(
        proposal -> {
          for (int i = 1; i < 50_000; i++)
            proposal.put(RecordKind.TASK, task.toBuilder().setId("t" + i).setSlot(i + 1).build());
        });
    cluster.cutOff(cluster.nodes.get(1));
    Set<Integer> scans = new TreeSet<>();
    for (int second = 0; second < 30; second++) {
      var proposal = new Proposal(cluster.view, cluster.now.plusSeconds(second + 1));
      leader.decide(proposal);
      // Only a scan sees the lost node, and so waits for the end of its hold.
      if (proposal.wakeTime().isPresent()) scans.add(second);
    }

    assertThat(scans).containsExactly(0, 10, 20);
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
  void aNewWebhookIsToldWhatIsOpenAndNotWhatIsOver() {
    cluster.commit(proposal -> Webhooks.remove(proposal, "ops"));
    deploy(WEB.formatted("missing"));
    deploy(WEB.formatted("v1"));
    cluster.cutOff(cluster.nodes.get(1));

    add(request());
    pass(MINUTE);

    assertThat(told()).containsExactly("Node node2 is lost");
  }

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

  @Test
  void twoHundredServicesThatCrashAtOnceMakeAFewMessages() {
    cluster.join(facts -> {});
    deploy(
        IntStream.range(0, 200)
            .mapToObj(i -> "s" + i + ": {image: 'app:v1', network_mode: none}")
            .collect(joining(", ", "services: {", "}")));

    crashFor(Duration.ofSeconds(30));

    assertThat(told()).hasSize(200).doesNotHaveDuplicates();
    assertThat(received).hasSizeLessThanOrEqualTo(3);
  }

  @Test
  void aLostNodeIsOneAlertWhateverRanOnIt() {
    deploy(
        """
        services:
          web: {image: 'app:v1', deploy: {mode: global}}
          dump:
            image: app:v1
            deploy:
              labels: {muster.schedule: '1 0 * * *'}
              placement: {constraints: [node.hostname == node2]}
        """);
    pass(MINUTE);
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(5));
    changeLeader();
    pass(MINUTE);
    assertThat(told()).containsExactly("Node node2 is lost");
    assertThat(alerts().get(0).getWhy())
        .isEqualTo("its agent is silent; it ran shop_dump, shop_web");

    cluster.reconnect(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(3));

    assertThat(told())
        .as("the run that it cost is known to have failed only now")
        .containsExactlyInAnyOrder(
            "Node node2 is lost", "ended: Node node2 is lost", "A run of shop_dump failed");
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
  void aDeadEngineIsToldThoughItsAgentLives() {
    cluster.nodes.get(0).engineProblem =
        Optional.of(Problem.newBuilder().setMessage("no socket").build());
    pass(MINUTE);

    assertThat(told()).containsExactly("The engine of node1 is down");
  }

  @Test
  void aReplicaOnALostNodeDoesNotKeepACrashLoopOpen() {
    deploy("services: {web: {image: 'app:v1', deploy: {mode: global}}}");
    crashFor(MINUTE);
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(7));

    assertThat(told()).containsExactly(CRASHING, "Node node2 is lost", "ended: " + CRASHING);
  }

  @Test
  void aLostNodeThatIsRemovedEndsAsSuch() {
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE);
    var removal = RemoveNodeRequest.newBuilder().setNode("node2").setForce(true).build();
    cluster.changeNodes(nodes -> nodes.remove(removal));
    pass(MINUTE.plus(MOMENT));

    assertThat(alerts().get(1).getWhy()).isEqualTo("the node was removed");
  }

  @Test
  void aNewLeaderWaitsForANodeThatItInheritsAsLost() {
    cluster.cutOff(cluster.nodes.get(1));
    pass(Duration.ofSeconds(25));
    cluster.now = cluster.now.plus(Duration.ofHours(1));
    changeLeader();
    pass(MOMENT);
    cluster.reconnect(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(2));

    assertThat(told()).isEmpty();
  }

  @Test
  void aDrainedWorkerMayBeSilent() {
    cluster.setAvailability(cluster.nodes.get(1), AVAILABILITY_DRAIN);
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(2));

    assertThat(told()).isEmpty();
  }

  @Test
  void aFlappingNodeSoonBecomesOneAlert() {
    for (int i = 0; i < 20; i++) {
      cluster.cutOff(cluster.nodes.get(1));
      pass(MINUTE);
      cluster.reconnect(cluster.nodes.get(1));
      pass(MINUTE.multipliedBy(2));
    }
    String lost = "Node node2 is lost";
    assertThat(told()).containsExactly(lost, "ended: " + lost, lost);

    pass(MINUTE.multipliedBy(3));

    assertThat(told()).containsExactly(lost, "ended: " + lost, lost, "ended: " + lost);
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

  @Test
  void aFillingDiskEndsOnlyWellBelowItsLimit() {
    ModelNode node = cluster.nodes.get(0);
    for (int percent : List.of(89, 91, 88, 90, 86)) {
      node.diskPercent = percent;
      pass(MINUTE.multipliedBy(2));
    }
    assertThat(told()).containsExactly("A disk of node1 is filling");
    assertThat(alerts().get(0).getWhy()).contains("91% full");

    node.diskPercent = 80;
    pass(MINUTE.multipliedBy(2));

    assertThat(told()).hasSize(2);
  }

  @Test
  void aDeadReceiverIsTriedLessAndLessAndThenGetsAllInOrder() {
    answer = Attempt.failed("it refused the connection");
    deploy(WEB.formatted("missing"));
    deploy(WEB.formatted("v1"));
    pass(MINUTE.multipliedBy(20));
    assertThat(attempts).isBetween(9, 13);
    assertThat(Webhooks.warnings(cluster.view))
        .containsExactly("the webhook ops is failing: it refused the connection");
    assertThat(cluster.ledger.events())
        .filteredOn(event -> event.getAction().equals("failing"))
        .hasSize(1);

    answer = Attempt.ACCEPTED;
    cluster.commit(proposal -> Webhooks.onTested(proposal, "ops"));
    pass(MOMENT);

    assertThat(told()).containsExactly("Deploy 1 of shop failed", "ended: Deploy 1 of shop failed");
    assertThat(Webhooks.warnings(cluster.view)).isEmpty();
  }

  @Test
  void aReceiverThatNeverConfirmsGetsEachMessageOnlyAFewTimes() {
    answer = Attempt.unconfirmed("it closed the connection without an answer");
    deploy(WEB.formatted("missing"));
    pass(MINUTE.multipliedBy(10));
    assertThat(attempts).isEqualTo(3);
    assertThat(Webhooks.warnings(cluster.view)).hasSize(1);

    answer = Attempt.ACCEPTED;
    deploy(WEB.formatted("v1"));
    pass(MINUTE);

    assertThat(told()).containsExactly("ended: Deploy 1 of shop failed");
    assertThat(received.get(0).getDropped()).isOne();
  }

  @Test
  void aReceiverThatHasConfirmedBeforeMayBeSilentForADay() {
    cluster.commit(proposal -> Webhooks.onTested(proposal, "ops"));
    answer = Attempt.unconfirmed("it did not answer within 10s");
    deploy(WEB.formatted("missing"));

    for (int hours : List.of(23, 2)) {
      assertThat(Webhooks.list(cluster.view).get(0).getQueued()).isOne();
      for (int i = 0; i < hours * 60; i++) {
        cluster.now = cluster.now.plus(MINUTE);
        notifyWebhooks();
      }
    }

    assertThat(Webhooks.list(cluster.view).get(0).getQueued()).isZero();
  }

  @Test
  void retryAfterHoldsForANewLeaderToo() {
    answer = new Attempt(Attempt.Outcome.FAILED, "it answered 429", MINUTE.multipliedBy(10));
    deploy(WEB.formatted("missing"));
    changeLeader();
    pass(MINUTE.multipliedBy(9));
    assertThat(attempts).isEqualTo(1);

    pass(MINUTE.multipliedBy(2));

    assertThat(attempts).isEqualTo(2);
  }

  @Test
  void aFullQueueDropsWholeAlertsThatHaveEndedAndSaysSo() {
    answer = Attempt.failed("down");
    for (int i = 0; i < 150; i++) {
      cluster.await(
          cluster.deploy("shop", "services: {web: {image: 'app%d:missing'}}".formatted(i)));
      pass(Duration.ofSeconds(1));
    }
    Webhook full = Webhooks.list(cluster.view).get(0);
    assertThat(full.getQueued()).isLessThanOrEqualTo(257);

    answer = Attempt.ACCEPTED;
    pass(MINUTE.multipliedBy(10));

    Set<String> open = new HashSet<>();
    for (Alert alert : alerts())
      assertThat(alert.getEnded() ? open.remove(alert.getId()) : open.add(alert.getId())).isTrue();
    assertThat(open).hasSize(1);
    assertThat(told()).endsWith("Deploy 150 of shop failed");
    int dropped = received.stream().mapToInt(Notification::getDropped).sum();
    assertThat(dropped).isPositive().isEqualTo(150 - (alerts().size() + 1) / 2);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void whatAContainerPrintedIsSentOnlyOnRequest(boolean withOutput) {
    add(request().setWithOutput(withOutput).setReplace(true));
    deploy(WEB.formatted("v1"));
    failWith(
        Problem.newBuilder()
            .setCause(CAUSE_UNHEALTHY)
            .setMessage("its health check failed: checked\nfor s3cret")
            .addLastLogs("logged s3cret"));
    pass(MOMENT);

    assertThat(alerts().get(0).getWhy()).endsWith("unhealthy: its health check failed");
    assertThat(alerts().get(0).getOutput())
        .isEqualTo(withOutput ? "logged s3cret\nits health check failed: checked\nfor s3cret" : "");
  }

  @Test
  void theUrlIsSealedOutlivesSweepsAndGoesWithItsWebhook() {
    deploy(WEB.formatted("missing"));
    assertThat(cluster.ledger.log.toString()).doesNotContain("hunter2", "hooks.example");
    assertThat(RecordKind.isCached(RecordKind.WEBHOOK.key("ops"))).isFalse();
    assertThat(
            Webhooks.url(cluster.view, cluster.context.cipher(), "ops")
                .orElseThrow()
                .pathAndQuery())
        .isEqualTo("/T0/hunter2");
    assertThatThrownBy(() -> add(request())).hasMessageContaining("--replace");

    cluster.commit(proposal -> Webhooks.remove(proposal, "ops"));

    assertThat(cluster.view.all(RecordKind.CONTENT)).isEmpty();
    assertThat(cluster.view.all(RecordKind.ALERT)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "hooks.example/hunter2, must begin with",
    "ftp://hooks.example/hunter2, must begin with",
    "https://hooks.example/hunter2 x, malformed at character 30",
    "https:///hunter2, has no host",
    "https://hooks.example:70000/hunter2, has a port",
    "https://hooks.example/#hunter2, has a '#'",
    "http://hooks.example/hunter2, --allow-http"
  })
  void aBadUrlIsRefusedWithoutBeingQuoted(String url, String error) {
    assertThatThrownBy(() -> add(request().setName("other").setUrl(url)))
        .hasMessageContaining(error)
        .hasMessageNotContainingAny("hunter2", "hooks.example");
  }

  private static AddWebhookRequest.Builder request() {
    return AddWebhookRequest.newBuilder().setName("ops").setUrl(URL);
  }

  private void add(AddWebhookRequest.Builder request) {
    cluster.commit(proposal -> Webhooks.add(proposal, cluster.context, request.build()));
  }

  private void deploy(String yaml) {
    cluster.await(cluster.deploy("shop", yaml), this::notifyWebhooks);
    pass(MOMENT);
  }

  private void startMaintenance() {
    var request = StartMaintenanceRequest.newBuilder().setNode("node2").build();
    cluster.commit(proposal -> MaintenanceChanges.start(proposal, request));
  }

  private void changeLeader() {
    leader = new AlertReconciler(cluster.random);
    cluster.view.retainReports(Set.of(), Set.of());
    notifyWebhooks();
  }

  /** The only container fails in this way, for the fifth time in a row. */
  private void failWith(Problem.Builder problem) {
    ModelTask task = cluster.containers().get(0);
    task.crash(cluster.now);
    task.status
        .setFailures(5)
        .setBlockedBy(problem.getCause())
        .getProblemReportsBuilder(0)
        .setProblem(problem.setLastTime(ProtoTimes.timestamp(cluster.now)));
  }

  private void crashFor(Duration time) {
    for (Instant end = cluster.now.plus(time); cluster.now.isBefore(end); ) {
      cluster.containers().forEach(task -> task.crash(cluster.now));
      pass(Duration.ofMillis(1));
    }
  }

  private void pass(Duration time) {
    for (Instant end = cluster.now.plus(time); cluster.now.isBefore(end); ) {
      cluster.tick();
      // As an agent does, once a container has stayed up.
      for (ModelTask task : cluster.containers()) {
        Instant reset = ProtoTimes.instant(task.status.getSince()).plusSeconds(30);
        if (task.status.getFailures() > 0 && cluster.now.isAfter(reset))
          task.status.clearFailures().setSequence(task.status.getSequence() + 1);
      }
      notifyWebhooks();
    }
  }

  private void notifyWebhooks() {
    cluster.edit(leader::decide);
    for (WebhookRecord webhook : cluster.view.all(RecordKind.WEBHOOK)) {
      if (!WebhookQueue.isDue(webhook, cluster.now)) continue;
      attempts++;
      Attempt attempt = refuses.test(webhook.getSending()) ? REFUSED : answer;
      if (attempt.accepted()) received.add(webhook.getSending());
      cluster.edit(proposal -> WebhookQueue.record(proposal, webhook, attempt));
    }
  }

  private List<Alert> alerts() {
    return received.stream().flatMap(message -> message.getAlertsList().stream()).toList();
  }

  private List<String> told() {
    return alerts().stream()
        .map(alert -> (alert.getEnded() ? "ended: " : "") + alert.getSummary())
        .toList();
  }
}
