package dev.muster.state;

import dev.muster.model.view.RecordKind;
import dev.muster.state.hazelcast.ControllerPresence;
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
 * Leader election for one controller role, such as the scheduler. The lease record's version is the epoch, and every commit is conditional on it, so a controller that has been replaced can change nothing. Heartbeats go through Hazelcast, and the ledger is written only when the holder changes.
 */
final class ControllerLease {
  enum Standing {
    OUT_OF_TOUCH,
    STANDING_BY,
    ACTING
  }

  private static final Logger LOG = LoggerFactory.getLogger(ControllerLease.class);

  private final String role;
  private final String self = UUID.randomUUID().toString();
  private final Key key;
  private final Context context;
  private final StateReplica replica;
  private final ControllerPresence presence;
  private final StateTimeouts timing;
  private final Runnable gained;
  // Zero unless this controller knows that it holds the lease.
  private volatile long epoch;
  private volatile long announced = System.nanoTime();
  private boolean announcing;
  private boolean claiming;
  private boolean released;

  ControllerLease(
      String role,
      Context context,
      StateReplica replica,
      ControllerPresence presence,
      StateTimeouts timing,
      Runnable gained) {
    this.role = role;
    this.key = RecordKind.LEASE.key(role);
    this.context = context;
    this.replica = replica;
    this.presence = presence;
    this.timing = timing;
    this.gained = gained;
  }

  /**
   * Safe to call from any thread.
   */
  Standing standing() {
    if (System.nanoTime() - announced > timing.presence().toNanos()) return Standing.OUT_OF_TOUCH;
    return epoch == 0 ? Standing.STANDING_BY : Standing.ACTING;
  }

  boolean held() {
    return epoch != 0 && replica.view().version(key) == epoch;
  }

  /**
   * Adds to the batch the condition that this controller still holds the lease.
   */
  Batch guard(Batch batch) {
    return batch.toBuilder().addConditions(0, condition(epoch)).build();
  }

  /**
   * Stops acting until the lease is acquired again. The new epoch fences off any commit still in flight, and a view that shows the new epoch also shows every commit that was applied.
   */
  void renounce() {
    epoch = 0;
  }

  /**
   * Sends a heartbeat, and acquires the lease unless a live controller holds it.
   */
  void beat() {
    if (epoch != 0 && !held()) {
      LOG.warn("Another {} has taken over; this one stands by", role);
      renounce();
    }
    if (announcing || released) return;
    announcing = true;
    onContext(presence.announce(self, timing.presence()))
        .andThen(done -> announcing = false)
        .onSuccess(done -> announced = System.nanoTime())
        .onSuccess(done -> claim())
        .onFailure(failure -> LOG.debug("The {} could not give a sign of life", role, failure));
  }

  /**
   * Gives up the lease at shutdown, so that a standby can take over at once.
   */
  Future<Void> release() {
    released = true;
    renounce();
    return onContext(
            presence.withdraw(self).orTimeout(timing.farewell().toMillis(), TimeUnit.MILLISECONDS))
        .otherwiseEmpty();
  }

  private void claim() {
    if (held() || claiming || released) return;
    claiming = true;
    long seen = replica.view().version(key);
    vacant()
        .compose(vacant -> vacant && !released ? take(seen) : Future.succeededFuture())
        .andThen(done -> claiming = false)
        .onFailure(failure -> LOG.debug("The {} did not get the lease", role, failure));
  }

  private Future<Boolean> vacant() {
    String holder =
        replica.view().find(RecordKind.LEASE, role).map(LeaseRecord::getHolder).orElse(self);
    if (holder.equals(self)) return Future.succeededFuture(true);
    return onContext(presence.isPresent(holder)).map(present -> !present);
  }

  private Future<Void> take(long seen) {
    Entry lease =
        RecordKind.LEASE.wrap(LeaseRecord.newBuilder().setRole(role).setHolder(self).build());
    Batch batch =
        Batch.newBuilder()
            .addConditions(condition(seen))
            .addWrites(Write.newBuilder().setKey(key).setEntry(lease))
            .build();
    return replica
        .commit(batch)
        .onSuccess(
            index -> {
              if (released) return;
              LOG.info("Acting as the {}", role);
              epoch = index;
              gained.run();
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
