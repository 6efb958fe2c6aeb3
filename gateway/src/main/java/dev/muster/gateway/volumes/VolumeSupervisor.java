package dev.muster.gateway.volumes;

import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_DISCARD;
import static io.vertx.core.Future.succeededFuture;

import com.google.common.collect.Iterables;
import dev.muster.api.v1.VolumeMove;
import dev.muster.gateway.agents.AgentSessions;
import dev.muster.gateway.agents.VolumeRelay;
import dev.muster.gateway.leader.LeaderTracker;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.model.volume.VolumeMoveReconciler;
import dev.muster.model.volume.VolumeMoves;
import dev.muster.model.volume.VolumeTombstones;
import dev.muster.model.volume.VolumesView;
import dev.muster.protocol.v1.VolumeRequest;
import dev.muster.state.commit.CommitQueue;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * While this gateway leads, commits the decisions about moves and locks, runs each move's current
 * step, and has leftover staging volumes and tombstones removed. A new leader finds all that it
 * needs in the ledger.
 */
public final class VolumeSupervisor {
  private static final Logger LOG = LoggerFactory.getLogger(VolumeSupervisor.class);
  private static final Duration BUSY_INTERVAL = Duration.ofMillis(100);
  private static final Duration IDLE_INTERVAL = Duration.ofSeconds(1);
  private static final Duration PROGRESS_INTERVAL = Duration.ofSeconds(3);
  // Long enough for a node that has gone to be marked as silent.
  private static final Duration RETRY_WAIT = Duration.ofSeconds(3);
  private static final Duration DISCARD_LIMIT = Duration.ofMinutes(30);
  // Later stages are not limited, since tasks are down during those.
  private static final int MAX_FIRST_COPIES = 2;

  private final Vertx vertx;
  private final ClusterView view;
  private final CommitQueue commits;
  private final LeaderTracker leader;
  private final AgentSessions agents;
  private final Set<String> heldLocks;
  private final Map<String, VolumeMoveStep> steps = new HashMap<>();
  private final Set<String> discarding = new HashSet<>();
  private Instant nextProgress = Instant.EPOCH;

  /** The set holds the ids of the locks whose calls this gateway serves. */
  public VolumeSupervisor(
      Vertx vertx,
      ClusterView view,
      CommitQueue commits,
      LeaderTracker leader,
      AgentSessions agents,
      Set<String> heldLocks) {
    this.vertx = vertx;
    this.view = view;
    this.commits = commits;
    this.leader = leader;
    this.agents = agents;
    this.heldLocks = heldLocks;
  }

  /** Runs until the calling verticle is undeployed. */
  public void schedule() {
    boolean busy = leader.leads() && !VolumesView.of(view).activeMoves().isEmpty();
    vertx.setTimer((busy ? BUSY_INTERVAL : IDLE_INTERVAL).toMillis(), fired -> reconcile());
  }

  private void reconcile() {
    boolean hasWork =
        leader.leads()
            && (view.find(RecordKind.VOLUMES, "").isPresent() || VolumeTombstones.anyMissed(view));
    Future<?> decided = hasWork ? commits.submitInternal(this::decide) : succeededFuture();
    decided
        .onFailure(cause -> LOG.warn("Cannot check the volumes' moves: {}", cause.getMessage()))
        .onComplete(
            done -> {
              schedule();
              runSteps();
              if (leader.leads()) discardLeftovers();
            });
  }

  private void decide(Proposal proposal) {
    VolumeLocks.sweep(proposal, heldLocks);
    VolumeMoveReconciler.decide(proposal);
    if (!proposal.hasReached(nextProgress)) return;
    nextProgress = proposal.now().plus(PROGRESS_INTERVAL);
    for (VolumeMoveStep step : steps.values()) {
      if (step.bytes() > 0)
        VolumeMoveReconciler.recordProgress(proposal, step.move(), step.bytes());
    }
  }

  private void runSteps() {
    VolumesView volumes = VolumesView.of(view);
    for (VolumeMoveStep step : List.copyOf(steps.values())) {
      if (!leader.leads()
          || volumes
              .move(step.move().getId())
              .filter(move -> move.getStage() == step.move().getStage())
              .isEmpty()) step.cancel();
    }
    if (!leader.leads()) return;
    for (VolumeMove move : volumes.activeMoves()) {
      boolean reachable =
          agents.isReachable(move.getSourceId()) && agents.isReachable(move.getTargetId());
      if (reachable
          && !steps.containsKey(move.getId())
          && VolumeMoveReconciler.isWorkable(view, move)
          && hasRoomFor(move)) run(new VolumeMoveStep(agents.volumes(), view, move));
    }
  }

  private boolean hasRoomFor(VolumeMove move) {
    return VolumeMoves.holdsTasks(move)
        || steps.values().stream().filter(step -> !VolumeMoves.holdsTasks(step.move())).count()
            < MAX_FIRST_COPIES;
  }

  private void run(VolumeMoveStep step) {
    steps.put(step.move().getId(), step);
    step.run()
        .transform(
            ended -> {
              if (ended.succeeded())
                return record(step, VolumeMoveReconciler.StepOutcome.SUCCEEDED, ended.result());
              String message = String.valueOf(ended.cause().getMessage());
              if (ended.cause() instanceof VolumeRelay.AgentFailure)
                return record(step, VolumeMoveReconciler.StepOutcome.FAILED, message);
              return record(step, VolumeMoveReconciler.StepOutcome.INTERRUPTED, message)
                  .eventually(() -> vertx.timer(RETRY_WAIT.toMillis()));
            })
        .onComplete(done -> steps.remove(step.move().getId()));
  }

  private Future<Void> record(
      VolumeMoveStep step, VolumeMoveReconciler.StepOutcome outcome, String message) {
    if (!leader.leads()) return succeededFuture();
    return commits
        .submitInternal(
            proposal -> VolumeMoveReconciler.recordStep(proposal, step.move(), outcome, message))
        .onFailure(cause -> LOG.warn("Cannot record a step of a move: {}", cause.getMessage()))
        .mapEmpty();
  }

  private void discardLeftovers() {
    VolumesView volumes = VolumesView.of(view);
    for (NodeView node : view.nodes()) {
      for (String staging :
          Iterables.concat(
              volumes.leftoverStaging(node), new VolumeTombstones(view, node).obsolete())) {
        String key = node.id() + "/" + staging;
        if (!node.ready() || !discarding.add(key)) continue;
        agents
            .volumes()
            .ask(
                node.id(),
                VolumeRequest.newBuilder().setAction(VOLUME_ACTION_DISCARD).setStaging(staging),
                DISCARD_LIMIT)
            .onFailure(cause -> LOG.warn("Cannot remove {}: {}", staging, cause.getMessage()))
            .eventually(() -> vertx.timer(RETRY_WAIT.multipliedBy(10).toMillis()))
            .onComplete(done -> discarding.remove(key));
      }
    }
  }
}
