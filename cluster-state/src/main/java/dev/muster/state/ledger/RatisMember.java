package dev.muster.state.ledger;

import static java.util.stream.Collectors.toSet;

import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.store.v1.Condition;
import dev.muster.trust.CredentialSource;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.proto.RaftProtos.RoleInfoProto;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.protocol.SetConfigurationRequest;
import org.apache.ratis.protocol.SnapshotManagementRequest;
import org.apache.ratis.protocol.TransferLeadershipRequest;
import org.apache.ratis.server.DivisionInfo;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.storage.RaftStorage.StartupOption;
import org.apache.ratis.util.ExitUtils;
import org.apache.ratis.util.function.CheckedFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Wraps one Ratis server from open to close. {@link LedgerServer} opens a new one after a failure.
 * Opening and closing block.
 */
final class RatisMember implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RatisMember.class);

  // Long enough to replay the log or write a snapshot on a slow disk.
  static final Duration SLOW_DISK_TIMEOUT = Duration.ofMinutes(1);

  /** A batch whose condition never holds, so it is replicated but changes nothing. */
  private static final Batch NO_OP =
      Batch.newBuilder().addConditions(Condition.newBuilder().setVersion(1)).build();

  private final ClientId client = ClientId.randomId();
  private final AtomicLong calls = new AtomicLong();
  private CompletableFuture<Boolean> confirmation = CompletableFuture.completedFuture(true);
  private final RaftGroupId group;
  private final LedgerStateMachine machine;
  private final RaftServer server;
  private final RaftServer.Division division;

  private RatisMember(RaftGroupId group, LedgerStateMachine machine, RaftServer server)
      throws IOException {
    this.group = group;
    this.machine = machine;
    this.server = server;
    division = server.getDivision(group);
    machine.setSnapshotRequester(this::requestSnapshot);
  }

  static RatisMember open(
      LedgerDataDir folder,
      LedgerStateMachine machine,
      CredentialSource credentials,
      RaftVoter self,
      CompactionPolicy compaction)
      throws IOException {
    // Ratis would otherwise end the process when it cannot listen.
    ExitUtils.disableSystemExit();
    // Only a founder names the voters. Other members get them from their log or from the leader.
    List<RaftPeer> founders = folder.isFounding() ? List.of(self.peer()) : List.of();
    RaftProperties properties =
        RatisConfig.server(folder.path(), self, compaction, folder.wasSoleVoter());
    RaftServer server =
        RaftServer.newBuilder()
            .setServerId(RaftPeerId.valueOf(self.member()))
            .setGroup(RaftGroup.valueOf(folder.group(), founders))
            .setOption(StartupOption.RECOVER)
            // Ratis asks for the state machine just before it creates the group's member.
            .setStateMachineRegistry(
                group -> {
                  RatisConfig.allowReelection(properties);
                  return machine;
                })
            .setProperties(properties)
            .setParameters(RatisConfig.tls(credentials))
            .build();
    try {
      // Ratis keeps the first address that it sees for a member, and the log begins with the
      // founder's listen address from when it was alone. So register the right addresses first.
      server.getServerRpc().addRaftPeers(peers(folder.initialPeers()));
      server.start();
      return new RatisMember(folder.group(), machine, server);
    } catch (IOException | RuntimeException e) {
      server.close();
      throw e;
    }
  }

  LedgerStateMachine machine() {
    return machine;
  }

  int port() {
    return server.getServerRpc().getInetSocketAddress().getPort();
  }

  RaftMemberStatus status() {
    DivisionInfo info = division.getInfo();
    RaftPeerId leader = info.getLeaderId();
    if (leader == null || !info.isAlive()) return RaftMemberStatus.leaderless("");
    boolean leads = info.isLeaderReady();
    boolean follows = info.isFollower() && !leader.equals(server.getId());
    if (!leads && !follows) return RaftMemberStatus.leaderless("");
    return new RaftMemberStatus(leads, leader.toString(), info.getCurrentTerm(), "");
  }

  List<RaftVoter> voters() {
    return division.getRaftConf().getCurrentPeers().stream().map(RaftVoter::of).toList();
  }

  Set<String> reachableVoters() {
    return respondedWithin(RatisConfig.MAX_ELECTION_TIMEOUT);
  }

  private Set<String> respondedWithin(Duration time) {
    RoleInfoProto role = division.getInfo().getRoleInfoProto();
    if (!role.hasLeaderInfo()) return Set.of();
    Stream<String> followers =
        role.getLeaderInfo().getFollowerInfoList().stream()
            .filter(follower -> follower.getLastRpcElapsedTimeMs() < time.toMillis())
            .map(follower -> follower.getId().getId().toStringUtf8());
    return Stream.concat(Stream.of(server.getId().toString()), followers).collect(toSet());
  }

  CompletableFuture<BatchOutcome> write(Batch batch) {
    return submit(RaftClientRequest.writeRequestType(), RatisConfig.message(batch))
        .thenApply(RatisConfig::outcome);
  }

  /** Completes once this member has applied all that the leader had committed. */
  CompletableFuture<?> readBarrier(boolean askFollowers) {
    if (!division.getInfo().isLeader())
      return submit(RaftClientRequest.readRequestType(), Message.EMPTY);
    // Ratis's own read contacts the followers only if something was committed since its last read.
    if (!askFollowers && respondedWithin(RatisConfig.LEADER_LEASE).size() * 2 > voters().size())
      return CompletableFuture.completedFuture(true);
    return write(NO_OP);
  }

  /** On the leader, makes the followers answer. Callers share a round that is under way. */
  synchronized CompletableFuture<Boolean> confirmLead() {
    if (!division.getInfo().isLeader()) return CompletableFuture.completedFuture(false);
    if (confirmation.isDone()) confirmation = write(NO_OP).thenApply(outcome -> true);
    return confirmation;
  }

  CompletableFuture<?> reconfigure(List<RaftVoter> voters) {
    List<RaftPeer> peers = peers(voters);
    return call(
        id ->
            server.setConfigurationAsync(
                new SetConfigurationRequest(client, server.getId(), group, id, peers)));
  }

  CompletableFuture<?> transferLeadership(String successor) {
    return call(
        id ->
            server.transferLeadershipAsync(
                new TransferLeadershipRequest(
                    client,
                    server.getId(),
                    group,
                    id,
                    RaftPeerId.valueOf(successor),
                    RatisConfig.MAX_ELECTION_TIMEOUT.toMillis())));
  }

  @Override
  public void close() {
    try {
      server.close();
    } catch (IOException e) {
      LOG.warn("The ledger did not close cleanly: {}", e.toString());
    }
  }

  private CompletableFuture<RaftClientReply> submit(RaftClientRequest.Type type, Message message) {
    return call(
        id ->
            server.submitClientRequestAsync(
                RaftClientRequest.newBuilder()
                    .setClientId(client)
                    .setServerId(server.getId())
                    .setGroupId(group)
                    .setCallId(id)
                    .setType(type)
                    .setMessage(message)
                    .build()));
  }

  private CompletableFuture<RaftClientReply> call(
      CheckedFunction<Long, CompletableFuture<RaftClientReply>, IOException> request) {
    try {
      return request.apply(calls.incrementAndGet()).thenApply(RatisConfig::requireSuccess);
    } catch (IOException | RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private void requestSnapshot() {
    var request =
        SnapshotManagementRequest.newCreate(
            client, server.getId(), group, calls.incrementAndGet(), SLOW_DISK_TIMEOUT.toMillis());
    // The result is not needed: Ratis logs a failed snapshot, and the growing log triggers another.
    var unused =
        CompletableFuture.completedFuture(request)
            .thenComposeAsync(server::snapshotManagementAsync);
  }

  private static List<RaftPeer> peers(List<RaftVoter> voters) {
    return voters.stream().map(RaftVoter::peer).toList();
  }
}
