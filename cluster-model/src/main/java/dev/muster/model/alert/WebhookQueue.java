package dev.muster.model.alert;

import static dev.muster.api.v1.EventKind.EVENT_KIND_WEBHOOK;

import com.google.common.collect.Comparators;
import com.google.common.primitives.Ints;
import dev.muster.api.v1.Alert;
import dev.muster.api.v1.Notification;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AlertRecord;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.WebhookRecord;
import dev.muster.store.v1.WebhookRecordOrBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.random.RandomGenerator;

/**
 * Edits one webhook's queue within a proposal. Alerts wait in order, and leave in paced messages.
 * Only one message is out at a time, and it is tried until it is accepted or given up, so an end
 * never overtakes its start.
 */
public final class WebhookQueue {
  /**
   * How one attempt to deliver a message went.
   *
   * @param error empty if the receiver accepted the message. It must hold no part of the URL
   * @param retryAfter how long the receiver asked to be left alone
   */
  public record Attempt(Outcome outcome, String error, Duration retryAfter) {
    /** Decides how often the message is tried again. */
    public enum Outcome {
      ACCEPTED,
      /** The receiver could not be reached, or said that it cannot take the message now. */
      FAILED,
      /** The receiver objects to the message itself, so to repeat it is unlikely to help. */
      REFUSED,
      /** The message went out and no status came back, so the receiver may well have it. */
      UNCONFIRMED
    }

    public static final Attempt ACCEPTED = new Attempt(Outcome.ACCEPTED, "", Duration.ZERO);

    public static Attempt failed(String error) {
      return new Attempt(Outcome.FAILED, error, Duration.ZERO);
    }

    public static Attempt unconfirmed(String error) {
      return new Attempt(Outcome.UNCONFIRMED, error, Duration.ZERO);
    }

    public boolean accepted() {
      return outcome == Outcome.ACCEPTED;
    }
  }

  /** Limits the starts that are taken. The end of a start that was taken always fits. */
  private static final int CAPACITY = 256;

  // Below the limits that receivers commonly set on a request's body.
  private static final int MAX_MESSAGE_ALERTS = 100;
  private static final int MAX_MESSAGE_BYTES = 48 << 10;
  private static final Duration GATHER_TIME = Duration.ofSeconds(3);
  private static final Duration MESSAGE_INTERVAL = Duration.ofMinutes(1);
  private static final int BURST = 3;
  private static final int MAX_REFUSALS = 3;
  // A receiver that has never confirmed anything probably takes messages without a word.
  private static final int MAX_UNCONFIRMED = 3;
  // One that has is probably down behind a proxy, or hangs, so it gets time to be mended.
  private static final int MAX_UNCONFIRMED_IN_OUTAGE = 300;
  private static final Duration FIRST_BACKOFF = Duration.ofSeconds(2);
  private static final Duration MAX_BACKOFF = Duration.ofMinutes(5);
  private static final Duration MAX_RETRY_AFTER = Duration.ofHours(1);

  private final Proposal proposal;
  private final WebhookRecord.Builder webhook;
  private boolean full;

  WebhookQueue(Proposal proposal, WebhookRecord webhook) {
    this.proposal = proposal;
    this.webhook = webhook.toBuilder();
  }

  /** Whether the webhook has a message that should be tried now. */
  public static boolean isDue(WebhookRecord webhook, Instant now) {
    return webhook.hasSending()
        && hasCome(ProtoTimes.instant(webhook.getNextAttemptTime()), now, MAX_RETRY_AFTER);
  }

  /**
   * Records an attempt, unless it is recorded already or the message is gone.
   *
   * @param tried the webhook as it was when the attempt began
   */
  public static void record(Proposal proposal, WebhookRecord tried, Attempt attempt) {
    WebhookRecord current = proposal.find(RecordKind.WEBHOOK, tried.getName()).orElse(null);
    if (current == null || !current.getSending().getId().equals(tried.getSending().getId())) return;
    var queue = new WebhookQueue(proposal, current);
    if (attempt.accepted()) queue.onAccepted();
    else if (current.getFailures() == tried.getFailures()) queue.onFailed(attempt);
    proposal.put(RecordKind.WEBHOOK, queue.webhook.build());
  }

  /**
   * The receiver has accepted something, so any silence before was an outage. If it has never had a
   * message, the open alerts that were given up meanwhile are offered again.
   */
  static void markConfirming(Proposal proposal, WebhookRecord.Builder webhook) {
    boolean first = !webhook.getConfirms() && !webhook.hasLastDeliveryTime();
    webhook.setConfirms(true);
    if (!first) return;
    Set<String> queued = new HashSet<>();
    webhook.getSending().getAlertsList().forEach(alert -> queued.add(alert.getId()));
    webhook.getWaitingList().forEach(alert -> queued.add(alert.getId()));
    for (AlertRecord record : proposal.all(RecordKind.ALERT)) {
      List<String> told = new ArrayList<>(record.getToldWebhooksList());
      if (!queued.contains(record.getAlert().getId()) && told.remove(webhook.getId()))
        proposal.put(
            RecordKind.ALERT,
            record.toBuilder().clearToldWebhooks().addAllToldWebhooks(told).build());
    }
  }

  static int size(WebhookRecordOrBuilder webhook) {
    return webhook.getSending().getAlertsCount() + webhook.getWaitingCount();
  }

  static Notification.Builder newMessage(ClusterView view, RandomGenerator random, Instant now) {
    return Notification.newBuilder()
        .setId(ObjectNames.newId(random))
        .setCluster(view.find(RecordKind.CLUSTER, "").map(ClusterRecord::getId).orElse(""))
        .setTime(ProtoTimes.timestamp(now));
  }

  String id() {
    return webhook.getId();
  }

  /** Returns false if the queue is full of alerts that matter more than ended ones. */
  boolean offerStart(Alert alert) {
    while (!full && size(webhook) >= CAPACITY) full = !dropOldestEnded();
    if (full) return false;
    add(webhook.getWithOutput() ? alert : alert.toBuilder().clearOutput().build());
    return true;
  }

  void addEnd(Alert alert) {
    add(alert);
  }

  /** An alert has ended whose start the queue never took. */
  void countUndelivered() {
    // Otherwise the webhook is only new.
    if (webhook.hasSending() || webhook.getWaitingCount() > 0) countDrop();
  }

  /** Makes the next message if one is due, and writes the record if it has changed. */
  void save(RandomGenerator random) {
    Instant now = proposal.now();
    Instant pace = ProtoTimes.instant(webhook.getPaceTime());
    Duration lead = MESSAGE_INTERVAL.multipliedBy(BURST - 1);
    if (!webhook.hasSending()
        && webhook.getWaitingCount() > 0
        && hasCome(
            ProtoTimes.instant(webhook.getWaitingSince()).plus(GATHER_TIME), now, GATHER_TIME)
        && hasCome(pace.minus(lead), now, MESSAGE_INTERVAL)) {
      webhook.setSending(takeMessage(random));
      Instant from = Comparators.min(ProtoTimes.later(pace, now), now.plus(lead));
      webhook.setPaceTime(ProtoTimes.timestamp(from.plus(MESSAGE_INTERVAL)));
    }
    proposal.put(RecordKind.WEBHOOK, webhook.build());
  }

  private Notification takeMessage(RandomGenerator random) {
    Notification.Builder message = newMessage(proposal.view(), random, proposal.now());
    int limit =
        webhook.getNextMessageLimit() > 0 ? webhook.getNextMessageLimit() : MAX_MESSAGE_ALERTS;
    webhook.clearNextMessageLimit();
    int bytes = 0;
    while (webhook.getWaitingCount() > 0
        && message.getAlertsCount() < limit
        && bytes < MAX_MESSAGE_BYTES) {
      bytes += webhook.getWaiting(0).getSerializedSize();
      message.addAlerts(webhook.getWaiting(0));
      webhook.removeWaiting(0);
    }
    message.setDropped(Ints.saturatedCast(webhook.getDropped() - webhook.getDroppedReported()));
    webhook.setDroppedReported(webhook.getDropped());
    return message.build();
  }

  private void add(Alert alert) {
    if (webhook.getWaitingCount() == 0) webhook.setWaitingSince(proposal.timestamp());
    webhook.addWaiting(alert);
  }

  /** Drops a start together with its end, so that the receiver never gets one alone. */
  private boolean dropOldestEnded() {
    Map<String, Integer> starts = new HashMap<>();
    for (int i = 0; i < webhook.getWaitingCount(); i++) {
      Integer start = starts.putIfAbsent(webhook.getWaiting(i).getId(), i);
      if (start == null) continue;
      webhook.removeWaiting(i).removeWaiting(start);
      countDrop();
      return true;
    }
    return false;
  }

  private void countDrop() {
    if (webhook.getDropped() == webhook.getDroppedReported())
      recordEvent("overflowed", "its queue is full, so alerts that have ended are dropped");
    webhook.setDropped(webhook.getDropped() + 1);
  }

  private void onAccepted() {
    Notification sent = webhook.getSending();
    long ended = sent.getAlertsList().stream().filter(Alert::getEnded).count();
    recordEvent(
        "delivered",
        "message %s, with %d started and %d ended"
            .formatted(sent.getId(), sent.getAlertsCount() - ended, ended));
    markConfirming(proposal, webhook);
    clearMessage();
    webhook.clearFailures().clearError();
    webhook.setLastDeliveryTime(proposal.timestamp());
  }

  private void onFailed(Attempt attempt) {
    if (!attempt.error().equals(webhook.getError())) recordEvent("failing", attempt.error());
    Duration backoff =
        FIRST_BACKOFF.multipliedBy(1L << Math.min(webhook.getFailures(), Integer.SIZE));
    // Its few tries must outlast a short outage.
    if (attempt.outcome() == Attempt.Outcome.UNCONFIRMED && !webhook.getConfirms())
      backoff = webhook.getUnconfirmed() == 0 ? MESSAGE_INTERVAL : MAX_BACKOFF;
    Duration wait =
        Comparators.max(
            Comparators.min(backoff, MAX_BACKOFF),
            Comparators.min(attempt.retryAfter(), MAX_RETRY_AFTER));
    webhook
        .setFailures(webhook.getFailures() + 1)
        .setError(attempt.error())
        .setNextAttemptTime(ProtoTimes.timestamp(proposal.now().plus(wait)))
        .setRefusals(attempt.outcome() == Attempt.Outcome.REFUSED ? webhook.getRefusals() + 1 : 0);
    if (attempt.outcome() == Attempt.Outcome.UNCONFIRMED)
      webhook.setUnconfirmed(webhook.getUnconfirmed() + 1);
    int maxUnconfirmed = webhook.getConfirms() ? MAX_UNCONFIRMED_IN_OUTAGE : MAX_UNCONFIRMED;
    if (webhook.getRefusals() >= MAX_REFUSALS) splitRefused(withdrawMessage());
    else if (webhook.getUnconfirmed() >= maxUnconfirmed) dropUnconfirmed(withdrawMessage());
  }

  private void clearMessage() {
    webhook.clearSending().clearRefusals().clearUnconfirmed().clearNextAttemptTime();
  }

  private Notification withdrawMessage() {
    Notification message = webhook.getSending();
    clearMessage();
    // The webhook counts as failing until a message is accepted, but its back-off begins anew.
    webhook.setFailures(1).setDroppedReported(webhook.getDroppedReported() - message.getDropped());
    return message;
  }

  /** The ends of its alerts are still sent, since the receiver may have their starts. */
  private void dropUnconfirmed(Notification message) {
    recordEvent(
        "dropped",
        "message %s, which may have arrived: %s".formatted(message.getId(), webhook.getError()));
    webhook.setDropped(webhook.getDropped() + message.getAlertsCount());
  }

  /** Its alerts go out again in smaller messages, until the one that is refused stands alone. */
  private void splitRefused(Notification refused) {
    if (refused.getAlertsCount() <= 1) {
      refused.getAlertsList().forEach(this::dropRefused);
      return;
    }
    List<Alert> later = List.copyOf(webhook.getWaitingList());
    webhook.clearWaiting().addAllWaiting(refused.getAlertsList()).addAllWaiting(later);
    webhook.setNextMessageLimit(refused.getAlertsCount() / 2);
  }

  /** A start takes its end with it, whether that is queued or yet to come. */
  private void dropRefused(Alert alert) {
    recordEvent("dropped", alert.getSummary() + ": " + webhook.getError());
    List<Alert> others =
        webhook.getWaitingList().stream()
            .filter(one -> !one.getId().equals(alert.getId()))
            .toList();
    webhook.clearWaiting().addAllWaiting(others).setDropped(webhook.getDropped() + 1);
    for (AlertRecord record : proposal.all(RecordKind.ALERT)) {
      if (!record.getAlert().getId().equals(alert.getId()) || record.getAlert().getEnded())
        continue;
      List<String> told =
          record.getToldWebhooksList().stream().filter(other -> !other.equals(id())).toList();
      proposal.put(
          RecordKind.ALERT,
          record.toBuilder()
              .clearToldWebhooks()
              .addAllToldWebhooks(told)
              .addRefusingWebhooks(id())
              .build());
    }
  }

  private void recordEvent(String action, String message) {
    proposal.record(
        EventBuilders.of(EVENT_KIND_WEBHOOK, action, webhook.getName() + ": " + message));
  }

  /** A time that is further off than any wait was set by a clock that has since gone back. */
  private static boolean hasCome(Instant time, Instant now, Duration longestWait) {
    return !now.isBefore(time) || time.isAfter(now.plus(longestWait.multipliedBy(2)));
  }
}
