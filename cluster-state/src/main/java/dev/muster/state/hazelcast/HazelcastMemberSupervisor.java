package dev.muster.state.hazelcast;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.state.ledger.RaftMemberStatus;
import dev.muster.state.work.PeriodicWorker;
import dev.muster.state.work.PeriodicWorker.IdleException;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.CredentialSource;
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
 * Starts and restarts this manager's Hazelcast member, so that it is always in the Hazelcast
 * cluster of the ledger's leader.
 *
 * <p>The leader's member holds all the data, and the others are lite members. A new leader starts a
 * new Hazelcast cluster and fills it from the ledger, and a member that loses its leader restarts.
 * So partitions are never migrated or merged, which is when Hazelcast can lose writes.
 */
public final class HazelcastMemberSupervisor implements Supplier<HazelcastMaps> {
  private static final Logger LOG = LoggerFactory.getLogger(HazelcastMemberSupervisor.class);

  private record RunningMember(HazelcastMemberIdentity identity, HazelcastMaps maps) {}

  private record TunnelTarget(int memberNumber, String host, int port) {}

  private final Vertx vertx;
  private final CredentialSource credentials;
  private final LedgerMembership membership;
  private final Supplier<List<ManagerRecord>> managers;
  private final HazelcastLoopbackAddresses addresses;
  private final PeriodicWorker worker;
  private final Map<TunnelTarget, TlsTunnel> tunnels = new HashMap<>();
  private final CompletableFuture<Void> started = new CompletableFuture<>();
  private volatile @Nullable RunningMember running;

  public HazelcastMemberSupervisor(
      Vertx vertx,
      CredentialSource credentials,
      LedgerMembership membership,
      Supplier<List<ManagerRecord>> managers,
      Duration period) {
    this.vertx = vertx;
    this.credentials = credentials;
    this.membership = membership;
    this.managers = managers;
    addresses = new HazelcastLoopbackAddresses(credentials.current().identity().cluster());
    worker =
        new PeriodicWorker(
            "muster-hazelcast", "joining the leader's Hazelcast", period, due -> step());
    membership.watch(worker::wake);
  }

  /** Completes once the member runs, or at once if this manager is not yet known to lead. */
  public CompletableFuture<Void> start() {
    if (!membership.status().isLeader()) started.complete(null);
    worker.start();
    return started;
  }

  @Override
  public HazelcastMaps get() {
    return mapsIf(identity -> true);
  }

  /** The local member's maps if it holds the data. Otherwise throws {@link IdleException}. */
  public HazelcastMaps dataMember() {
    return mapsIf(HazelcastMemberIdentity::holdsData);
  }

  /** The local member's maps if it is a lite member. Otherwise throws {@link IdleException}. */
  public HazelcastMaps liteMember() {
    return mapsIf(identity -> !identity.holdsData());
  }

  /** The member's loopback port, or zero while no member runs. */
  public int port() {
    RunningMember now = running;
    return now == null ? 0 : now.maps().memberPort();
  }

  /** Blocks until the member has shut down. */
  public void close() {
    worker.stop();
    worker.awaitStop();
    stopMember();
    tunnels.values().forEach(TlsTunnel::close);
  }

  private HazelcastMaps mapsIf(Predicate<HazelcastMemberIdentity> wanted) {
    RunningMember now = running;
    if (now == null || !wanted.test(now.identity())) throw new IdleException();
    return now.maps();
  }

  private void step() {
    List<ManagerRecord> all = managers.get();
    reconcileTunnels(all);
    Optional<HazelcastMemberIdentity> wanted = identity(all);
    RunningMember now = running;
    if (wanted.isEmpty()) return;
    if (now != null
        && now.identity().equals(wanted.get())
        && now.maps().isHostedBy(wanted.get().leader())) return;
    stopMember();
    LOG.debug("Starting Hazelcast as {}", wanted.get());
    try {
      running = new RunningMember(wanted.get(), HazelcastMaps.startMember(wanted.get()));
      started.complete(null);
    } catch (RuntimeException e) {
      started.completeExceptionally(e);
      throw e;
    }
  }

  private Optional<HazelcastMemberIdentity> identity(List<ManagerRecord> all) {
    RaftMemberStatus status = membership.status();
    Optional<ManagerRecord> own = find(all, membership.memberId());
    if (own.isEmpty())
      return status.isLeader()
          ? Optional.of(HazelcastMemberIdentity.ofSoleManager(credentials.current().identity()))
          : Optional.empty();
    ManagerRecord self = own.get();
    return find(all, status.leader())
        .map(
            leader ->
                new HazelcastMemberIdentity(
                    addresses,
                    self.getNodeId(),
                    self.getMemberNumber(),
                    leader.getNodeId(),
                    leader.getMemberNumber()));
  }

  private void reconcileTunnels(List<ManagerRecord> all) {
    Set<TunnelTarget> targets =
        all.stream()
            .filter(other -> !other.getMember().equals(membership.memberId()))
            .map(
                other ->
                    new TunnelTarget(
                        other.getMemberNumber(), other.getHost(), other.getTunnelPort()))
            .collect(toSet());
    for (TunnelTarget gone : List.copyOf(Sets.difference(tunnels.keySet(), targets)))
      requireNonNull(tunnels.remove(gone)).close().await();
    for (TunnelTarget target : List.copyOf(Sets.difference(targets, tunnels.keySet()))) {
      var localAddress =
          SocketAddress.inetSocketAddress(
              HazelcastLoopbackAddresses.MEMBER_PORT, addresses.ofMember(target.memberNumber()));
      tunnels.put(
          target,
          TlsTunnel.openClientEnd(vertx, credentials, localAddress, target.host(), target.port())
              .await());
    }
  }

  private void stopMember() {
    RunningMember old = running;
    running = null;
    if (old != null) old.maps().close();
  }

  private static Optional<ManagerRecord> find(List<ManagerRecord> all, String member) {
    return all.stream().filter(one -> one.getMember().equals(member)).findAny();
  }
}
