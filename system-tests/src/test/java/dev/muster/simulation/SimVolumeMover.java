package dev.muster.simulation;

import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_INSTALLING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_SYNCING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_VERIFYING;

import dev.muster.api.v1.VolumeMove;
import dev.muster.api.v1.VolumeMoveStage;
import dev.muster.model.view.RecordKind;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.model.volume.VolumeMoveReconciler;
import dev.muster.model.volume.VolumesView;
import java.util.HashSet;
import java.util.Set;

/**
 * A leader's part in moves of volumes: the real decisions, with modelled transfers that may fail.
 */
final class SimVolumeMover {
  private final Simulation sim;
  private final SimGateway gateway;
  private final Set<String> working = new HashSet<>();

  SimVolumeMover(Simulation sim, SimGateway gateway) {
    this.sim = sim;
    this.gateway = gateway;
  }

  void look() {
    if (!gateway.listens() || gateway.view.find(RecordKind.VOLUMES, "").isEmpty()) return;
    gateway.commits.apply(
        proposal -> {
          VolumeLocks.sweep(proposal, Set.of());
          VolumeMoveReconciler.decide(proposal);
        },
        () -> {},
        () -> {});
    for (VolumeMove move : VolumesView.of(gateway.view).activeMoves()) {
      if (VolumeMoveReconciler.isWorkable(gateway.view, move) && working.add(move.getId()))
        gateway.life.after(sim.dice.between(10, 2_000), () -> work(move));
    }
  }

  private void work(VolumeMove move) {
    SimHost source = host(move.getSourceId());
    SimHost target = host(move.getTargetId());
    VolumeMoveReconciler.StepOutcome outcome;
    if (!reaches(source) || !reaches(target))
      outcome = VolumeMoveReconciler.StepOutcome.INTERRUPTED;
    else if (!sim.dice.oneIn(25)
        && move.getVolumesList().stream()
            .allMatch(volume -> transfer(move, volume, source.engine.data, target.engine.data)))
      outcome = VolumeMoveReconciler.StepOutcome.SUCCEEDED;
    else outcome = VolumeMoveReconciler.StepOutcome.FAILED;
    sim.trace.note(gateway.name, "ends a step of a move", move.getStage(), outcome);
    Runnable recorded = () -> working.remove(move.getId());
    gateway.life.after(
        sim.dice.delay(),
        () ->
            gateway.commits.apply(
                proposal -> VolumeMoveReconciler.recordStep(proposal, move, outcome, "simulated"),
                recorded,
                recorded));
  }

  private boolean transfer(VolumeMove move, String volume, SimVolumes from, SimVolumes to) {
    VolumeMoveStage stage = move.getStage();
    if (stage == VOLUME_MOVE_STAGE_VERIFYING) return to.hasStaged(move, volume, from.read(volume));
    if (stage == VOLUME_MOVE_STAGE_INSTALLING) to.install(move, volume);
    // A copy of the changes sometimes misses one.
    else if (stage != VOLUME_MOVE_STAGE_SYNCING || !sim.dice.oneIn(4))
      to.stage(move, volume, from.read(volume));
    return true;
  }

  /** An agent has its session with one gateway, and ends its transfers when that ends. */
  private boolean reaches(SimHost host) {
    return sim.gateway() == gateway
        && gateway.listens()
        && !host.cut.on()
        && host.agent.life.awake()
        && host.engine.answers();
  }

  private SimHost host(String id) {
    return sim.hosts.stream().filter(host -> host.id.equals(id)).findFirst().orElseThrow();
  }
}
