package dev.muster.gateway.volumes;

import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_REMOVE;
import static io.vertx.core.Future.failedFuture;

import dev.muster.gateway.agents.VolumeRelay;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.protocol.v1.VolumeAction;
import dev.muster.protocol.v1.VolumeRequest;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.VolumeNames;
import dev.muster.state.commit.CommitQueue;
import dev.muster.store.v1.VolumeLock;
import dev.muster.streams.TransferStream;
import dev.muster.time.SteadyClock;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/** Runs a call's work on a volume under a lock in the ledger, and knows which locks are in use. */
final class VolumeLockHolder {
  private static final Duration CHANGE_LIMIT = Duration.ofMinutes(4);
  private static final Duration REPORT_LIMIT = Duration.ofSeconds(15);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  private final Vertx vertx;
  private final ClusterView view;
  private final CommitQueue commits;
  private final VolumeRelay relay;
  private final RandomGenerator random;
  private final Set<String> heldLocks = new HashSet<>();

  VolumeLockHolder(
      Vertx vertx,
      ClusterView view,
      CommitQueue commits,
      VolumeRelay relay,
      RandomGenerator random) {
    this.vertx = vertx;
    this.view = view;
    this.commits = commits;
    this.relay = relay;
    this.random = random;
  }

  Set<String> heldLocks() {
    return Collections.unmodifiableSet(heldLocks);
  }

  VolumeLock.Builder newLock(String volume, NodeView node, String purpose) {
    return VolumeLock.newBuilder()
        .setId(ObjectNames.newId(random))
        .setVolume(volume)
        .setNodeId(node.id())
        .setPurpose(purpose);
  }

  static VolumeRequest.Builder request(VolumeAction action, VolumeLock lock) {
    return VolumeRequest.newBuilder().setAction(action).setVolume(lock.getVolume());
  }

  /** A lock that is no longer held is released by the {@link VolumeSupervisor}, if not here. */
  Future<Void> withLock(
      CertificateIdentity caller, VolumeLock lock, Runnable check, Supplier<Future<Void>> work) {
    heldLocks.add(lock.getId());
    return commits
        .submit(
            caller.name(),
            proposal -> {
              check.run();
              VolumeLocks.acquire(proposal, lock);
              return lock;
            })
        .compose(
            locked -> {
              VolumeLocks.requireUnused(view, lock);
              return work.get();
            })
        .compose(
            done ->
                commits.submit(
                    caller.name(),
                    proposal -> {
                      VolumeLocks.complete(proposal, lock);
                      return lock;
                    }))
        .andThen(done -> heldLocks.remove(lock.getId()))
        .eventually(
            () -> commits.submitInternal(proposal -> VolumeLocks.release(proposal, lock.getId())))
        .recover(VolumeLockHolder::toApiException)
        .mapEmpty();
  }

  /** Has the agent install or remove the volume, and waits for the report that shows it. */
  Future<Void> change(VolumeLock lock, VolumeRequest.Builder request) {
    boolean present = request.getAction() != VOLUME_ACTION_REMOVE;
    return relay
        .ask(lock.getNodeId(), request, CHANGE_LIMIT)
        .compose(changed -> awaitReport(lock, present));
  }

  /** The scheduler goes by reports, so a deploy that follows at once must find this one. */
  private Future<Void> awaitReport(VolumeLock lock, boolean present) {
    Instant deadline = SteadyClock.now().plus(REPORT_LIMIT);
    BooleanSupplier reported =
        () ->
            VolumeNames.isNamedByEngine(lock.getVolume())
                || view.hasNode(
                    lock.getNodeId(),
                    node -> node.status().getVolumesList().contains(lock.getVolume()) == present);
    return TransferStream.repeat(
        vertx.getOrCreateContext(),
        () ->
            vertx
                .timer(POLL_INTERVAL.toMillis())
                .map(fired -> reported.getAsBoolean() || SteadyClock.now().isAfter(deadline)));
  }

  private static <T> Future<T> toApiException(Throwable cause) {
    if (cause instanceof ApiException) return failedFuture(cause);
    String message = String.valueOf(cause.getMessage());
    return failedFuture(
        cause instanceof VolumeRelay.AgentFailure
            ? ApiException.refused(message)
            : new ApiException(
                ErrorCode.UNKNOWN,
                "the transfer broke off: " + message + ". `muster volume ls` shows what is there"));
  }
}
