package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_CANCELLED;
import static dev.muster.api.v1.Cause.CAUSE_COMMAND_REFUSED;
import static dev.muster.api.v1.Cause.CAUSE_DATA_ELSEWHERE;
import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_EXITED;
import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_INVALID;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;
import static dev.muster.api.v1.Cause.CAUSE_NEWER_THAN_BACKUP;
import static dev.muster.api.v1.Cause.CAUSE_NODE_DOWN;
import static dev.muster.api.v1.Cause.CAUSE_NOT_DONE;
import static dev.muster.api.v1.Cause.CAUSE_NOT_ENCRYPTED;
import static dev.muster.api.v1.Cause.CAUSE_NO_ADDRESS;
import static dev.muster.api.v1.Cause.CAUSE_NO_NODE;
import static dev.muster.api.v1.Cause.CAUSE_OUT_OF_MEMORY;
import static dev.muster.api.v1.Cause.CAUSE_PORT_BLOCKED;
import static dev.muster.api.v1.Cause.CAUSE_PORT_IN_USE;
import static dev.muster.api.v1.Cause.CAUSE_PORT_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_PULL_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_PULL_STALLED;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_RATE_LIMITED;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_UNREACHABLE;
import static dev.muster.api.v1.Cause.CAUSE_ROLLOUT_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_RUN_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_RUN_MISSED;
import static dev.muster.api.v1.Cause.CAUSE_RUN_SKIPPED;
import static dev.muster.api.v1.Cause.CAUSE_START_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_STUCK;
import static dev.muster.api.v1.Cause.CAUSE_TRANSFER_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_UNHEALTHY;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ScheduleLabels;
import dev.muster.rules.TaskStates;

/** The user-facing summary and remedy for each cause of a problem. */
public final class CauseMessages {
  /** The part of an advice that holds only where the container's output is shown with it. */
  public static final String READ_OUTPUT_HERE = "Read its last output here. ";

  private CauseMessages() {}

  public static String summary(Problem problem) {
    return switch (problem.getCause()) {
      case CAUSE_IMAGE_INVALID -> "invalid image name";
      case CAUSE_IMAGE_NOT_FOUND -> "image not found";
      case CAUSE_IMAGE_REFUSED -> "image refused";
      case CAUSE_IMAGE_WRONG_PLATFORM -> "image is for another platform";
      case CAUSE_REGISTRY_RATE_LIMITED -> "registry rate limit";
      case CAUSE_REGISTRY_UNREACHABLE -> "registry unreachable";
      case CAUSE_PULL_STALLED -> "pull stalled";
      case CAUSE_DISK_FULL -> "disk full";
      case CAUSE_PULL_FAILED -> "pull failed";
      case CAUSE_TRANSFER_FAILED -> "image transfer failed";
      case CAUSE_START_FAILED -> "cannot start";
      case CAUSE_EXITED ->
          problem.hasExitCode() ? "exited with code " + problem.getExitCode() : "exited";
      case CAUSE_OUT_OF_MEMORY -> "out of memory";
      case CAUSE_UNHEALTHY -> "unhealthy";
      case CAUSE_PORT_IN_USE -> "port taken by another program";
      case CAUSE_PORT_UNAVAILABLE -> "cannot open port";
      case CAUSE_ENGINE_UNAVAILABLE -> "engine unavailable";
      case CAUSE_NO_NODE -> "no node fits";
      case CAUSE_NODE_DOWN -> "node down";
      case CAUSE_MAINTENANCE -> "node in maintenance";
      case CAUSE_STUCK -> "stuck";
      case CAUSE_DATA_ELSEWHERE -> "waiting for its data";
      case CAUSE_VOLUME_BUSY -> "volume busy";
      case CAUSE_MOVE_FAILED -> "move failed";
      case CAUSE_NO_ADDRESS -> "no free address";
      case CAUSE_DEPENDENCY -> "waiting for another service";
      case CAUSE_NEWER_THAN_BACKUP -> "newer than the backup";
      case CAUSE_ROLLOUT_FAILED -> "rollout failed";
      case CAUSE_NOT_DONE -> "not done yet";
      case CAUSE_CANCELLED -> "cancelled";
      case CAUSE_STOPPED -> "stopped";
      case CAUSE_COMMAND_REFUSED -> "command refused";
      case CAUSE_PORT_BLOCKED -> "port blocked";
      case CAUSE_NOT_ENCRYPTED -> "not encrypted";
      case CAUSE_RUN_FAILED -> "last run failed";
      case CAUSE_RUN_MISSED -> "run missed";
      case CAUSE_RUN_SKIPPED -> "run skipped";
      case CAUSE_HOOK_FAILED -> "hook failed";
      case CAUSE_UNSPECIFIED, UNRECOGNIZED -> "unknown problem";
    };
  }

  /** The summary followed by the full message, usually on one line. */
  public static String describe(Problem problem) {
    String summary = summary(problem);
    return problem.getMessage().contains(summary)
            || problem.getCause() == Cause.CAUSE_DEPENDENCY
            || problem.getCause() == Cause.CAUSE_HOOK_FAILED
        ? problem.getMessage()
        : summary + ": " + problem.getMessage();
  }

  /** Whether the cause concerns pulling the image, rather than running it. */
  public static boolean isPullFailure(Cause cause) {
    return switch (cause) {
      case CAUSE_IMAGE_INVALID,
          CAUSE_IMAGE_NOT_FOUND,
          CAUSE_IMAGE_REFUSED,
          CAUSE_IMAGE_WRONG_PLATFORM,
          CAUSE_REGISTRY_RATE_LIMITED,
          CAUSE_REGISTRY_UNREACHABLE,
          CAUSE_PULL_STALLED,
          CAUSE_DISK_FULL,
          CAUSE_TRANSFER_FAILED,
          CAUSE_PULL_FAILED ->
          true;
      case CAUSE_START_FAILED,
          CAUSE_EXITED,
          CAUSE_OUT_OF_MEMORY,
          CAUSE_UNHEALTHY,
          CAUSE_PORT_IN_USE,
          CAUSE_PORT_UNAVAILABLE,
          CAUSE_ENGINE_UNAVAILABLE,
          CAUSE_NO_NODE,
          CAUSE_NODE_DOWN,
          CAUSE_MAINTENANCE,
          CAUSE_STUCK,
          CAUSE_DATA_ELSEWHERE,
          CAUSE_VOLUME_BUSY,
          CAUSE_MOVE_FAILED,
          CAUSE_NO_ADDRESS,
          CAUSE_DEPENDENCY,
          CAUSE_NEWER_THAN_BACKUP,
          CAUSE_ROLLOUT_FAILED,
          CAUSE_NOT_DONE,
          CAUSE_STOPPED,
          CAUSE_CANCELLED,
          CAUSE_COMMAND_REFUSED,
          CAUSE_PORT_BLOCKED,
          CAUSE_NOT_ENCRYPTED,
          CAUSE_RUN_FAILED,
          CAUSE_RUN_MISSED,
          CAUSE_RUN_SKIPPED,
          CAUSE_HOOK_FAILED,
          CAUSE_UNSPECIFIED,
          UNRECOGNIZED ->
          false;
    };
  }

  /** Whether the cause is that the scheduler cannot place the task. */
  public static boolean isPlacementFailure(Cause cause) {
    return cause == Cause.CAUSE_NO_NODE
        || cause == Cause.CAUSE_DATA_ELSEWHERE
        || cause == Cause.CAUSE_MAINTENANCE
        || cause == Cause.CAUSE_NO_ADDRESS;
  }

  /** Whether the cause is that a published port could not be opened. */
  public static boolean isPortFailure(Cause cause) {
    return cause == Cause.CAUSE_PORT_IN_USE || cause == Cause.CAUSE_PORT_UNAVAILABLE;
  }

  public static String advice(Problem problem, String service) {
    String restartCommand = "`muster restart " + service + "`";
    String advice =
        switch (problem.getCause()) {
          case CAUSE_IMAGE_INVALID -> "Correct the image's name and deploy again.";
          case CAUSE_IMAGE_NOT_FOUND -> "Check the image's name and tag, or push the image.";
          case CAUSE_IMAGE_REFUSED ->
              "The image is private, or its name is mistyped: some registries answer both alike."
                  + " Give credentials with `muster registry login` or `deploy --with-registry-auth`.";
          case CAUSE_IMAGE_WRONG_PLATFORM -> "Use an image that is built for the node's platform.";
          case CAUSE_REGISTRY_RATE_LIMITED ->
              "Wait, or raise the limit with `muster registry login`.";
          case CAUSE_REGISTRY_UNREACHABLE, CAUSE_PULL_STALLED, CAUSE_PULL_FAILED ->
              "Check the registry, and the node's network path to it.";
          case CAUSE_TRANSFER_FAILED ->
              "Bring back a node that has the image, or deploy again from a machine that has it.";
          case CAUSE_STOPPED -> "`muster start " + service + "` starts it again.";
          case CAUSE_DISK_FULL -> "Free space in the engine's data folder on the node.";
          case CAUSE_START_FAILED -> "Check the service's command, mounts and networks.";
          case CAUSE_EXITED -> READ_OUTPUT_HERE + "`muster logs " + service + "` has more.";
          case CAUSE_OUT_OF_MEMORY -> "Give the service more memory, or make it need less.";
          case CAUSE_UNHEALTHY ->
              "Check the health check and its start_period, and read `muster logs "
                  + service
                  + "`.";
          case CAUSE_PORT_IN_USE ->
              "Stop that program, or publish another port. Muster takes the port once it is free.";
          case CAUSE_PORT_UNAVAILABLE ->
              "Check that the node has the address, and that Muster may bind the port.";
          case CAUSE_ENGINE_UNAVAILABLE, CAUSE_STUCK -> "Check the Docker engine on the node.";
          case CAUSE_NO_NODE -> "It starts as soon as a node fits.";
          case CAUSE_MAINTENANCE ->
              "It starts when the maintenance ends: after the node's reboot, or with `muster node maintenance --end`.";
          case CAUSE_DATA_ELSEWHERE ->
              "It starts as soon as that node can take it. If every node sees the same data, or it may be lost, say so with the label "
                  + MusterLabels.DATA
                  + ". While that node is up, `muster volume move` takes the data to another.";
          case CAUSE_VOLUME_BUSY ->
              "It goes on by itself. `muster volume ls` shows the moves, and `muster volume move --cancel` ends one.";
          case CAUSE_MOVE_FAILED -> "The data is where it was. Mend the cause, and move it again.";
          case CAUSE_NO_ADDRESS ->
              "It starts as soon as an address is free. A larger subnet needs a new network.";
          case CAUSE_NEWER_THAN_BACKUP ->
              "Its tasks stay as they are, and none is replaced. Deploy its file again, or remove it with `muster rm --service "
                  + service
                  + "`.";
          case CAUSE_DEPENDENCY ->
              "It starts as soon as that service is there; `muster why` has what holds that one back.";
          case CAUSE_NODE_DOWN ->
              "Bring the node's agent back, or give the node up with `muster node rm`. Its containers may still be running.";
          case CAUSE_ROLLOUT_FAILED ->
              "Deploy a corrected file, go back with `muster rollback %s`, or try again with %s."
                  .formatted(service, restartCommand);
          case CAUSE_NOT_DONE ->
              "Muster keeps trying. `muster ps %s` shows its tasks, and `muster logs %s` their output."
                  .formatted(service, service);
          case CAUSE_PORT_BLOCKED ->
              "Allow that port in the hosts' firewalls, and in any between them.";
          case CAUSE_NOT_ENCRYPTED ->
              "Mend that, and the nodes go on to encrypt by themselves. On a link that you trust, run `muster network settings --encryption off`.";
          case CAUSE_RUN_FAILED ->
              "`muster logs %1$s` has its output, and `muster schedule start %1$s` starts a run now."
                      .formatted(service)
                  + timeLimitAdvice(problem, ScheduleLabels.TIMEOUT);
          case CAUSE_RUN_MISSED ->
              "`muster runs %s` lists its runs, and `muster schedule start %s` starts one now."
                  .formatted(service, service);
          case CAUSE_RUN_SKIPPED ->
              "`muster schedule start --replace %s` stops the earlier run and starts a new one."
                  .formatted(service);
          case CAUSE_HOOK_FAILED ->
              "`muster logs %s` has its output. Mend what failed, and deploy again."
                      .formatted(service)
                  + timeLimitAdvice(problem, MusterLabels.HOOK_TIMEOUT);
          case CAUSE_CANCELLED -> "Mend what failed, and deploy again.";
          case CAUSE_COMMAND_REFUSED, CAUSE_UNSPECIFIED, UNRECOGNIZED -> "";
        };
    return problem.getGivenUp()
        ? advice + " A changed spec or " + restartCommand + " begins again."
        : advice;
  }

  private static String timeLimitAdvice(Problem problem, String label) {
    return problem.getMessage().contains(TaskStates.TIME_LIMIT_REACHED)
        ? " If it needs more time, raise the label " + label + "."
        : "";
  }
}
