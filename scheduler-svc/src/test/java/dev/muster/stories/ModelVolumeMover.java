package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_INSTALLING;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.muster.api.v1.CancelVolumeMoveRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.MoveVolumesRequest;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.api.v1.VolumeMove;
import dev.muster.api.v1.VolumeMoveStage;
import dev.muster.model.view.NodeView;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.model.volume.VolumeMovePlanner;
import dev.muster.model.volume.VolumeMoveReconciler;
import dev.muster.model.volume.VolumeMoves;
import dev.muster.model.volume.VolumeTombstones;
import dev.muster.model.volume.VolumesView;
import dev.muster.rules.TombstoneLabel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** The leader's part in moves of volumes, with agents whose steps end as a story says. */
final class ModelVolumeMover {
  /** The stages whose step fails, each as often as it is listed. */
  final List<VolumeMoveStage> failing = new ArrayList<>();

  final List<VolumeMoveStage> worked = new ArrayList<>();
  private final ModelCluster cluster;

  ModelVolumeMover(ModelCluster cluster) {
    this.cluster = cluster;
  }

  ChangeResponse move(String service, int slot, ModelNode target) {
    var request =
        MoveVolumesRequest.newBuilder()
            .setService(service)
            .setSlot(slot)
            .setNode(target.id)
            .build();
    return plan(planner -> planner.move(request));
  }

  ChangeResponse drain(ModelNode node) {
    var request =
        UpdateNodeRequest.newBuilder()
            .setNode(node.id)
            .setAvailability(AVAILABILITY_DRAIN)
            .setMoveData(true)
            .build();
    return plan(planner -> planner.drain(request));
  }

  ChangeResponse cancel(String service) {
    return plan(
        planner ->
            planner.cancel(
                CancelVolumeMoveRequest.newBuilder().setService(service).setSlot(1).build()));
  }

  Progress await(ChangeResponse change) {
    return cluster.await(change, this::step);
  }

  /** Returns before the agents have done the work of that stage. */
  void runUntil(VolumeMoveStage stage) {
    for (int ticks = 0; last().getStage() != stage; ticks++) {
      assertThat(ticks).as(VolumeMoves.describe(last())).isLessThan(1_000);
      cluster.tick();
      step();
    }
    cluster.pass(Duration.ofMillis(1));
  }

  VolumeMove last() {
    return Iterables.getLast(VolumesView.of(cluster.view).record().getMovesList());
  }

  void step() {
    for (ModelNode node : cluster.nodes) {
      for (ModelTask task : node.containers()) {
        task.template.getTask().getMountsList().stream()
            .map(Mount::getSource)
            .filter(name -> name.matches("\\w+"))
            .forEach(node.volumes::add);
      }
    }
    VolumesView.of(cluster.view).activeMoves().stream()
        .filter(move -> VolumeMoveReconciler.isWorkable(cluster.view, move))
        .forEach(this::work);
    cluster.edit(
        proposal -> {
          VolumeLocks.sweep(proposal, Set.of());
          VolumeMoveReconciler.decide(proposal);
        });
    cluster.nodes.forEach(this::discardTombstones);
  }

  private void work(VolumeMove move) {
    worked.add(move.getStage());
    for (ModelNode node : cluster.nodes) {
      if (VolumeMoves.holdsTasks(move))
        assertThat(node.containers())
            .noneMatch(
                task ->
                    VolumeMoves.includes(
                        move, task.template.getService(), task.assignment.getSlot()));
      if (move.getStage() == VOLUME_MOVE_STAGE_INSTALLING && node.id.equals(move.getTargetId()))
        node.volumes.addAll(move.getVolumesList());
    }
    boolean fails = failing.remove(move.getStage());
    if (move.getStage() == VOLUME_MOVE_STAGE_INSTALLING && !fails) leaveTombstone(move);
    var outcome =
        fails
            ? VolumeMoveReconciler.StepOutcome.FAILED
            : VolumeMoveReconciler.StepOutcome.SUCCEEDED;
    cluster.edit(
        proposal ->
            VolumeMoveReconciler.recordStep(
                proposal, move, outcome, fails ? "its disk is full" : ""));
  }

  void leaveTombstone(VolumeMove move) {
    cluster.nodes.stream()
        .filter(node -> node.id.equals(move.getSourceId()))
        .forEach(node -> node.tombstones.add(VolumeTombstones.of(cluster.view, move)));
  }

  private void discardTombstones(ModelNode node) {
    List<String> obsolete =
        cluster.view.node(node.id).filter(NodeView::ready).stream()
            .flatMap(found -> new VolumeTombstones(cluster.view, found).obsolete().stream())
            .toList();
    node.tombstones.removeIf(tombstone -> obsolete.contains(TombstoneLabel.volumeName(tombstone)));
  }

  private ChangeResponse plan(Function<VolumeMovePlanner, ChangeResponse> command) {
    return cluster.commit(
        proposal -> command.apply(new VolumeMovePlanner(proposal, cluster.random)));
  }
}
