package dev.muster.state.hazelcast;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.state.ledger.RaftMemberStatus;
import dev.muster.state.work.PeriodicWorker;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Vertx;
import io.vertx.core.net.SocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts and restarts this manager's Hazelcast member, so that it is always in the Hazelcast cluster of the ledger's leader.
 *
 * <p>The leader's member holds all the data, and the others are lite members. A new leader starts a new Hazelcast cluster and fills it from the ledger, and a member that loses its leader restarts. So partitions are never migrated or merged, which is when Hazelcast can lose writes.
 */
public final class HazelcastMemberSupervisor implements Supplier<HazelcastMaps> {
  private static final Logger LOG = LoggerFactory.getLogger(HazelcastMemberSupervisor.class);

  private record Seated(HazelcastMemberIdentity seating, HazelcastMaps grid) {}

  private record Way(int seat, String host, int port) {}

  private final Vertx vertx;
  private final TlsCredentials manager;
  private final LedgerMembership group;
  private final Supplier<List<ManagerRecord>> managers;
  private final LoopbackAddresses addresses;
  private final PeriodicWorker routine;
  private final Map<Way, TlsTunnel> entrances = new HashMap<>();
  private final CompletableFuture<Void> settled = new CompletableFuture<>();
  private volatile @Nullable Seated seated;

  public HazelcastMemberSupervisor(
      Vertx vertx,
      TlsCredentials manager,
      LedgerMembership group,
      Supplier<List<ManagerRecord>> managers,
      Duration period) {
    this.vertx = vertx;
    this.manager = manager;
    this.group = group;
    this.managers = managers;
    addresses = new LoopbackAddresses(manager.identity().cluster());
    routine =
        new PeriodicWorker("muster-grid", "joining the leader's Hazelcast", period, due -> step());
    group.watch(routine::wake);
  }

  /**
   * Completes once the member runs, or at once if this manager is not yet known to lead.
   */
  public CompletableFuture<Void> start() {
    if (!group.standing().leads()) settled.complete(null);
    routine.start();
    return settled;
  }

  @Override
  public HazelcastMaps get() {
    return asIt(seating -> true);
  }

  /**
   * The local member's maps if it holds the data. Otherwise throws {@link PeriodicWorker.Idle}.
   */
  public HazelcastMaps hosted() {
    return asIt(HazelcastMemberIdentity::hosts);
  }

  /**
   * The local member's maps if it is a lite member. Otherwise throws {@link PeriodicWorker.Idle}.
   */
  public HazelcastMaps joined() {
    return asIt(seating -> !seating.hosts());
  }

  /**
   * The member's loopback port, or zero while no member runs.
   */
  public int port() {
    Seated now = seated;
    return now == null ? 0 : now.grid().memberPort();
  }

  /**
   * Blocks until the member has shut down.
   */
  public void close() {
    routine.stop();
    routine.awaitStop();
    leave();
    entrances.values().forEach(TlsTunnel::close);
  }

  private HazelcastMaps asIt(Predicate<HazelcastMemberIdentity> wanted) {
    Seated now = seated;
    if (now == null || !wanted.test(now.seating())) throw new PeriodicWorker.Idle();
    return now.grid();
  }

  private void step() {
    List<ManagerRecord> all = managers.get();
    openEntrances(all);
    Optional<HazelcastMemberIdentity> wanted = seating(all);
    Seated now = seated;
    if (wanted.isEmpty()) return;
    if (now != null
        && now.seating().equals(wanted.get())
        && now.grid().hostedBy(wanted.get().leader())) return;
    leave();
    LOG.debug("Starting Hazelcast as {}", wanted.get());
    try {
      seated = new Seated(wanted.get(), HazelcastMaps.startMember(wanted.get()));
      settled.complete(null);
    } catch (RuntimeException e) {
      settled.completeExceptionally(e);
      throw e;
    }
  }

  private Optional<HazelcastMemberIdentity> seating(List<ManagerRecord> all) {
    RaftMemberStatus standing = group.standing();
    Optional<ManagerRecord> own = find(all, group.member());
    if (own.isEmpty())
      return standing.leads()
          ? Optional.of(HazelcastMemberIdentity.alone(manager.identity()))
          : Optional.empty();
    return find(all, standing.leader())
        .map(
            leader ->
                new HazelcastMemberIdentity(
                    addresses,
                    own.get().getNodeId(),
                    own.get().getSeat(),
                    leader.getNodeId(),
                    leader.getSeat()));
  }

  private void openEntrances(List<ManagerRecord> all) {
    Set<Way> ways =
        all.stream()
            .filter(other -> !other.getMember().equals(group.member()))
            .map(other -> new Way(other.getSeat(), other.getHost(), other.getTunnelPort()))
            .collect(toSet());
    for (Way gone : List.copyOf(Sets.difference(entrances.keySet(), ways)))
      requireNonNull(entrances.remove(gone)).close().await();
    for (Way way : List.copyOf(Sets.difference(ways, entrances.keySet()))) {
      var near =
          SocketAddress.inetSocketAddress(
              LoopbackAddresses.MEMBER_PORT, addresses.ofSeat(way.seat()));
      entrances.put(way, TlsTunnel.entrance(vertx, manager, near, way.host(), way.port()).await());
    }
  }

  private void leave() {
    Seated old = seated;
    seated = null;
    if (old != null) old.grid().close();
  }

  private static Optional<ManagerRecord> find(List<ManagerRecord> all, String member) {
    return all.stream().filter(one -> one.getMember().equals(member)).findAny();
  }
}
