package dev.muster.model.alert;

import static dev.muster.api.v1.AlertKind.ALERT_KIND_DEPLOY_FAILED;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_DONE;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_FAILED;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_UNSPECIFIED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Alert;
import dev.muster.api.v1.Rollout;
import dev.muster.model.alert.AlertConditions.Finding;
import dev.muster.model.status.ServiceCondition;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.status.Stability;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AlertRecord;
import dev.muster.store.v1.DeployRecord;
import dev.muster.store.v1.DeployedService;
import dev.muster.store.v1.StackRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * Finds each stack's latest failed deploy, for as long as a service that failed in it has neither
 * been deployed again nor come to run as it was asked to.
 */
final class FailedDeploys {
  private final ClusterView view;
  private final Instant now;
  private final Map<String, Finding> findings = new TreeMap<>();
  private final Set<String> failedServices = new HashSet<>();
  private final Set<String> deployingServices = new HashSet<>();

  FailedDeploys(ClusterView view, Instant now) {
    this.view = view;
    this.now = now;
    view.all(RecordKind.STACK).forEach(this::checkStack);
    view.liveServices().filter(service -> service.stack().isEmpty()).forEach(this::checkUpdate);
  }

  Map<String, Finding> findings() {
    return findings;
  }

  /** Whether a failed deploy's alert already says what is wrong with the service. */
  boolean coversService(ServiceView service) {
    return failedServices.contains(service.name());
  }

  boolean isDeploying(ServiceView service) {
    return deployingServices.contains(service.name());
  }

  /**
   * Whether the record of an ended alert is still needed to keep its deploy from being told again.
   */
  static boolean mustRetain(ClusterView view, AlertRecord record) {
    Alert alert = record.getAlert();
    return !record.getOccurrence().isEmpty()
        && (view.find(RecordKind.STACK, alert.getStack()).isPresent()
            || view.service(alert.getService()).isPresent());
  }

  /**
   * Marks the failures that are over already, so that a cluster's first webhook is not told of
   * them.
   */
  static void passOverEnded(Proposal proposal) {
    var deploys = new FailedDeploys(proposal.view(), proposal.now());
    for (StackRecord stack : proposal.view().all(RecordKind.STACK)) {
      lastFailed(stack)
          .filter(deploy -> deploys.isOver(stack, deploy))
          .ifPresent(
              deploy ->
                  proposal.put(
                      RecordKind.ALERT,
                      AlertRecord.newBuilder()
                          .setKey(key(stack))
                          .setOccurrence(occurrence(deploy))
                          .setAlert(Alert.newBuilder().setStack(stack.getName()).setEnded(true))
                          .build()));
    }
  }

  private void checkStack(StackRecord stack) {
    for (DeployRecord deploy : stack.getDeploysList()) {
      if (deploy.getOutcome() == DEPLOY_OUTCOME_UNSPECIFIED)
        deploy.getGoalsList().forEach(goal -> deployingServices.add(goal.getService()));
    }
    DeployRecord deploy = lastFailed(stack).orElse(null);
    if (deploy == null) return;
    // A failure is told even if it was mended before the leader looked.
    Optional<Alert> told = told(key(stack), occurrence(deploy));
    if (told.isPresent() && (told.get().getEnded() || isOver(stack, deploy))) return;
    Map<String, String> reasons = reasonsByService(deploy);
    for (DeployedService deployed : deploy.getServicesList()) {
      if (reasons.containsKey(deployed.getName())
          && view.hasService(deployed.getName(), one -> one.revision() == deployed.getRevision()))
        failedServices.add(deployed.getName());
    }
    add(
        key(stack),
        occurrence(deploy),
        () -> AlertMessages.deployFailed(view, stack.getName(), deploy, reasons));
  }

  /** A later deploy may be of other services, as that of `docker service update` is. */
  private boolean isOver(StackRecord stack, DeployRecord failed) {
    List<DeployRecord> doneSince =
        stack.getDeploysList().stream()
            .filter(deploy -> deploy.getNumber() > failed.getNumber())
            .filter(deploy -> deploy.getOutcome() == DEPLOY_OUTCOME_DONE)
            .toList();
    Set<String> services = new HashSet<>(reasonsByService(failed).keySet());
    if (services.isEmpty()) return !doneSince.isEmpty();
    doneSince.stream()
        .flatMap(deploy -> deploy.getServicesList().stream())
        .filter(DeployedService::getRequested)
        .forEach(deployed -> services.remove(deployed.getName()));
    return services.stream()
        .flatMap(name -> view.liveService(name).stream())
        .allMatch(this::hasRecovered);
  }

  private static Optional<DeployRecord> lastFailed(StackRecord stack) {
    return stack.getDeploysList().stream()
        .filter(deploy -> deploy.getOutcome() == DEPLOY_OUTCOME_FAILED)
        .reduce((older, newer) -> newer);
  }

  private static String key(StackRecord stack) {
    return AlertConditions.key(ALERT_KIND_DEPLOY_FAILED, "stack/" + stack.getName());
  }

  /** A stack that is removed and deployed again counts from 1 again. */
  private static String occurrence(DeployRecord deploy) {
    return deploy.getNumber() + "@" + ProtoTimes.instant(deploy.getTime());
  }

  /** A service that a Docker client made on its own has no history, only its latest rollout. */
  private void checkUpdate(ServiceView service) {
    String key = AlertConditions.key(ALERT_KIND_DEPLOY_FAILED, "service/" + service.name());
    var status = ServiceStatus.of(view, service);
    Rollout rollout = status.rollout();
    if (!rollout.getFailure().isEmpty()) {
      String occurrence =
          service.id() + "@" + service.revision() + "/" + service.record().getRestarts();
      if (told(key, occurrence).filter(Alert::getEnded).isPresent()) return;
      if (rollout.getState() == ROLLOUT_STATE_PAUSED) failedServices.add(service.name());
      add(key, occurrence, () -> AlertMessages.updateFailed(view, service, rollout));
    } else if (rollout.getState() != ROLLOUT_STATE_COMPLETED) {
      deployingServices.add(service.name());
      findings.put(key, Finding.UNKNOWN);
    }
  }

  private void add(String key, String occurrence, Supplier<Alert.Builder> alert) {
    findings.put(key, new Finding(Optional.of(alert), Duration.ZERO, occurrence));
  }

  private Optional<Alert> told(String key, String occurrence) {
    return view.find(RecordKind.ALERT, key)
        .filter(record -> record.getOccurrence().equals(occurrence))
        .map(AlertRecord::getAlert);
  }

  /** A service that rolled itself back runs, but not what was asked for. */
  private boolean hasRecovered(ServiceView service) {
    var status = ServiceStatus.of(view, service);
    return service.stopped()
        || (service.current().getRollback().getFailure().isEmpty()
            && status.condition(now).state() == ServiceCondition.State.DONE
            && status.stability(task -> true, now).level() == Stability.Level.STABLE);
  }

  /** Splits the deploy's message, in which each service that is not done begins a line. */
  private static Map<String, String> reasonsByService(DeployRecord deploy) {
    Set<String> names =
        deploy.getServicesList().stream().map(DeployedService::getName).collect(toSet());
    Map<String, String> reasons = new LinkedHashMap<>();
    String service = "";
    for (String line : deploy.getMessage().lines().toList()) {
      String head = line.substring(0, Math.max(0, line.indexOf(": ")));
      if (names.contains(head) && !reasons.containsKey(head)) service = head;
      if (!service.isEmpty()) reasons.merge(service, line, (text, more) -> text + "\n" + more);
    }
    return reasons;
  }
}
