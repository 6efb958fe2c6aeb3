package dev.muster.state;

import dev.muster.model.view.RecordKind;
import dev.muster.state.hazelcast.ControllerHeartbeats;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.Condition;
import dev.muster.store.v1.Entry;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.LeaseRecord;
import dev.muster.store.v1.Write;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Leader election for one controller role, such as the scheduler. The lease record's version is the
 * epoch, and every commit is conditional on it, so a controller that has been replaced can change
 * nothing. Heartbeats go through Hazelcast, and the ledger is written only when the holder changes.
 */
final class ControllerLease {

  private static final Logger LOG = LoggerFactory.getLogger(ControllerLease.class);

  private final String role;
  private final String holderId = UUID.randomUUID().toString();
  private final Key key;
  private final Context context;
  private final StateReplica replica;
  private final ControllerHeartbeats presence;
  private final StateTimeouts timeouts;
  private final Runnable onAcquired;
  // Zero unless this controller knows that it holds the lease.
  private volatile long epoch;
  private volatile long lastHeartbeatNanos = System.nanoTime();
  private boolean heartbeatInFlight;
  private boolean acquiring;
  private boolean released;

  ControllerLease(
      String role,
      Context context,
      StateReplica replica,
      ControllerHeartbeats presence,
      StateTimeouts timeouts,
      Runnable onAcquired) {
    this.role = role;
    this.key = RecordKind.LEASE.key(role);
    this.context = context;
    this.replica = replica;
    this.presence = presence;
    this.timeouts = timeouts;
    this.onAcquired = onAcquired;
  }

  /** Whether heartbeats reach Hazelcast. Safe to call from any thread. */
  boolean isConnected() {
    return System.nanoTime() - lastHeartbeatNanos <= timeouts.heartbeatExpiry().toNanos();
  }

  /** Whether this controller believes that it holds the lease. Safe to call from any thread. */
  boolean isActive() {
    return isConnected() && epoch != 0;
  }

  boolean isHeld() {
    return epoch != 0 && replica.view().version(key) == epoch;
  }

  /** Adds to the batch the condition that this controller still holds the lease. */
  Batch withEpochCondition(Batch batch) {
    return batch.toBuilder().addConditions(0, condition(epoch)).build();
  }

  /**
   * Stops acting until the lease is acquired again. The new epoch invalidates any commit still in
   * flight, and a view that shows the new epoch also shows every commit that was applied.
   */
  void stepDown() {
    epoch = 0;
  }

  /** Sends a heartbeat, and acquires the lease unless a live controller holds it. */
  void heartbeat() {
    if (epoch != 0 && !isHeld()) {
      LOG.warn("Another {} has taken over; this one stands by", role);
      stepDown();
    }
    if (heartbeatInFlight || released) return;
    heartbeatInFlight = true;
    onContext(presence.heartbeat(holderId, timeouts.heartbeatExpiry()))
        .andThen(done -> heartbeatInFlight = false)
        .onSuccess(done -> lastHeartbeatNanos = System.nanoTime())
        .onSuccess(done -> tryAcquire())
        .onFailure(failure -> LOG.debug("The {} could not send a heartbeat", role, failure));
  }

  /** Gives up the lease at shutdown, so that a standby can take over at once. */
  Future<Void> release() {
    released = true;
    stepDown();
    long millis = timeouts.leaseRelease().toMillis();
    return onContext(presence.withdraw(holderId).orTimeout(millis, TimeUnit.MILLISECONDS))
        .otherwiseEmpty();
  }

  private void tryAcquire() {
    if (isHeld() || acquiring || released) return;
    acquiring = true;
    long seenVersion = replica.view().version(key);
    isVacant()
        .compose(vacant -> vacant && !released ? acquire(seenVersion) : Future.succeededFuture())
        .andThen(done -> acquiring = false)
        .onFailure(failure -> LOG.debug("The {} did not get the lease", role, failure));
  }

  private Future<Boolean> isVacant() {
    String holder =
        replica.view().find(RecordKind.LEASE, role).map(LeaseRecord::getHolder).orElse(holderId);
    if (holder.equals(holderId)) return Future.succeededFuture(true);
    return onContext(presence.isPresent(holder)).map(present -> !present);
  }

  private Future<Void> acquire(long seenVersion) {
    Entry lease =
        RecordKind.LEASE.wrap(LeaseRecord.newBuilder().setRole(role).setHolder(holderId).build());
    Batch batch =
        Batch.newBuilder()
            .addConditions(condition(seenVersion))
            .addWrites(Write.newBuilder().setKey(key).setEntry(lease))
            .build();
    return replica
        .commit(batch)
        .onSuccess(
            index -> {
              if (released) return;
              LOG.info("Acting as the {}", role);
              epoch = index;
              onAcquired.run();
            })
        .mapEmpty();
  }

  private Condition condition(long version) {
    return Condition.newBuilder().setKey(key).setVersion(version).build();
  }

  private <T> Future<T> onContext(CompletableFuture<T> call) {
    return Future.fromCompletionStage(call, context);
  }
}
