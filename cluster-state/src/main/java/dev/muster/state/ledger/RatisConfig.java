package dev.muster.state.ledger;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.CredentialSource;
import dev.muster.trust.CurrentKeyManager;
import dev.muster.trust.CurrentTrustManager;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.ratis.client.RaftClientConfigKeys;
import org.apache.ratis.conf.Parameters;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.grpc.GrpcConfigKeys;
import org.apache.ratis.grpc.GrpcTlsConfig;
import org.apache.ratis.metrics.MetricRegistries;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.server.RaftServerConfigKeys.Log;
import org.apache.ratis.server.RaftServerConfigKeys.Rpc;
import org.apache.ratis.server.RaftServerConfigKeys.Snapshot;
import org.apache.ratis.server.RaftServerConfigKeys.ThreadPool;
import org.apache.ratis.thirdparty.com.google.protobuf.UnsafeByteOperations;
import org.apache.ratis.thirdparty.io.netty.handler.ssl.SslProvider;
import org.apache.ratis.util.SizeInBytes;
import org.apache.ratis.util.TimeDuration;

/**
 * Ratis's settings for ledger members and clients, and the conversion of messages to and from
 * Ratis's.
 */
final class RatisConfig {
  // Room for the request id and for Ratis's own fields.
  private static final int ENTRY_BYTES = LedgerWriter.MAX_BATCH_BYTES + 4096;

  /**
   * How long a leader may be silent before an election, and a follower before it is unreachable.
   */
  static final Duration MAX_ELECTION_TIMEOUT = Duration.ofSeconds(2);

  /**
   * The leader's lease: how long after answering a follower votes for nobody else, less a margin
   * for network delay.
   */
  static final Duration LEADER_LEASE = MAX_ELECTION_TIMEOUT.multipliedBy(2).dividedBy(5);

  private static final TimeDuration NEVER = TimeDuration.valueOf(36_500, TimeUnit.DAYS);

  // Kept in a field, because a logger that is garbage-collected loses its level.
  private static final Logger GRPC_LOG = Logger.getLogger("org.apache.ratis.thirdparty");

  static {
    // Ratis's shaded gRPC bypasses SLF4J and logs straight to the terminal.
    GRPC_LOG.setLevel(Level.SEVERE);
    // Without a reporter, Ratis starts JMX to publish its metrics, which nothing reads.
    MetricRegistries.global().addReporterRegistration(registry -> {}, registry -> {});
  }

  private RatisConfig() {}

  static Message message(MessageLite content) {
    return Message.valueOf(UnsafeByteOperations.unsafeWrap(content.toByteArray()));
  }

  static RaftClientReply requireSuccess(RaftClientReply reply) {
    if (reply.isSuccess()) return reply;
    throw new UncheckedIOException(
        Objects.requireNonNullElse(reply.getException(), new IOException("it was refused")));
  }

  static BatchOutcome outcome(RaftClientReply reply) {
    try {
      return BatchOutcome.parseFrom(
          requireSuccess(reply).getMessage().getContent().asReadOnlyByteBuffer());
    } catch (InvalidProtocolBufferException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Mutual TLS that accepts only managers, since any peer that connects may write anything. */
  static Parameters tls(CredentialSource credentials) {
    GrpcTlsConfig.Builder tls = GrpcTlsConfig.newBuilder();
    tls.setKeyManager(new CurrentKeyManager(credentials));
    tls.setTrustManager(new CurrentTrustManager(credentials, CertificateRole.MANAGER));
    tls.setMutualTls(true);
    // The default is a native library that Ratis ships for Linux only.
    tls.setSslProvider(SslProvider.JDK);
    var parameters = new Parameters();
    GrpcConfigKeys.TLS.setConf(parameters, tls.build());
    return parameters;
  }

  static RaftProperties client(Duration requestTimeout) {
    var properties = new RaftProperties();
    GrpcConfigKeys.Client.setWorkerGroupSize(properties, 0);
    RaftClientConfigKeys.Rpc.setRequestTimeout(properties, millis(requestTimeout.toMillis()));
    return properties;
  }

  static RaftProperties server(
      Path folder, RaftVoter self, CompactionPolicy compaction, boolean soleVoter) {
    var properties = new RaftProperties();
    RaftServerConfigKeys.setStorageDir(properties, List.of(folder.toFile()));
    GrpcConfigKeys.Server.setHost(properties, self.host());
    GrpcConfigKeys.Server.setPort(properties, self.port());
    tuneElections(properties, soleVoter);
    tuneReplication(properties);
    tuneLog(properties, compaction);
    tuneThreads(properties);
    return properties;
  }

  /**
   * Lets a leader that has lost its quorum stand again soon, since it may be the only member whose
   * log can win. Ratis has one setting for that wait, which a group's member reads, and for the
   * pause that ends a lead, which the server reads earlier. Call this between the two.
   */
  static void allowReelection(RaftProperties properties) {
    RaftServerConfigKeys.LeaderElection.setLeaderStepDownWaitTime(
        properties, millis(MAX_ELECTION_TIMEOUT.plusSeconds(1).toMillis()));
  }

  private static void tuneReplication(RaftProperties properties) {
    RaftServerConfigKeys.Read.setOption(properties, RaftServerConfigKeys.Read.Option.LINEARIZABLE);
    // The default backs off for seconds, which delays a member that has come back.
    Log.Appender.setRetryPolicy(properties, "1ms,10, 400ms," + Integer.MAX_VALUE);
    Log.Appender.setSnapshotChunkSizeMax(properties, SizeInBytes.valueOf(1 << 20));
    RaftServerConfigKeys.setStagingTimeout(properties, millis(10_000));
  }

  private static void tuneElections(RaftProperties properties, boolean soleVoter) {
    long maxTimeout = MAX_ELECTION_TIMEOUT.toMillis();
    Rpc.setTimeoutMin(properties, millis(maxTimeout / 2));
    Rpc.setTimeoutMax(properties, millis(maxTimeout));
    // An only member has nobody to wait for. In a group, this also limits how long votes may take.
    Rpc.setFirstElectionTimeoutMin(properties, millis(soleVoter ? 10 : maxTimeout / 2));
    Rpc.setFirstElectionTimeoutMax(properties, millis(soleVoter ? 20 : maxTimeout));
    // A pause alone does not end a lead. In a group, a lost quorum or a later term does.
    RaftServerConfigKeys.LeaderElection.setLeaderStepDownWaitTime(properties, NEVER);
    // Ratis would shut down for good after a long pause, such as a suspended laptop's.
    RaftServerConfigKeys.setCloseThreshold(properties, NEVER);
  }

  private static void tuneLog(RaftProperties properties, CompactionPolicy compaction) {
    Log.setUnsafeFlushEnabled(properties, false);
    // Entries that only record the commit index would double the fsyncs.
    Log.setLogMetadataEnabled(properties, false);
    Log.Appender.setBufferByteLimit(properties, SizeInBytes.valueOf(ENTRY_BYTES));
    Log.setWriteBufferSize(properties, SizeInBytes.valueOf(ENTRY_BYTES + Long.BYTES));
    Log.setSegmentSizeMax(properties, SizeInBytes.valueOf(compaction.segmentBytes()));
    Log.setPreallocatedSize(properties, SizeInBytes.valueOf(compaction.segmentBytes() / 4));
    Log.setSegmentCacheNumMax(properties, 1);
    Log.setPurgeUptoSnapshotIndex(properties, true);
    Log.setPurgeGap(properties, 1);
    Snapshot.setAutoTriggerEnabled(properties, true);
    Snapshot.setAutoTriggerThreshold(properties, compaction.entries());
    Snapshot.setCreationGap(properties, 1);
    Snapshot.setRetentionFileNum(properties, 1);
    Snapshot.setTriggerWhenStopEnabled(properties, false);
    // The ledger recognizes a resent batch by its request id, so this cache only costs memory.
    RaftServerConfigKeys.RetryCache.setExpiryTime(properties, millis(5000));
  }

  private static void tuneThreads(RaftProperties properties) {
    // Zero shares gRPC's event loops. Ratis's own loops would delay every close by seconds.
    GrpcConfigKeys.Server.setBossGroupSize(properties, 0);
    GrpcConfigKeys.Server.setWorkerGroupSize(properties, 0);
    GrpcConfigKeys.Server.setAsyncRequestThreadPoolSize(properties, 2);
    ThreadPool.setClientCached(properties, false);
    ThreadPool.setClientSize(properties, 2);
  }

  private static TimeDuration millis(long millis) {
    return TimeDuration.valueOf(millis, TimeUnit.MILLISECONDS);
  }
}
