package dev.muster.state.ledger;

import static java.util.stream.Collectors.toSet;

import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.store.v1.Condition;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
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
 * Wraps one Ratis server from open to close. {@link LedgerServer} opens a new one after a failure. Opening and closing block.
 */
final class RatisMember implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RatisMember.class);

  // Long enough to replay the log or write a snapshot on a slow disk.
  static final Duration PATIENCE = Duration.ofMinutes(1);

  /**
   * A batch whose condition never holds, so it is replicated but changes nothing.
   */
  private static final Batch NOTHING =
      Batch.newBuilder().addConditions(Condition.newBuilder().setVersion(1)).build();

  private final ClientId client = ClientId.randomId();
  private final AtomicLong calls = new AtomicLong();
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
    machine.onLongLog(this::askForSnapshot);
  }

  static RatisMember open(
      LedgerDataDir folder,
      LedgerStateMachine machine,
      TlsCredentials manager,
      RaftVoter self,
      CompactionPolicy compaction)
      throws IOException {
    // Ratis would otherwise end the process when it cannot listen.
    ExitUtils.disableSystemExit();
    // Only a founder names the voters. Other members get them from their log or from the leader.
    List<RaftPeer> founders = folder.founding() ? List.of(self.peer()) : List.of();
    RaftServer server =
        RaftServer.newBuilder()
            .setServerId(RaftPeerId.valueOf(self.member()))
            .setGroup(RaftGroup.valueOf(folder.group(), founders))
            .setOption(StartupOption.RECOVER)
            .setStateMachine(machine)
            .setProperties(RatisConfig.server(folder.path(), self, compaction, folder.alone()))
            .setParameters(RatisConfig.tls(manager))
            .build();
    try {
      // Ratis keeps the first address that it sees for a member, and the log begins with the
      // founder's listen address from when it was alone. So register the right addresses first.
      server.getServerRpc().addRaftPeers(folder.elders().stream().map(RaftVoter::peer).toList());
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

  RaftMemberStatus standing() {
    DivisionInfo info = division.getInfo();
    RaftPeerId leader = info.getLeaderId();
    if (leader == null || !info.isAlive()) return RaftMemberStatus.adrift("");
    if (info.isLeaderReady())
      return new RaftMemberStatus(
          RaftMemberStatus.Role.LEADING, leader.toString(), info.getCurrentTerm(), "");
    return info.isFollower() && !leader.equals(server.getId())
        ? new RaftMemberStatus(
            RaftMemberStatus.Role.FOLLOWING, leader.toString(), info.getCurrentTerm(), "")
        : RaftMemberStatus.adrift("");
  }

  List<RaftVoter> voters() {
    return division.getRaftConf().getCurrentPeers().stream().map(RaftVoter::of).toList();
  }

  Set<String> answering() {
    return heardWithin(RatisConfig.LONGEST_SILENCE);
  }

  private Set<String> heardWithin(Duration time) {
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
  CompletableFuture<?> confirm(boolean afresh) {
    if (!division.getInfo().isLeader())
      return submit(RaftClientRequest.readRequestType(), Message.EMPTY);
    // Ratis's own read contacts the followers only if something was committed since its last read.
    if (!afresh && heardWithin(RatisConfig.LEASE).size() * 2 > voters().size())
      return CompletableFuture.completedFuture(true);
    return write(NOTHING);
  }

  CompletableFuture<?> reconfigure(List<RaftVoter> voters) {
    List<RaftPeer> peers = voters.stream().map(RaftVoter::peer).toList();
    return call(
        id ->
            server.setConfigurationAsync(
                new SetConfigurationRequest(client, server.getId(), group, id, peers)));
  }

  CompletableFuture<?> handOver(String successor) {
    return call(
        id ->
            server.transferLeadershipAsync(
                new TransferLeadershipRequest(
                    client,
                    server.getId(),
                    group,
                    id,
                    RaftPeerId.valueOf(successor),
                    RatisConfig.LONGEST_SILENCE.toMillis())));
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
      return request.apply(calls.incrementAndGet()).thenApply(RatisConfig::succeeded);
    } catch (IOException | RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private void askForSnapshot() {
    var request =
        SnapshotManagementRequest.newCreate(
            client, server.getId(), group, calls.incrementAndGet(), PATIENCE.toMillis());
    // The result is not needed: Ratis logs a failed snapshot, and the growing log triggers another.
    var unused =
        CompletableFuture.completedFuture(request)
            .thenComposeAsync(server::snapshotManagementAsync);
  }
}
