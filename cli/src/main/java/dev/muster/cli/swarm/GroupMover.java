package dev.muster.cli.swarm;

import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_MOVED;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_PREPARING;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_STARTING;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_TAKING_PORTS;
import static java.util.stream.Collectors.toSet;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.muster.api.v1.Handover;
import dev.muster.api.v1.HandoverStage;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.Task;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.swarm.plan.ImportPlanner;
import dev.muster.cli.swarm.plan.MoveGroup;
import dev.muster.cli.swarm.plan.MoveStateMachine;
import dev.muster.cli.swarm.plan.MoveStep;
import dev.muster.cli.swarm.plan.MoveStep.Action;
import dev.muster.cli.swarm.plan.MusterInventory;
import dev.muster.cli.swarm.plan.ServiceMove;
import dev.muster.cli.swarm.plan.SwarmInventory;
import dev.muster.rules.MusterLabels;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Moves one group: reads both clusters, asks {@link MoveStateMachine}, acts, and repeats. */
final class GroupMover {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);
  private static final Duration STEADY_TIME = Duration.ofSeconds(5);
  private static final Duration STALL_TIME = Duration.ofSeconds(30);

  /** The ways into the two clusters. */
  record Clusters(
      SwarmReader swarmReader, SwarmWriter swarm, MusterReader musterReader, MusterWriter muster) {
    /** Removes from Swarm whatever has moved, also in an earlier run, and ends its handover. */
    void finishMoved() {
      List<Service> moved = musterReader.read(node -> false).moved();
      if (moved.isEmpty()) return;
      swarm.removeSources(moved);
      muster.finish(moved.stream().map(Service::getName).toList());
    }
  }

  private final CommandEnvironment environment;
  private final Clusters clusters;
  private final MoveGroup planned;
  private final Set<String> serviceIds;
  private final Duration timeout;
  private SwarmInventory swarm;
  private Optional<String> reasonToGoBack = Optional.empty();
  private boolean moved;
  private Instant progressTime;
  private long pulledBytes;
  private Instant steadySince = Instant.MAX;
  private long steadyAttempts;
  private String lastReport = "";

  GroupMover(
      CommandEnvironment environment, Clusters clusters, MoveGroup planned, Duration timeout) {
    this.environment = environment;
    this.clusters = clusters;
    this.planned = planned;
    this.timeout = timeout;
    serviceIds = planned.services().stream().map(move -> move.source().id()).collect(toSet());
    swarm = clusters.swarmReader().read();
    progressTime = environment.now();
  }

  /**
   * Returns why the group went back to Swarm, or empty if it has moved. Throws a {@link
   * LeftBetweenException} if it is left between the two.
   */
  Optional<String> run() {
    while (true) {
      try {
        if (takeStep()) return reasonToGoBack;
      } catch (CommandException error) {
        boolean refused = error.code() == ExitCode.FAILED || error.code() == ExitCode.USAGE;
        if (refused && !moved && reasonToGoBack.isEmpty()) goBack(error.getMessage());
        else await(error.getMessage());
      }
    }
  }

  /** Returns whether the group has arrived, on either side. */
  private boolean takeStep() {
    swarm = clusters.swarmReader().refresh(swarm);
    MusterInventory muster = clusters.musterReader().read(this::hasSwarmTask);
    if (muster.moved().stream()
        .anyMatch(service -> serviceIds.contains(ServiceMove.sourceId(service.getHandover())))) {
      moved = true;
      reasonToGoBack = Optional.empty();
      clusters.finishMoved();
      return true;
    }
    MoveGroup group = new ImportPlanner(swarm, muster).group(serviceIds);
    if (group.services().size() < serviceIds.size())
      throw new LeftBetweenException("one of its services was removed from Swarm meanwhile");
    notePulls(muster);
    var machine = new MoveStateMachine(group, swarm, muster);
    boolean stalled = hasWaited(Collections.min(List.of(STALL_TIME, timeout.dividedBy(2))));
    MoveStep step = reasonToGoBack.isPresent() ? machine.back() : machine.forward(stalled);
    if (!isSteady(step, muster)) {
      await("making sure that its tasks stay up");
      return false;
    }
    perform(step, group, muster);
    if (step.action() != Action.WAIT) progressTime = environment.now();
    return step.action() == Action.END;
  }

  private void perform(MoveStep step, MoveGroup group, MusterInventory muster) {
    List<ServiceMove> moves = step.services();
    List<String> names = moves.stream().map(ServiceMove::name).toList();
    String listed = String.join(", ", names);
    switch (step.action()) {
      case WAIT -> await(step.reason());
      case GO_BACK -> goBack(step.reason());
      case CREATE -> {
        report("creating " + listed + " in Muster");
        clusters.muster().copy(group.networks(), group.files());
        moves.forEach(clusters.muster()::create);
      }
      case PREPARE -> {
        moves.forEach(clusters.muster()::unnumberPorts);
        clusters
            .muster()
            .advance(
                moves,
                move -> at(HANDOVER_STAGE_PREPARING).addAllSlots(move.handoverSlots(muster)));
      }
      case PARK -> {
        report("stopping " + listed + " in Swarm");
        moves.forEach(move -> clusters.swarm().park(move, muster.clusterId()));
      }
      case START -> {
        report("starting " + listed + " in Muster");
        clusters
            .muster()
            .advance(
                moves,
                move ->
                    at(
                        move.source().parked()
                            ? HANDOVER_STAGE_TAKING_PORTS
                            : HANDOVER_STAGE_STARTING));
      }
      case TAKE_PORTS -> clusters.muster().advance(moves, move -> at(HANDOVER_STAGE_TAKING_PORTS));
      case COMMIT -> clusters.muster().advance(moves, move -> at(HANDOVER_STAGE_MOVED));
      case CANCEL -> {
        report("removing " + listed + " from Muster");
        clusters.muster().cancel(names);
      }
      case UNPARK -> {
        report("starting " + listed + " in Swarm");
        moves.forEach(move -> clusters.swarm().unpark(move, swarm.nodes()));
      }
      case RESTORE -> moves.forEach(clusters.swarm()::restore);
      case END ->
          group.services().stream()
              .map(move -> move.source().stack())
              .distinct()
              .filter(stack -> !stack.isEmpty())
              .filter(
                  stack ->
                      muster.services().stream().noneMatch(left -> left.getStack().equals(stack)))
              .forEach(clusters.muster()::removeEmptyStack);
    }
  }

  private static Handover.Builder at(HandoverStage stage) {
    return Handover.newBuilder().setStage(stage);
  }

  private boolean hasSwarmTask(Node node) {
    String swarmId = node.getLabelsOrDefault(MusterLabels.SWARM_NODE_ID, "");
    return swarm.tasks().stream()
        .anyMatch(task -> serviceIds.contains(task.serviceId()) && task.nodeId().equals(swarmId));
  }

  /** A task without a health check counts as running even if it crashes a second later. */
  private boolean isSteady(MoveStep step, MusterInventory muster) {
    long attempts = ownTasks(muster).mapToLong(Task::getAttempts).sum();
    Instant now = environment.now();
    if (!step.onceSteady()) steadySince = Instant.MAX;
    else if (steadySince.isAfter(now) || attempts != steadyAttempts) steadySince = now;
    steadyAttempts = attempts;
    return !step.onceSteady() || now.isAfter(steadySince.plus(STEADY_TIME));
  }

  private void notePulls(MusterInventory muster) {
    long bytes = ownTasks(muster).mapToLong(task -> task.getPull().getDoneBytes()).sum();
    if (bytes > pulledBytes) progressTime = environment.now();
    pulledBytes = bytes;
  }

  private Stream<Task> ownTasks(MusterInventory muster) {
    return muster.tasks().stream()
        .filter(
            task ->
                planned.services().stream()
                    .anyMatch(move -> move.name().equals(task.getService())));
  }

  private void await(String reason) {
    report("waiting: " + reason);
    if (!hasWaited(timeout.plus(STEADY_TIME))) Uninterruptibles.sleepUninterruptibly(POLL_INTERVAL);
    else if (moved)
      throw new LeftBetweenException("it runs in Muster, but Swarm still lists it: " + reason);
    else if (reasonToGoBack.isEmpty()) goBack("it timed out at: " + reason);
    else
      throw new LeftBetweenException(
          reasonToGoBack.get() + ". Its way back timed out at: " + reason);
  }

  private boolean hasWaited(Duration time) {
    return environment.now().isAfter(progressTime.plus(time));
  }

  private void goBack(String reason) {
    report("going back to Swarm: " + reason);
    reasonToGoBack = Optional.of(reason);
    progressTime = environment.now();
  }

  private void report(String text) {
    if (!text.equals(lastReport)) environment.printErr(planned.name() + ": " + text);
    lastReport = text;
  }

  /**
   * The group could go neither on nor back. It is no {@link CommandException}, which is retried.
   */
  static final class LeftBetweenException extends RuntimeException {
    private static final long serialVersionUID = 1;

    LeftBetweenException(String message) {
      super(message);
    }
  }
}
