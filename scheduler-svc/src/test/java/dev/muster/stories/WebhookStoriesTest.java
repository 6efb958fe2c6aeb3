package dev.muster.stories;

import static dev.muster.api.v1.Cause.CAUSE_UNHEALTHY;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.Alert;
import dev.muster.api.v1.Notification;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Webhook;
import dev.muster.model.alert.WebhookQueue.Attempt;
import dev.muster.model.alert.Webhooks;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A webhook's URL, its queue, and the pace of its deliveries. */
class WebhookStoriesTest extends NotificationFixture {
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
  void aFirstAlertThatAnOutageSwallowedIsToldOnceTheReceiverConfirms() {
    answer = Attempt.unconfirmed("it closed the connection without an answer");
    deploy(WEB.formatted("missing"));
    pass(MINUTE.multipliedBy(5));
    assertThat(attempts).isEqualTo(2);
    pass(MINUTE.multipliedBy(5));

    answer = Attempt.ACCEPTED;
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(3));

    assertThat(told()).containsExactly("Node node2 is lost", "Deploy 1 of shop failed");
  }

  @Test
  void aReceiverThatHasConfirmedBeforeMayBeSilentForADay() {
    cluster.commit(proposal -> Webhooks.onTested(proposal, "ops"));
    add(request().setWithOutput(true).setReplace(true));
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
}
