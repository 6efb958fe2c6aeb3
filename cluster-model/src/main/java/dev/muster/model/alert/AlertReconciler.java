package dev.muster.model.alert;

import static dev.muster.api.v1.AlertKind.ALERT_KIND_DEPLOY_FAILED;
import static dev.muster.api.v1.EventKind.EVENT_KIND_WEBHOOK;

import com.google.common.collect.Comparators;
import com.google.common.math.LongMath;
import dev.muster.api.v1.Alert;
import dev.muster.model.alert.AlertConditions.Finding;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AlertRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.random.RandomGenerator;

/**
 * Starts and ends alerts as {@link AlertConditions} finds problems and stops finding them, and puts
 * each start and end into the webhooks' queues in the same commit.
 *
 * <p>What has been told is in the ledger. Only how long a problem has been seen, or not seen, is
 * kept here, so a new leader must see that for itself before it announces anything.
 */
public final class AlertReconciler {
  private static final Duration SETTLE_TIME = Duration.ofMinutes(1);
  private static final Duration MAX_SETTLE_TIME = Duration.ofHours(1);
  private static final int SETTLE_FACTOR = 4;
  private static final int MAX_RETURNS = 10;
  // A problem that comes back within this time of its end is flapping.
  private static final Duration RETURN_WINDOW = Duration.ofHours(2);
  // After a longer pause between two decisions, nothing has been seen without a break.
  private static final Duration MAX_GAP = Duration.ofSeconds(10);
  // A scan reads every task, so its share of the event loop is the same in a cluster of any size.
  private static final Duration SCAN_INTERVAL_PER_TASK = Duration.ofSeconds(1).dividedBy(5_000);
  // Keeps a commit within the ledger's limit. The rest start with the next scan.
  private static final int MAX_STARTS = 500;

  private final RandomGenerator random;
  private final Map<String, Instant> foundSince = new HashMap<>();
  private final Map<String, Instant> goneSince = new HashMap<>();
  private Instant lastDecision = Instant.EPOCH;
  private Instant lastScan = Instant.EPOCH;
  private Duration scanInterval = Duration.ZERO;

  public AlertReconciler(RandomGenerator random) {
    this.random = random;
  }

  /** The leader calls this about once a second. */
  public void decide(Proposal proposal) {
    Instant now = proposal.now();
    List<WebhookQueue> queues =
        proposal.all(RecordKind.WEBHOOK).stream()
            .map(webhook -> new WebhookQueue(proposal, webhook))
            .toList();
    if (queues.isEmpty()) return;
    if (Duration.between(lastDecision, now).abs().compareTo(MAX_GAP) > 0) {
      foundSince.clear();
      goneSince.clear();
    }
    lastDecision = now;
    if (Duration.between(lastScan, now).abs().compareTo(scanInterval) >= 0) scan(proposal, queues);
    queues.forEach(queue -> queue.save(random));
  }

  private void scan(Proposal proposal, List<WebhookQueue> queues) {
    ClusterView view = proposal.view();
    Instant now = proposal.now();
    lastScan = now;
    scanInterval = SCAN_INTERVAL_PER_TASK.multipliedBy(view.all(RecordKind.TASK).size());
    Map<String, Finding> findings = AlertConditions.of(view, now);
    goneSince.keySet().removeIf(key -> findings.containsKey(key) || !isOpen(proposal, key));
    for (AlertRecord record : proposal.all(RecordKind.ALERT)) {
      if (!findings.containsKey(record.getKey())) onGone(proposal, record, queues);
    }
    findings.values().removeIf(finding -> finding.alert().isEmpty());
    foundSince.keySet().retainAll(findings.keySet());
    int starts = 0;
    for (Map.Entry<String, Finding> found : findings.entrySet()) {
      if (!isDue(proposal, found.getKey(), found.getValue()) || ++starts > MAX_STARTS) continue;
      start(proposal, found.getKey(), found.getValue(), queues);
    }
    for (AlertRecord record : proposal.all(RecordKind.ALERT)) {
      if (!record.getAlert().getEnded()) enqueueStart(proposal, record, queues);
    }
  }

  private boolean isDue(Proposal proposal, String key, Finding finding) {
    Instant since = foundSince.computeIfAbsent(key, first -> proposal.now());
    boolean started =
        isOpen(proposal, key)
            && proposal.get(RecordKind.ALERT, key).getOccurrence().equals(finding.occurrence());
    return !started && proposal.hasReached(since.plus(finding.hold()));
  }

  private void start(Proposal proposal, String key, Finding finding, List<WebhookQueue> queues) {
    if (isOpen(proposal, key))
      end(proposal, proposal.get(RecordKind.ALERT, key), AlertMessages.FAILED_AGAIN, queues);
    int returns =
        proposal
            .find(RecordKind.ALERT, key)
            .filter(earlier -> endedRecently(earlier, proposal.now()))
            .map(earlier -> Math.min(earlier.getReturns() + 1, MAX_RETURNS))
            .orElse(0);
    Alert.Builder alert = finding.alert().orElseThrow().get();
    proposal.record(EventBuilders.of(EVENT_KIND_WEBHOOK, "alert-started", alert.getSummary()));
    AlertRecord.Builder record =
        AlertRecord.newBuilder()
            .setKey(key)
            .setAlert(alert.setId(ObjectNames.newId(random)).setStartTime(proposal.timestamp()))
            .setOccurrence(finding.occurrence())
            .setReturns(returns);
    finding.deploy().ifPresent(record::setDeploy);
    proposal.put(RecordKind.ALERT, record.build());
  }

  private void onGone(Proposal proposal, AlertRecord record, List<WebhookQueue> queues) {
    if (record.getAlert().getEnded()) {
      if (!endedRecently(record, proposal.now())
          && !FailedDeploys.mustRetain(proposal.view(), record))
        proposal.delete(RecordKind.ALERT, record.getKey());
      return;
    }
    Instant since = goneSince.computeIfAbsent(record.getKey(), first -> proposal.now());
    if (proposal.hasReached(since.plus(settleTime(record))))
      end(proposal, record, AlertMessages.ending(proposal.view(), record), queues);
  }

  /** How long a problem must be gone. It grows with each return, until flapping is one alert. */
  private static Duration settleTime(AlertRecord record) {
    if (record.getAlert().getKind() == ALERT_KIND_DEPLOY_FAILED) return Duration.ZERO;
    long factor = LongMath.pow(SETTLE_FACTOR, record.getReturns());
    return Comparators.min(SETTLE_TIME.multipliedBy(factor), MAX_SETTLE_TIME);
  }

  private static void end(
      Proposal proposal, AlertRecord record, String why, List<WebhookQueue> queues) {
    Alert ended =
        record.getAlert().toBuilder()
            .setEnded(true)
            .setEndTime(proposal.timestamp())
            .setWhy(why)
            .clearAdvice()
            .clearOutput()
            .build();
    proposal.record(
        EventBuilders.of(EVENT_KIND_WEBHOOK, "alert-ended", ended.getSummary() + ": " + why));
    for (WebhookQueue queue : queues) {
      if (record.getToldWebhooksList().contains(queue.id())) queue.addEnd(ended);
      else if (!record.getRefusingWebhooksList().contains(queue.id())) queue.countUndelivered();
    }
    proposal.put(RecordKind.ALERT, record.toBuilder().setAlert(ended).clearToldWebhooks().build());
  }

  /** Offers the start to each webhook that lacks it: all at first, later a new or a full one. */
  private static void enqueueStart(
      Proposal proposal, AlertRecord record, List<WebhookQueue> queues) {
    AlertRecord.Builder told = record.toBuilder().clearToldWebhooks();
    for (WebhookQueue queue : queues) {
      if (record.getRefusingWebhooksList().contains(queue.id())) continue;
      if (record.getToldWebhooksList().contains(queue.id()) || queue.offerStart(record.getAlert()))
        told.addToldWebhooks(queue.id());
    }
    proposal.put(RecordKind.ALERT, told.build());
  }

  private static boolean isOpen(Proposal proposal, String key) {
    return proposal
        .find(RecordKind.ALERT, key)
        .filter(one -> !one.getAlert().getEnded())
        .isPresent();
  }

  private static boolean endedRecently(AlertRecord record, Instant now) {
    return now.isBefore(ProtoTimes.instant(record.getAlert().getEndTime()).plus(RETURN_WINDOW));
  }
}
