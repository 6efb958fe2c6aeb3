package dev.muster.model.status;

import static dev.muster.api.v1.Remedy.REMEDY_CHECK_NODES;
import static dev.muster.api.v1.Remedy.REMEDY_DEPLOY;
import static dev.muster.api.v1.Remedy.REMEDY_READ_LOGS;
import static dev.muster.api.v1.Remedy.REMEDY_RESTART;
import static dev.muster.api.v1.Remedy.REMEDY_ROLL_BACK;
import static dev.muster.api.v1.Remedy.REMEDY_START;
import static dev.muster.api.v1.Remedy.REMEDY_START_RUN;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Remedy;
import java.util.List;
import java.util.stream.Stream;

/** The actions that {@link CauseMessages#advice} describes, for a client to offer as buttons. */
final class RemedySelector {
  private RemedySelector() {}

  static List<Remedy> of(Problem problem) {
    Stream<Remedy> again = problem.getGivenUp() ? Stream.of(REMEDY_RESTART) : Stream.empty();
    return Stream.concat(of(problem.getCause()).stream(), again).distinct().toList();
  }

  private static List<Remedy> of(Cause cause) {
    return switch (cause) {
      case CAUSE_IMAGE_INVALID,
          CAUSE_IMAGE_NOT_FOUND,
          CAUSE_IMAGE_REFUSED,
          CAUSE_IMAGE_WRONG_PLATFORM,
          CAUSE_REGISTRY_RATE_LIMITED,
          CAUSE_START_FAILED,
          CAUSE_NO_ADDRESS,
          CAUSE_NEWER_THAN_BACKUP,
          CAUSE_CANCELLED ->
          List.of(REMEDY_DEPLOY);
      case CAUSE_EXITED, CAUSE_UNHEALTHY, CAUSE_HOOK_FAILED ->
          List.of(REMEDY_READ_LOGS, REMEDY_DEPLOY);
      case CAUSE_RUN_SKIPPED, CAUSE_NOT_DONE -> List.of(REMEDY_READ_LOGS);
      case CAUSE_OUT_OF_MEMORY -> List.of(REMEDY_DEPLOY, REMEDY_READ_LOGS);
      case CAUSE_REGISTRY_UNREACHABLE,
          CAUSE_PULL_STALLED,
          CAUSE_PULL_FAILED,
          CAUSE_DISK_FULL,
          CAUSE_ENGINE_UNAVAILABLE,
          CAUSE_STUCK,
          CAUSE_NODE_DOWN,
          CAUSE_MAINTENANCE,
          CAUSE_MOVE_FAILED,
          CAUSE_DATA_ELSEWHERE,
          CAUSE_PORT_BLOCKED,
          CAUSE_NOT_ENCRYPTED ->
          List.of(REMEDY_CHECK_NODES);
      case CAUSE_NO_NODE, CAUSE_TRANSFER_FAILED, CAUSE_PORT_IN_USE, CAUSE_PORT_UNAVAILABLE ->
          List.of(REMEDY_CHECK_NODES, REMEDY_DEPLOY);
      case CAUSE_ROLLOUT_FAILED -> List.of(REMEDY_ROLL_BACK, REMEDY_RESTART, REMEDY_DEPLOY);
      case CAUSE_STOPPED -> List.of(REMEDY_START);
      case CAUSE_RUN_FAILED -> List.of(REMEDY_READ_LOGS, REMEDY_START_RUN);
      case CAUSE_RUN_MISSED -> List.of(REMEDY_START_RUN);
      case CAUSE_VOLUME_BUSY,
          CAUSE_DEPENDENCY,
          CAUSE_COMMAND_REFUSED,
          CAUSE_UNSPECIFIED,
          UNRECOGNIZED ->
          List.of();
    };
  }
}
