package dev.muster.simulation;

import static dev.muster.api.v1.AlertKind.ALERT_KIND_DEPLOY_FAILED;
import static dev.muster.simulation.InvariantViolation.Promise.A_PROBLEM_IS_TOLD_ONCE;
import static java.util.stream.Collectors.toCollection;

import dev.muster.api.v1.AddWebhookRequest;
import dev.muster.api.v1.Alert;
import dev.muster.api.v1.Notification;
import dev.muster.gateway.webhook.Notifier;
import dev.muster.model.alert.WebhookQueue.Attempt;
import dev.muster.model.alert.Webhooks;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.Write;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;

/**
 * A webhook's receiver, which the real {@link Notifier} reaches through a network that loses
 * requests and answers. It checks that each problem is told once, and ended once.
 */
final class SimWebhook {
  private static final String NAME = "ops";
  private static final int DEADLINE_MILLIS = 10_000;
  private static final Duration PATIENCE = Duration.ofMinutes(75);

  private final Simulation sim;
  private final boolean added;
  private final Map<String, Notification> messages = new HashMap<>();
  private final Set<String> started = new TreeSet<>();
  // The ids of the alerts that have not ended, by their kinds and subjects.
  private final Map<String, String> open = new TreeMap<>();

  SimWebhook(Simulation sim, boolean added) {
    this.sim = sim;
    this.added = added;
  }

  static boolean isNotifiers(Batch batch) {
    return batch.getWritesList().stream()
        .map(Write::getKey)
        .allMatch(key -> RecordKind.ALERT.matches(key) || RecordKind.WEBHOOK.matches(key));
  }

  void add(Proposal founding) {
    var request = AddWebhookRequest.newBuilder().setName(NAME).setUrl("http://127.0.0.1/");
    if (added) Webhooks.add(founding, sim.users.provisions, request.build());
  }

  Notifier notifierOf(SimGateway gateway, BooleanSupplier leads) {
    return new Notifier(
        gateway.view,
        decision -> {
          Promise<Void> outcome = Promise.promise();
          gateway.commits.apply(decision, outcome::complete, () -> outcome.fail("not committed"));
          return outcome.future();
        },
        leads,
        () ->
            sim.gateway() == gateway
                    && gateway.manager.hasQuorum()
                    && gateway.view.index() == sim.quorum.truth.index()
                ? Future.succeededFuture()
                : Future.failedFuture("no quorum"),
        (webhook, message) -> send(gateway, message),
        sim.dice.random,
        sim.time::now);
  }

  /** Once the stacks are gone and the hosts are well, every alert must have started and ended. */
  void requireAllToldAndRemove() {
    if (!added) return;
    ClusterView truth = sim.quorum.truth;
    A_PROBLEM_IS_TOLD_ONCE.require(
        sim.time.runUntil(
            () ->
                truth.all(RecordKind.ALERT).stream().allMatch(one -> one.getAlert().getEnded())
                    && Webhooks.list(truth).get(0).getQueued() == 0,
            PATIENCE),
        "%s never end, or are never delivered",
        open.keySet());
    Set<String> decided =
        sim.quorum.log.stream()
            .flatMap(batch -> batch.getWritesList().stream())
            .map(write -> write.getEntry().getAlert().getAlert().getId())
            .filter(id -> !id.isEmpty())
            .collect(toCollection(TreeSet::new));
    A_PROBLEM_IS_TOLD_ONCE.require(started.equals(decided), "told %s of %s", started, decided);
    A_PROBLEM_IS_TOLD_ONCE.require(open.isEmpty(), "the end of %s is lost", open.keySet());
    var removal = new Proposal(truth, sim.time.now());
    Webhooks.remove(removal, NAME);
    sim.quorum.apply(new BatchAuthor("user", true), removal.toBatch());
  }

  private Future<Attempt> send(SimGateway gateway, Notification message) {
    boolean arrives = !sim.dice.mishap(5);
    long delay = sim.dice.delay();
    if (arrives) sim.time.after(delay, () -> receive(message));
    Promise<Attempt> attempt = Promise.promise();
    if (arrives && !sim.dice.mishap(4))
      gateway.life.after(delay + sim.dice.delay(), () -> attempt.complete(Attempt.ACCEPTED));
    else gateway.life.after(DEADLINE_MILLIS, () -> attempt.complete(Attempt.failed("no answer")));
    return attempt.future();
  }

  private void receive(Notification message) {
    Notification earlier = messages.putIfAbsent(message.getId(), message);
    if (earlier == null) {
      message.getAlertsList().forEach(this::hear);
      return;
    }
    sim.trace.note(NAME, "gets a message again", message.getId());
    A_PROBLEM_IS_TOLD_ONCE.require(earlier.equals(message), "%s became %s", earlier, message);
  }

  private void hear(Alert alert) {
    String subject =
        String.join(
            " ", alert.getKind().name(), alert.getStack(), alert.getService(), alert.getNode());
    // Each of a stack's deploys is a subject of its own.
    if (alert.getKind() == ALERT_KIND_DEPLOY_FAILED) subject += " " + alert.getSummary();
    sim.trace.note(NAME, "hears of " + (alert.getEnded() ? "an end" : alert.getKind()), alert);
    boolean inOrder =
        alert.getEnded()
            ? open.remove(subject, alert.getId())
            : started.add(alert.getId()) && open.putIfAbsent(subject, alert.getId()) == null;
    A_PROBLEM_IS_TOLD_ONCE.require(inOrder, "%s comes while %s are open", alert, open);
  }
}
