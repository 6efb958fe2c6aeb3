package dev.muster.console.view;

import dev.muster.api.v1.DeployOutcome;
import dev.muster.api.v1.Health;
import dev.muster.api.v1.LinkState;
import dev.muster.api.v1.ManagerState;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.RunState;
import dev.muster.api.v1.ServiceChange;
import dev.muster.api.v1.Task;

/** A state as the pages show it: a word, with a tone's shape and colour. */
public record StatusBadge(Tone tone, String word) implements Cell.Part {
  public static StatusBadge of(Health health) {
    Tone tone =
        switch (health) {
          case HEALTH_HEALTHY -> Tone.GOOD;
          case HEALTH_CHANGING -> Tone.BUSY;
          case HEALTH_DEGRADED -> Tone.WARN;
          case HEALTH_FAILING -> Tone.BAD;
          case HEALTH_IDLE, HEALTH_STOPPED, HEALTH_UNSPECIFIED, UNRECOGNIZED -> Tone.QUIET;
        };
    return new StatusBadge(tone, DisplayText.of(health));
  }

  public static StatusBadge of(Task task) {
    Tone tone =
        switch (task.getState()) {
          case TASK_STATE_RUNNING -> Tone.GOOD;
          case TASK_STATE_FAILED, TASK_STATE_LOST -> Tone.BAD;
          case TASK_STATE_STOPPED, TASK_STATE_COMPLETED, TASK_STATE_UNSPECIFIED, UNRECOGNIZED ->
              Tone.QUIET;
          case TASK_STATE_PENDING,
              TASK_STATE_ASSIGNED,
              TASK_STATE_PULLING,
              TASK_STATE_PREPARED,
              TASK_STATE_STARTING,
              TASK_STATE_WAITING,
              TASK_STATE_STOPPING ->
              task.hasProblem() ? Tone.WARN : Tone.BUSY;
        };
    return new StatusBadge(tone, DisplayText.of(task.getState()));
  }

  public static StatusBadge of(Node node) {
    if (node.hasMaintenance() && node.getFaultsCount() == 0)
      return new StatusBadge(
          Tone.QUIET, node.getDown() ? "offline for maintenance" : "in maintenance");
    if (!node.getReady()) return new StatusBadge(Tone.BAD, node.getDown() ? "down" : "not ready");
    if (node.getFaultsCount() > 0) return new StatusBadge(Tone.WARN, "impaired");
    return switch (node.getAvailability()) {
      case AVAILABILITY_DRAIN ->
          node.getTasks() > 0
              ? new StatusBadge(Tone.BUSY, "draining")
              : new StatusBadge(Tone.QUIET, "drained");
      case AVAILABILITY_PAUSE -> new StatusBadge(Tone.QUIET, "paused");
      case AVAILABILITY_ACTIVE, AVAILABILITY_UNSPECIFIED, UNRECOGNIZED ->
          new StatusBadge(Tone.GOOD, "ready");
    };
  }

  public static StatusBadge of(ManagerState state) {
    Tone tone =
        switch (state) {
          case MANAGER_STATE_LEADER, MANAGER_STATE_REACHABLE -> Tone.GOOD;
          case MANAGER_STATE_JOINING, MANAGER_STATE_LEAVING -> Tone.BUSY;
          case MANAGER_STATE_UNREACHABLE -> Tone.BAD;
          case MANAGER_STATE_UNSPECIFIED, UNRECOGNIZED -> Tone.QUIET;
        };
    return new StatusBadge(tone, DisplayText.of(state));
  }

  public static StatusBadge of(LinkState state) {
    return switch (state) {
      case LINK_STATE_ENCRYPTED -> new StatusBadge(Tone.GOOD, "encrypted");
      case LINK_STATE_PLAIN -> new StatusBadge(Tone.WARN, "not encrypted");
      case LINK_STATE_BLOCKED -> new StatusBadge(Tone.BAD, "blocked");
      case LINK_STATE_UNKNOWN, LINK_STATE_UNSPECIFIED, UNRECOGNIZED ->
          new StatusBadge(Tone.QUIET, "unknown");
    };
  }

  public static StatusBadge of(DeployOutcome outcome) {
    Tone tone =
        switch (outcome) {
          case DEPLOY_OUTCOME_DONE -> Tone.GOOD;
          case DEPLOY_OUTCOME_RUNNING, DEPLOY_OUTCOME_CANARY -> Tone.BUSY;
          case DEPLOY_OUTCOME_UNKNOWN -> Tone.WARN;
          case DEPLOY_OUTCOME_FAILED -> Tone.BAD;
          case DEPLOY_OUTCOME_SUPERSEDED, DEPLOY_OUTCOME_UNSPECIFIED, UNRECOGNIZED -> Tone.QUIET;
        };
    return new StatusBadge(tone, DisplayText.of(outcome));
  }

  public static StatusBadge of(RunState state) {
    Tone tone =
        switch (state) {
          case RUN_STATE_SUCCEEDED -> Tone.GOOD;
          case RUN_STATE_PENDING, RUN_STATE_RUNNING -> Tone.BUSY;
          case RUN_STATE_MISSED -> Tone.WARN;
          case RUN_STATE_FAILED -> Tone.BAD;
          case RUN_STATE_REPLACED, RUN_STATE_SKIPPED, RUN_STATE_UNSPECIFIED, UNRECOGNIZED ->
              Tone.QUIET;
        };
    return new StatusBadge(tone, DisplayText.of(state));
  }

  public static StatusBadge of(Outcome outcome) {
    return switch (outcome) {
      case OUTCOME_UNSPECIFIED -> new StatusBadge(Tone.BUSY, "under way");
      case OUTCOME_DONE -> new StatusBadge(Tone.GOOD, "done");
      case OUTCOME_FAILED -> new StatusBadge(Tone.BAD, "failed");
      case OUTCOME_TIMED_OUT -> new StatusBadge(Tone.WARN, "timed out");
      case OUTCOME_CANARY -> new StatusBadge(Tone.WARN, "a canary waits");
      case OUTCOME_UNKNOWN, UNRECOGNIZED -> new StatusBadge(Tone.WARN, "outcome unknown");
    };
  }

  /** What a change does to a service. */
  public static StatusBadge of(ServiceChange change) {
    return switch (change.getKind()) {
      case CHANGE_KIND_UNCHANGED -> new StatusBadge(Tone.QUIET, "no change");
      case CHANGE_KIND_CREATED -> new StatusBadge(Tone.GOOD, "create");
      case CHANGE_KIND_STARTED -> new StatusBadge(Tone.GOOD, "start");
      case CHANGE_KIND_STOPPED -> new StatusBadge(Tone.WARN, "stop all tasks");
      case CHANGE_KIND_REMOVED -> new StatusBadge(Tone.BAD, "stop all tasks and remove");
      case CHANGE_KIND_UPDATED, CHANGE_KIND_UNSPECIFIED, UNRECOGNIZED ->
          change.getRestarts()
              ? new StatusBadge(Tone.WARN, "replace all tasks")
              : new StatusBadge(Tone.BUSY, "update in place");
    };
  }
}
