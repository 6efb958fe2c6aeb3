package dev.muster.stories;

import dev.muster.api.v1.AddWebhookRequest;
import dev.muster.api.v1.Alert;
import dev.muster.api.v1.Notification;
import dev.muster.api.v1.Problem;
import dev.muster.model.alert.AlertReconciler;
import dev.muster.model.alert.WebhookQueue;
import dev.muster.model.alert.WebhookQueue.Attempt;
import dev.muster.model.alert.Webhooks;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.WebhookRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.junit.jupiter.api.BeforeEach;

/** A cluster with one webhook, whose receiver records what it is told. */
abstract class NotificationFixture {
  static final Duration MOMENT = Duration.ofSeconds(10);
  static final Duration MINUTE = Duration.ofMinutes(1);
  private static final String URL = "https://hooks.example/T0/hunter2";
  static final String WEB = "services: {web: {image: 'app:%s'}}";
  static final Attempt REFUSED =
      new Attempt(Attempt.Outcome.REFUSED, "it answered 400", Duration.ZERO);
  static final String CRASHING = "shop_web keeps crashing";

  final ModelCluster cluster = new ModelCluster(1, 2);
  final List<Notification> received = new ArrayList<>();
  AlertReconciler leader = new AlertReconciler(cluster.random);
  Attempt answer = Attempt.ACCEPTED;
  Predicate<Notification> refuses = message -> false;
  int attempts;

  @BeforeEach
  void addWebhook() {
    add(request());
  }

  static AddWebhookRequest.Builder request() {
    return AddWebhookRequest.newBuilder().setName("ops").setUrl(URL);
  }

  void add(AddWebhookRequest.Builder request) {
    cluster.commit(proposal -> Webhooks.add(proposal, cluster.context, request.build()));
  }

  void deploy(String yaml) {
    cluster.await(cluster.deploy("shop", yaml), this::notifyWebhooks);
    pass(MOMENT);
  }

  void changeLeader() {
    leader = new AlertReconciler(cluster.random);
    cluster.view.retainReports(Set.of(), Set.of());
    notifyWebhooks();
  }

  /** The only container fails in this way, for the fifth time in a row. */
  void failWith(Problem.Builder problem) {
    ModelTask task = cluster.containers().get(0);
    task.crash(cluster.now);
    task.status
        .setFailures(5)
        .setBlockedBy(problem.getCause())
        .getProblemReportsBuilder(0)
        .setProblem(problem.setLastTime(ProtoTimes.timestamp(cluster.now)));
  }

  void crashFor(Duration time) {
    for (Instant end = cluster.now.plus(time); cluster.now.isBefore(end); ) {
      cluster.containers().forEach(task -> task.crash(cluster.now));
      pass(Duration.ofMillis(1));
    }
  }

  void pass(Duration time) {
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

  void notifyWebhooks() {
    cluster.edit(leader::decide);
    for (WebhookRecord webhook : cluster.view.all(RecordKind.WEBHOOK)) {
      if (!WebhookQueue.isDue(webhook, cluster.now)) continue;
      attempts++;
      Attempt attempt = refuses.test(webhook.getSending()) ? REFUSED : answer;
      if (attempt.accepted()) received.add(webhook.getSending());
      cluster.edit(proposal -> WebhookQueue.record(proposal, webhook, attempt));
    }
  }

  List<Alert> alerts() {
    return received.stream().flatMap(message -> message.getAlertsList().stream()).toList();
  }

  List<String> told() {
    return alerts().stream()
        .map(alert -> (alert.getEnded() ? "ended: " : "") + alert.getSummary())
        .toList();
  }
}
