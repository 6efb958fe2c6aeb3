package dev.muster.simulation;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Cause.CAUSE_DATA_ELSEWHERE;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.Outcome.OUTCOME_CANARY;
import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_WAITING;
import static dev.muster.simulation.InvariantViolation.Promise.NOTHING_OUTLIVES_ITS_OWNER;
import static dev.muster.simulation.InvariantViolation.Promise.THE_CLUSTER_CONVERGES;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.api.v1.VolumeMove;
import dev.muster.api.v1.WaitRequest;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.VolumeMoves;
import dev.muster.model.volume.VolumesView;
import dev.muster.protocol.v1.Assignments;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;

/**
 * The last phase of a run, after the faults stop: checks that the cluster converges, and that
 * removing every stack leaves nothing behind.
 */
final class FinalChecks {

  private static final Duration WAIT = Duration.ofMinutes(2);
  private static final Duration PATIENCE = Duration.ofMinutes(15);
  private static final List<RecordKind<?>> OWNED =
      List.of(
          RecordKind.SERVICE,
          RecordKind.ROLLOUT,
          RecordKind.TASK,
          RecordKind.HISTORY,
          RecordKind.SCHEDULE,
          RecordKind.STACK,
          RecordKind.NETWORK,
          RecordKind.PORT,
          RecordKind.SWEEP,
          RecordKind.ALERT,
          RecordKind.FILE,
          RecordKind.CONTENT);

  private final Simulation sim;
  private final ClusterView truth;
  private final SimGateway gateway;

  FinalChecks(Simulation sim) {
    this.sim = sim;
    truth = sim.quorum.truth;
    gateway = sim.gateway();
  }

  void run() {

    sim.rotation.requireFinished();
    requireDone(SimUsers::hangUp);
    requireMovesToEnd();
    // The last sweep. From here on, wake-ups alone must do.
    sweep();
    switch (sim.dice.between(0, 2)) {
      case 0 -> stacks().forEach(this::requireDoneOrExplained);
      case 1 -> sim.dice.anyOf(stacks()).ifPresent(this::mend);
      default -> {}
    }
    for (String stack : stacks()) {
      requireDone(
          proposal ->
              stacks().contains(stack)
                  ? new ServiceChanges(proposal).removeStack(stack)
                  : ChangeResponse.getDefaultInstance());
    }
    sim.time.pass(Duration.ofSeconds(10));
    sim.webhook.requireAllToldAndRemove();
    requireNothingLeft();
  }

  /** A move may wait for ever only while its tasks still run, and says for what. */
  private void requireMovesToEnd() {
    sim.time.runUntil(() -> VolumesView.of(truth).activeMoves().isEmpty(), WAIT.multipliedBy(2));
    for (VolumeMove move : VolumesView.of(truth).activeMoves()) {
      THE_CLUSTER_CONVERGES.require(
          move.getStage() == VOLUME_MOVE_STAGE_WAITING && !move.getMessage().isEmpty(),
          "%s",
          VolumeMoves.describe(move));
      send(sim.users.cancelMove(move.getSlots(0).getService(), move.getSlots(0).getSlot()));
    }
  }

  private void requireDoneOrExplained(String stack) {
    if (!stacks().contains(stack)) return;
    Progress end = await(WaitRequest.newBuilder().setStack(stack).build());
    for (ServiceProgress service : end.getServicesList()) {
      boolean explained =
          service.getOutcome() == OUTCOME_FAILED
              || service.getOutcome() == OUTCOME_CANARY
              || end.getProblemsCount() > 0
              || !truth.unfitServices().isEmpty()
              || truth.blockedTasks().stream()
                  .anyMatch(task -> task.record().getHeldBy() != CAUSE_UNSPECIFIED);
      THE_CLUSTER_CONVERGES.require(
          service.getOutcome() == OUTCOME_DONE || explained, "%s", end.getMessage());
    }
  }

  /** Whatever has happened, a sound file brings the stack up. */
  private void mend(String stack) {
    for (NodeView node : truth.nodes())
      send(SimUsers.setAvailability(node.id(), AVAILABILITY_ACTIVE));
    WaitRequest wait = send(sim.users.deploy(StackGenerator.sound(stack))).getWait();
    sim.time.pass(StackGenerator.LONGEST_RUN.plusSeconds(10));
    if (sim.members().size() < sim.hosts.size()) {
      for (TaskView task : truth.blockedTasks()) {
        if (task.record().getHeldBy() == CAUSE_DATA_ELSEWHERE)
          sim.users.send(gateway, sim.users.abandon(task), done -> {}, () -> {});
      }
    }
    requireDone(wait);
    long running =
        sim.hosts.stream()
            .flatMap(host -> host.engine.boxes.values().stream())
            .filter(box -> box.runs() && box.template.getStack().equals(stack))
            .count();
    THE_CLUSTER_CONVERGES.require(running == 3, "%s has %d containers", stack, running);
    if (stacks().size() > 1) return;
    sim.time.pass(Duration.ofSeconds(10));
    int index = sim.quorum.log.size();
    sweep();
    THE_CLUSTER_CONVERGES.require(
        sim.quorum.log.stream().skip(index).allMatch(SimWebhook::isNotifiers),
        "a sweep found what no wake-up did");
  }

  private void sweep() {
    for (SimManager manager : sim.managers) {
      manager.scheduler.sweep();
      manager.reaper.sweep();
    }
    gateway.sweepFiles();
    sim.time.pass(Duration.ofSeconds(2));
  }

  private void requireDone(Function<Proposal, ChangeResponse> command) {
    requireDone(send(command).getWait());
  }

  private void requireDone(WaitRequest wait) {
    if (wait.getGoalsCount() == 0) return;
    Progress end = await(wait);
    THE_CLUSTER_CONVERGES.require(
        end.getOutcome() == OUTCOME_DONE, "%s: %s", end.getOutcome(), end.getMessage());
  }

  private ChangeResponse send(Function<Proposal, ChangeResponse> command) {
    List<ChangeResponse> answers = new ArrayList<>();
    sim.users.send(gateway, command, answers::add, () -> {});
    THE_CLUSTER_CONVERGES.require(
        sim.time.runUntil(() -> !answers.isEmpty(), WAIT), "a command is not carried out");
    return answers.get(0);
  }

  private Progress await(WaitRequest request) {
    var waiter = new SimWaiter(sim, gateway, request, WAIT);
    waiter.begin();
    THE_CLUSTER_CONVERGES.require(
        sim.time.runUntil(waiter::ended, PATIENCE), "a wait never ends: %s", waiter.progress());
    return waiter.progress();
  }

  private void requireNothingLeft() {
    for (RecordKind<?> kind : OWNED)
      NOTHING_OUTLIVES_ITS_OWNER.require(truth.all(kind).isEmpty(), "%s", truth.all(kind));
    for (SimHost host : sim.hosts) {
      Collection<SimContainer> boxes = host.engine.boxes.values();
      NOTHING_OUTLIVES_ITS_OWNER.require(boxes.isEmpty(), "%s has %s", host.id, boxes);
      Assignments held =
          host.agent.assignments.toBuilder()
              .clearPosition()
              .clearNodes()
              .clearNetworkSettings()
              .clearWireguardPeers()
              // Volumes outlive their services, and so does the knowledge of where they went.
              .clearMovedData()
              .build();
      NOTHING_OUTLIVES_ITS_OWNER.require(
          held.getSerializedSize() == 0, "%s holds %s", host.id, held);
    }
  }

  private List<String> stacks() {
    return gateway.view.services().stream().map(ServiceView::stack).distinct().toList();
  }
}
