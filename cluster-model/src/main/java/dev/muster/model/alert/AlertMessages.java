package dev.muster.model.alert;

import static dev.muster.api.v1.AlertKind.ALERT_KIND_CRASH_LOOP;
import static dev.muster.api.v1.AlertKind.ALERT_KIND_DEPLOY_FAILED;
import static dev.muster.api.v1.AlertKind.ALERT_KIND_DISK_FILLING;
import static dev.muster.api.v1.AlertKind.ALERT_KIND_NODE_LOST;
import static dev.muster.api.v1.AlertKind.ALERT_KIND_RUN_FAILED;
import static dev.muster.api.v1.AlertKind.ALERT_KIND_RUN_MISSED;
import static dev.muster.api.v1.Cause.CAUSE_CANCELLED;
import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
import static dev.muster.api.v1.Cause.CAUSE_NODE_DOWN;
import static dev.muster.api.v1.Cause.CAUSE_ROLLOUT_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_RUN_MISSED;
import static dev.muster.api.v1.Cause.CAUSE_RUN_SKIPPED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toCollection;

import dev.muster.api.v1.Alert;
import dev.muster.api.v1.AlertKind;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Rollout;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.status.CrashLoopStatus;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.PasswordMask;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.AlertRecord;
import dev.muster.store.v1.DeployRecord;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Words each alert, with the messages and the advice of {@code muster why}. An alert leaves the
 * cluster, so passwords in an engine's message are masked, and what a container printed is kept
 * apart in the field that a webhook must ask for.
 */
final class AlertMessages {
  static final String FAILED_AGAIN = "a later deploy has failed too";

  private static final int MAX_TEXT_BYTES = 1_000;
  private static final int MAX_NAMES = 10;
  private static final String CUT = "...";

  private AlertMessages() {}

  static Alert.Builder deployFailed(
      ClusterView view, String stack, DeployRecord deploy, Map<String, String> reasons) {
    List<ServiceProblem> problems =
        reasons.keySet().stream()
            .flatMap(name -> view.liveService(name).stream())
            .flatMap(service -> ServiceStatus.of(view, service).problems().stream())
            .toList();
    String summary = "Deploy %d of %s failed".formatted(deploy.getNumber(), stack);
    // A health check's output may have lines that look like the next service's, so all that follows
    // it counts as output. What became of each rollout is then said again.
    List<String> why = new ArrayList<>(List.of(deploy.getMessage()));
    if (deploy.getMessage().contains(TaskStates.HEALTH_CHECK_FAILED + ": "))
      problems.stream()
          .filter(found -> found.getProblem().getCause() == CAUSE_ROLLOUT_FAILED)
          .forEach(found -> why.add(found.getService() + ": " + found.getSummary()));
    return alert(ALERT_KIND_DEPLOY_FAILED, summary, why, problems)
        .setStack(stack)
        .setAdvice(deployAdvice(problems, stack));
  }

  static Alert.Builder updateFailed(ClusterView view, ServiceView service, Rollout rollout) {
    List<ServiceProblem> problems = ServiceStatus.of(view, service).problems();
    String summary = "The update of " + service.name() + " failed";
    return alert(ALERT_KIND_DEPLOY_FAILED, summary, List.of(rollout.getFailure()), problems)
        .setService(service.name())
        .setAdvice(deployAdvice(problems, service.name()));
  }

  static Alert.Builder crashLoop(ClusterView view, ServiceView service, CrashLoopStatus crashes) {
    ServiceProblem crash =
        ServiceStatus.of(view, service).problems().stream()
            .filter(found -> found.getProblem().getCause() == crashes.cause())
            .findFirst()
            .orElse(ServiceProblem.getDefaultInstance());
    boolean givenUp = crashes.level() == CrashLoopStatus.Level.GIVEN_UP;
    String summary = service.name() + (givenUp ? " has failed for good" : " keeps crashing");
    String why =
        "failure %d, on %s: %s"
            .formatted(
                crash.getProblem().getCount(),
                names(crash.getNodesList()),
                CauseMessages.describe(crash.getProblem()));
    return about(
        service, crash, alert(ALERT_KIND_CRASH_LOOP, summary, List.of(why), List.of(crash)));
  }

  static Alert.Builder runFailed(ServiceView service, ServiceProblem failure) {
    String summary = "A run of " + service.name() + " failed";
    String why = failure.getProblem().getMessage();
    return about(
        service, failure, alert(ALERT_KIND_RUN_FAILED, summary, List.of(why), List.of(failure)));
  }

  static Alert.Builder runMissed(ServiceView service, ServiceProblem miss) {
    Cause cause = miss.getProblem().getCause();
    String otherwise = cause == CAUSE_RUN_SKIPPED ? " was skipped" : " cannot start";
    String summary =
        "A run of " + service.name() + (cause == CAUSE_RUN_MISSED ? " was missed" : otherwise);
    List<String> why = List.of(miss.getProblem().getMessage());
    return about(service, miss, alert(ALERT_KIND_RUN_MISSED, summary, why, List.of()));
  }

  static Alert.Builder nodeLost(ClusterView view, NodeView node, Instant now) {
    List<String> services =
        view.tasksOn(node.id()).stream()
            .filter(TaskView::occupiesNode)
            .map(TaskView::service)
            .distinct()
            .sorted()
            .toList();
    String why = node.notReadyReason() + (services.isEmpty() ? "" : "; it ran " + names(services));
    String summary =
        node.down()
            ? "Node " + node.name() + " is lost"
            : "The engine of " + node.name() + " is down";
    if (NodeMaintenance.isOverdue(node, now))
      why +=
          "; its maintenance has lasted over " + ProtoTimes.describe(NodeMaintenance.OVERDUE_AFTER);
    return alert(ALERT_KIND_NODE_LOST, summary, List.of(why), List.of())
        .setNode(node.name())
        .setAdvice(advice(node.down() ? CAUSE_NODE_DOWN : Cause.CAUSE_ENGINE_UNAVAILABLE));
  }

  static Alert.Builder diskFilling(NodeView node, int fromPercent) {
    int engine = node.status().getEngineDiskPercent();
    int home = node.status().getHomeDiskPercent();
    List<String> why = new ArrayList<>();
    if (engine >= fromPercent) why.add("the disk of the engine's data is " + engine + "% full");
    if (home >= fromPercent) why.add("the disk of Muster's home is " + home + "% full");
    return alert(
            ALERT_KIND_DISK_FILLING, "A disk of " + node.name() + " is filling", why, List.of())
        .setNode(node.name())
        .setAdvice(
            engine >= fromPercent
                ? advice(CAUSE_DISK_FULL)
                : "Free space on that disk of the node.");
  }

  /** Why the alert is over, now that its problem is no longer found. */
  static String ending(ClusterView view, AlertRecord record) {
    Alert alert = record.getAlert();
    Optional<ServiceView> service = view.liveService(alert.getService());
    if (!alert.getService().isEmpty() && service.isEmpty()) return "the service was removed";
    if (service.filter(ServiceView::stopped).isPresent()) return "the service was stopped";
    if (!alert.getStack().isEmpty()
        && view.liveServices().noneMatch(one -> one.stack().equals(alert.getStack())))
      return "the stack was removed";
    if (!alert.getNode().isEmpty()
        && view.nodes().stream().noneMatch(node -> node.name().equals(alert.getNode())))
      return "the node was removed";
    boolean scheduled = service.flatMap(one -> ServiceSchedule.of(view, one)).isPresent();
    String unscheduled = "the service no longer has a schedule";
    return switch (alert.getKind()) {
      case ALERT_KIND_DEPLOY_FAILED ->
          FailedDeploys.hasFailedAgain(view, record)
              ? FAILED_AGAIN
              : "what failed now runs as asked, or was stopped or removed";
      case ALERT_KIND_CRASH_LOOP -> "no replica crashes any more";
      case ALERT_KIND_NODE_LOST -> "its agent and its engine answer again";
      case ALERT_KIND_RUN_FAILED -> scheduled ? "a later run has succeeded" : unscheduled;
      case ALERT_KIND_RUN_MISSED -> scheduled ? "a later run has started" : unscheduled;
      case ALERT_KIND_DISK_FILLING -> "there is room again";
      case ALERT_KIND_UNSPECIFIED, UNRECOGNIZED -> "";
    };
  }

  private static Alert.Builder alert(
      AlertKind kind, String summary, Collection<String> reasons, List<ServiceProblem> problems) {
    List<String> why = new ArrayList<>();
    List<String> output =
        problems.stream()
            .filter(found -> found.getProblem().getLastLogsCount() > 0)
            .limit(1)
            .flatMap(found -> found.getProblem().getLastLogsList().stream())
            .collect(toCollection(ArrayList::new));
    for (String reason : reasons) {
      int start = reason.indexOf(TaskStates.HEALTH_CHECK_FAILED + ": ");
      int end = start < 0 ? reason.length() : start + TaskStates.HEALTH_CHECK_FAILED.length();
      why.add(PasswordMask.option("", reason.substring(0, end)));
      if (start >= 0) output.add(reason.substring(start));
    }
    return Alert.newBuilder()
        .setKind(kind)
        .setSummary(summary)
        .setWhy(head(String.join("\n", why)))
        .setOutput(tail(String.join("\n", output)));
  }

  private static Alert.Builder about(
      ServiceView service, ServiceProblem problem, Alert.Builder alert) {
    return alert.setStack(service.stack()).setService(service.name()).setAdvice(advice(problem));
  }

  /** Prefers the advice for a failed rollout, which knows whether it was rolled back. */
  private static String deployAdvice(List<ServiceProblem> problems, String target) {
    return Stream.concat(
                problems.stream()
                    .filter(one -> one.getProblem().getCause() == CAUSE_ROLLOUT_FAILED),
                problems.stream().filter(one -> one.getProblem().getCause() != CAUSE_CANCELLED))
            .findFirst()
            .map(found -> advice(found) + " ")
            .orElse("")
        + "`muster why %s` has the whole story.".formatted(target);
  }

  /** Most webhooks get no output, so the advice must not point to it. */
  private static String advice(ServiceProblem problem) {
    return problem.getAdvice().replace(CauseMessages.READ_OUTPUT_HERE, "");
  }

  private static String advice(Cause cause) {
    return CauseMessages.advice(Problem.newBuilder().setCause(cause).build(), "");
  }

  private static String names(List<String> names) {
    String shown = names.stream().limit(MAX_NAMES).collect(joining(", "));
    return names.size() > MAX_NAMES
        ? shown + " and " + (names.size() - MAX_NAMES) + " more"
        : shown;
  }

  private static String head(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    return bytes.length <= MAX_TEXT_BYTES
        ? text
        : new String(bytes, 0, MAX_TEXT_BYTES, UTF_8) + CUT;
  }

  private static String tail(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    int excess = bytes.length - MAX_TEXT_BYTES;
    return excess <= 0 ? text : CUT + new String(bytes, excess, MAX_TEXT_BYTES, UTF_8);
  }
}
