package dev.muster.gateway.webhook;

import dev.muster.api.v1.Notification;
import dev.muster.model.alert.AlertReconciler;
import dev.muster.model.alert.WebhookQueue;
import dev.muster.model.alert.WebhookQueue.Attempt;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.WebhookRecord;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits the decisions of {@link AlertReconciler} while this gateway leads, and delivers each
 * webhook's next message. Nothing waits for a receiver but that receiver's own queue.
 */
public final class Notifier {
  public static final Duration INTERVAL = Duration.ofSeconds(1);

  private static final Logger LOG = LoggerFactory.getLogger(Notifier.class);

  /** Makes one attempt. The future completes within a deadline, and never fails. */
  public interface Sender {
    Future<Attempt> send(WebhookRecord webhook, Notification message);
  }

  private record Result(WebhookRecord tried, Attempt attempt) {}

  private final ClusterView view;
  private final Function<Consumer<Proposal>, Future<?>> commit;
  private final BooleanSupplier leads;
  private final Supplier<Future<?>> confirmLeadership;
  private final Sender sender;
  private final RandomGenerator random;
  private final InstantSource clock;
  // The ids of the webhooks with an attempt that is under way or not yet recorded.
  private final Set<String> busy = new HashSet<>();
  // Kept until they are committed, so that a ledger that refuses writes causes no repeats.
  private final List<Result> unrecorded = new ArrayList<>();
  private AlertReconciler alerts;
  private boolean deciding;
  private boolean failing;

  /**
   * Creates a notifier, which acts only when {@link #tick} is called.
   *
   * @param confirmLeadership succeeds once a quorum has answered, and the view is current
   */
  public Notifier(
      ClusterView view,
      Function<Consumer<Proposal>, Future<?>> commit,
      BooleanSupplier leads,
      Supplier<Future<?>> confirmLeadership,
      Sender sender,
      RandomGenerator random,
      InstantSource clock) {
    this.view = view;
    this.commit = commit;
    this.leads = leads;
    this.confirmLeadership = confirmLeadership;
    this.sender = sender;
    this.random = random;
    this.clock = clock;
    alerts = new AlertReconciler(random);
  }

  /** Call it every {@link #INTERVAL}, on the view's event loop. */
  public void tick() {
    if (!leads.getAsBoolean()) {
      alerts = new AlertReconciler(random);
      return;
    }
    if (deciding || (view.all(RecordKind.WEBHOOK).isEmpty() && unrecorded.isEmpty())) return;
    deciding = true;
    List<Result> results = List.copyOf(unrecorded);
    commit
        .apply(
            proposal -> {
              results.forEach(one -> WebhookQueue.record(proposal, one.tried(), one.attempt()));
              alerts.decide(proposal);
            })
        .onComplete(
            committed -> {
              deciding = false;
              if (committed.succeeded()) {
                unrecorded.removeAll(results);
                results.forEach(one -> busy.remove(one.tried().getId()));
              } else if (!failing) {
                LOG.warn("Cannot record alerts and deliveries", committed.cause());
              }
              failing = committed.failed();
              view.all(RecordKind.WEBHOOK).forEach(this::deliverIfDue);
            });
  }

  private void deliverIfDue(WebhookRecord webhook) {
    if (!WebhookQueue.isDue(webhook, clock.instant()) || !busy.add(webhook.getId())) return;
    // A leader that has been replaced must not send what its successor has delivered.
    confirmLeadership
        .get()
        .onComplete(
            confirmed -> {
              boolean unchanged =
                  view.find(RecordKind.WEBHOOK, webhook.getName()).equals(Optional.of(webhook));
              if (confirmed.succeeded() && leads.getAsBoolean() && unchanged) deliver(webhook);
              else busy.remove(webhook.getId());
            });
  }

  private void deliver(WebhookRecord webhook) {
    sender
        .send(webhook, webhook.getSending())
        .onSuccess(
            attempt -> {
              unrecorded.add(new Result(webhook, attempt));
              tick();
            });
  }
}
