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
public record Status(Tone tone, String word) implements Cell.Part {
  public static Status of(Health health) {
    Tone tone =
        switch (health) {
          case HEALTH_HEALTHY -> Tone.GOOD;
          case HEALTH_CHANGING -> Tone.BUSY;
          case HEALTH_DEGRADED -> Tone.WARN;
          case HEALTH_FAILING -> Tone.BAD;
          case HEALTH_IDLE, HEALTH_STOPPED, HEALTH_UNSPECIFIED, UNRECOGNIZED -> Tone.QUIET;
        };
    return new Status(tone, Words.of(health));
  }

  public static Status of(Task task) {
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
    return new Status(tone, Words.of(task.getState()));
  }

  public static Status of(Node node) {
    if (node.hasMaintenance() && node.getFaultsCount() == 0)
      return new Status(Tone.QUIET, node.getDown() ? "offline for maintenance" : "in maintenance");
    if (!node.getReady()) return new Status(Tone.BAD, node.getDown() ? "down" : "not ready");
    if (node.getFaultsCount() > 0) return new Status(Tone.WARN, "impaired");
    return switch (node.getAvailability()) {
      case AVAILABILITY_DRAIN ->
          node.getTasks() > 0
              ? new Status(Tone.BUSY, "draining")
              : new Status(Tone.QUIET, "drained");
      case AVAILABILITY_PAUSE -> new Status(Tone.QUIET, "paused");
      case AVAILABILITY_ACTIVE, AVAILABILITY_UNSPECIFIED, UNRECOGNIZED ->
          new Status(Tone.GOOD, "ready");
    };
  }

  public static Status of(ManagerState state) {
    Tone tone =
        switch (state) {
          case MANAGER_STATE_LEADER, MANAGER_STATE_REACHABLE -> Tone.GOOD;
          case MANAGER_STATE_JOINING, MANAGER_STATE_LEAVING -> Tone.BUSY;
          case MANAGER_STATE_UNREACHABLE -> Tone.BAD;
          case MANAGER_STATE_UNSPECIFIED, UNRECOGNIZED -> Tone.QUIET;
        };
    return new Status(tone, Words.of(state));
  }

  public static Status of(LinkState state) {
    return switch (state) {
      case LINK_STATE_ENCRYPTED -> new Status(Tone.GOOD, "encrypted");
      case LINK_STATE_PLAIN -> new Status(Tone.WARN, "not encrypted");
      case LINK_STATE_BLOCKED -> new Status(Tone.BAD, "blocked");
      case LINK_STATE_UNKNOWN, LINK_STATE_UNSPECIFIED, UNRECOGNIZED ->
          new Status(Tone.QUIET, "unknown");
    };
  }

  public static Status of(DeployOutcome outcome) {
    Tone tone =
        switch (outcome) {
          case DEPLOY_OUTCOME_DONE -> Tone.GOOD;
          case DEPLOY_OUTCOME_RUNNING, DEPLOY_OUTCOME_CANARY -> Tone.BUSY;
          case DEPLOY_OUTCOME_UNKNOWN -> Tone.WARN;
          case DEPLOY_OUTCOME_FAILED -> Tone.BAD;
          case DEPLOY_OUTCOME_SUPERSEDED, DEPLOY_OUTCOME_UNSPECIFIED, UNRECOGNIZED -> Tone.QUIET;
        };
    return new Status(tone, Words.of(outcome));
  }

  public static Status of(RunState state) {
    Tone tone =
        switch (state) {
          case RUN_STATE_SUCCEEDED -> Tone.GOOD;
          case RUN_STATE_PENDING, RUN_STATE_RUNNING -> Tone.BUSY;
          case RUN_STATE_MISSED -> Tone.WARN;
          case RUN_STATE_FAILED -> Tone.BAD;
          case RUN_STATE_REPLACED, RUN_STATE_SKIPPED, RUN_STATE_UNSPECIFIED, UNRECOGNIZED ->
              Tone.QUIET;
        };
    return new Status(tone, Words.of(state));
  }

  public static Status of(Outcome outcome) {
    return switch (outcome) {
      case OUTCOME_UNSPECIFIED -> new Status(Tone.BUSY, "under way");
      case OUTCOME_DONE -> new Status(Tone.GOOD, "done");
      case OUTCOME_FAILED -> new Status(Tone.BAD, "failed");
      case OUTCOME_TIMED_OUT -> new Status(Tone.WARN, "timed out");
      case OUTCOME_CANARY -> new Status(Tone.WARN, "a canary waits");
      case OUTCOME_UNKNOWN, UNRECOGNIZED -> new Status(Tone.WARN, "outcome unknown");
    };
  }

  /** What a change does to a service. */
  public static Status of(ServiceChange change) {
    return switch (change.getKind()) {
      case CHANGE_KIND_UNCHANGED -> new Status(Tone.QUIET, "no change");
      case CHANGE_KIND_CREATED -> new Status(Tone.GOOD, "create");
      case CHANGE_KIND_STARTED -> new Status(Tone.GOOD, "start");
      case CHANGE_KIND_STOPPED -> new Status(Tone.WARN, "stop all tasks");
      case CHANGE_KIND_REMOVED -> new Status(Tone.BAD, "stop all tasks and remove");
      case CHANGE_KIND_UPDATED, CHANGE_KIND_UNSPECIFIED, UNRECOGNIZED ->
          change.getRestarts()
              ? new Status(Tone.WARN, "replace all tasks")
              : new Status(Tone.BUSY, "update in place");
    };
  }
}
