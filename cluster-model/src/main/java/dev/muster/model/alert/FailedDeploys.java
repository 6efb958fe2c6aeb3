package dev.muster.model.alert;

import static dev.muster.api.v1.AlertKind.ALERT_KIND_DEPLOY_FAILED;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_DONE;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_FAILED;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_UNSPECIFIED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static java.util.Collections.disjoint;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Alert;
import dev.muster.api.v1.Rollout;
import dev.muster.model.alert.AlertConditions.Finding;
import dev.muster.model.change.DeployHistory;
import dev.muster.model.status.CrashLoopStatus;
import dev.muster.model.status.ServiceCondition;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AlertRecord;
import dev.muster.store.v1.DeployRecord;
import dev.muster.store.v1.DeployedService;
import dev.muster.store.v1.FailedDeploy;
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
import java.util.stream.Stream;

/**
 * Finds each failed deploy, for as long as a service that failed in it has neither been deployed
 * again nor come to run as it was asked to. A service that fails again is the later deploy's.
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
    view.all(RecordKind.ALERT).forEach(this::checkOpenAlert);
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
    if (record.getOccurrence().isEmpty()) return false;
    return view.service(alert.getService()).isPresent()
        || failures(DeployHistory.of(view, alert.getStack()).record()).stream()
            .anyMatch(deploy -> occurrence(deploy).equals(record.getOccurrence()));
  }

  /** Whether the record is of a stack's deploy, and a later one has taken over a service of it. */
  static boolean hasFailedAgain(ClusterView view, AlertRecord record) {
    FailedDeploy first = record.getDeploy();
    return record.hasDeploy()
        && failures(DeployHistory.of(view, record.getAlert().getStack()).record()).stream()
            .filter(later -> later.getNumber() > first.getNumber())
            .map(later -> reasonsByService(later).keySet())
            .anyMatch(
                again ->
                    first.getServicesCount() == 0 || !disjoint(again, first.getServicesList()));
  }

  /**
   * Marks the failures that are over already, so that a cluster's first webhook is not told of
   * them.
   */
  static void passOverEnded(Proposal proposal) {
    var deploys = new FailedDeploys(proposal.view(), proposal.now());
    for (StackRecord stack : proposal.view().all(RecordKind.STACK)) {
      for (DeployRecord deploy : worthTelling(stack)) {
        if (!deploys.isOver(stack, summarize(deploy))) continue;
        proposal.put(
            RecordKind.ALERT,
            AlertRecord.newBuilder()
                .setKey(key(stack, deploy))
                .setOccurrence(occurrence(deploy))
                .setAlert(Alert.newBuilder().setStack(stack.getName()).setEnded(true))
                .build());
      }
    }
  }

  private void checkStack(StackRecord stack) {
    for (DeployRecord deploy : stack.getDeploysList()) {
      if (deploy.getOutcome() == DEPLOY_OUTCOME_UNSPECIFIED)
        deploy.getGoalsList().forEach(goal -> deployingServices.add(goal.getService()));
    }
    worthTelling(stack).forEach(deploy -> checkDeploy(stack, deploy));
  }

  private void checkDeploy(StackRecord stack, DeployRecord deploy) {
    String key = key(stack, deploy);
    FailedDeploy failed = summarize(deploy);
    // A failure is told even if it was mended before the leader looked.
    Optional<Alert> told = told(key, occurrence(deploy));
    if (told.isPresent() && (told.get().getEnded() || isOver(stack, failed))) return;
    Map<String, String> reasons = reasonsByService(deploy);
    for (DeployedService deployed : deploy.getServicesList()) {
      if (reasons.containsKey(deployed.getName())
          && view.hasService(deployed.getName(), one -> one.revision() == deployed.getRevision()))
        failedServices.add(deployed.getName());
    }
    add(
        key,
        occurrence(deploy),
        Optional.of(failed),
        () -> AlertMessages.deployFailed(view, stack.getName(), deploy, reasons));
  }

  /** An alert does not end just because its deploy has left the history. */
  private void checkOpenAlert(AlertRecord record) {
    if (!record.hasDeploy()
        || record.getAlert().getEnded()
        || findings.containsKey(record.getKey())) return;
    view.find(RecordKind.STACK, record.getAlert().getStack())
        .filter(stack -> !isOver(stack, record.getDeploy()))
        .ifPresent(stack -> findings.put(record.getKey(), Finding.UNKNOWN));
  }

  private boolean isOver(StackRecord stack, FailedDeploy failed) {
    if (failed.getServicesCount() == 0) return endedSince(stack, failed).findAny().isPresent();
    return outstanding(stack, failed).stream()
        .flatMap(name -> view.liveService(name).stream())
        .allMatch(this::hasRecovered);
  }

  /**
   * The failed services that no later deploy has mended or failed again. A later one may be of
   * other services, as that of `docker service update` is.
   */
  private static Set<String> outstanding(StackRecord stack, FailedDeploy failed) {
    Set<String> services = new HashSet<>(failed.getServicesList());
    for (DeployRecord later : endedSince(stack, failed).toList()) {
      if (services.isEmpty()) break;
      if (later.getOutcome() == DEPLOY_OUTCOME_FAILED)
        services.removeAll(reasonsByService(later).keySet());
      else
        later.getServicesList().stream()
            .filter(DeployedService::getRequested)
            .forEach(deployed -> services.remove(deployed.getName()));
    }
    return services;
  }

  private static Stream<DeployRecord> endedSince(StackRecord stack, FailedDeploy failed) {
    return stack.getDeploysList().stream()
        .filter(deploy -> deploy.getNumber() > failed.getNumber())
        .filter(
            deploy ->
                deploy.getOutcome() == DEPLOY_OUTCOME_DONE
                    || deploy.getOutcome() == DEPLOY_OUTCOME_FAILED);
  }

  /** The latest failure, and the earlier ones that still answer for a service. */
  private static List<DeployRecord> worthTelling(StackRecord stack) {
    List<DeployRecord> failures = failures(stack);
    return failures.stream()
        .filter(
            deploy ->
                deploy.getNumber() == failures.get(failures.size() - 1).getNumber()
                    || !outstanding(stack, summarize(deploy)).isEmpty())
        .toList();
  }

  private static List<DeployRecord> failures(StackRecord stack) {
    return stack.getDeploysList().stream()
        .filter(deploy -> deploy.getOutcome() == DEPLOY_OUTCOME_FAILED)
        .toList();
  }

  private static FailedDeploy summarize(DeployRecord deploy) {
    return FailedDeploy.newBuilder()
        .setNumber(deploy.getNumber())
        .addAllServices(reasonsByService(deploy).keySet())
        .build();
  }

  private static String key(StackRecord stack, DeployRecord deploy) {
    return AlertConditions.key(
        ALERT_KIND_DEPLOY_FAILED, "stack/" + stack.getName() + "/" + deploy.getNumber());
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
      if (isAccepted(service) && rollout.getState() == ROLLOUT_STATE_COMPLETED) return;
      if (rollout.getState() == ROLLOUT_STATE_PAUSED) failedServices.add(service.name());
      add(
          key,
          occurrence,
          Optional.empty(),
          () -> AlertMessages.updateFailed(view, service, rollout));
    } else if (rollout.getState() != ROLLOUT_STATE_COMPLETED) {
      deployingServices.add(service.name());
      findings.put(key, Finding.UNKNOWN);
    }
  }

  private void add(
      String key, String occurrence, Optional<FailedDeploy> deploy, Supplier<Alert.Builder> alert) {
    findings.put(key, new Finding(Optional.of(alert), Duration.ZERO, occurrence, deploy));
  }

  private Optional<Alert> told(String key, String occurrence) {
    return view.find(RecordKind.ALERT, key)
        .filter(record -> record.getOccurrence().equals(occurrence))
        .map(AlertRecord::getAlert);
  }

  private static boolean isAccepted(ServiceView service) {
    return service.record().getAcceptedRevision() == service.revision();
  }

  /** A service that rolled itself back runs, but not what was asked for until a user says so. */
  private boolean hasRecovered(ServiceView service) {
    var status = ServiceStatus.of(view, service);
    return service.stopped()
        || ((service.current().getRollback().getFailure().isEmpty() || isAccepted(service))
            && status.condition(now).state() == ServiceCondition.State.DONE
            && status.crashLoopStatus(task -> true, now).level() == CrashLoopStatus.Level.STABLE);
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
