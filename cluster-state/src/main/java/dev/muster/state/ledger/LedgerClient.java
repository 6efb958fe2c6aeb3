package dev.muster.state.ledger;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.trust.CredentialSource;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.ratis.client.RaftClient;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.retry.RetryPolicies;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends batches to a ledger member in another process, one at a time. */
public final class LedgerClient implements LedgerWriter, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LedgerClient.class);
  private static final int QUEUE_SIZE = 1_024;
  private static final ThreadFactory THREADS =
      new ThreadFactoryBuilder().setNameFormat("muster-ledger-client").setDaemon(true).build();

  private final CredentialSource credentials;
  private final RaftPeer member;
  private final Duration attemptTimeout;
  private final ExecutorService sender =
      new ThreadPoolExecutor(
          1, 1, 0, TimeUnit.SECONDS, new ArrayBlockingQueue<>(QUEUE_SIZE), THREADS) {
        @Override
        protected void terminated() {
          // Closing a connection waits for the peer, and must not block the caller of close().
          THREADS.newThread(LedgerClient.this::disconnect).start();
        }
      };
  private volatile @Nullable RaftClient connection;

  public LedgerClient(
      CredentialSource credentials, String host, int port, Duration attemptTimeout) {
    this.credentials = credentials;
    this.attemptTimeout = attemptTimeout;
    member = new RaftVoter("member", host, port).peer();
  }

  @Override
  public CompletableFuture<BatchOutcome> send(Batch batch) {
    try {
      return CompletableFuture.supplyAsync(() -> attempt(batch), sender);
    } catch (RejectedExecutionException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  @Override
  public void close() {
    sender.shutdownNow();
  }

  private BatchOutcome attempt(Batch batch) {
    try {
      RaftClient client = connection;
      if (client == null) {
        client = connect(group());
        connection = client;
      }
      return RatisConfig.outcome(client.io().send(RatisConfig.message(batch)));
    } catch (IOException | RuntimeException e) {
      // After a failure a Ratis client backs off for a long time, and may have replaced the address
      // it was given with the member's listen address. A new client does neither.
      disconnect();
      throw new CompletionException(e);
    }
  }

  /** Asks the member for its Raft group's id, which changes with each restore. */
  private RaftGroupId group() throws IOException {
    try (RaftClient client = connect(RaftGroupId.randomId())) {
      return client.getGroupManagementApi(member.getId()).list().getGroupIds().get(0);
    } catch (RuntimeException failure) {
      throw new IOException(failure);
    }
  }

  private RaftClient connect(RaftGroupId group) {
    return RaftClient.newBuilder()
        .setRaftGroup(RaftGroup.valueOf(group, member))
        .setProperties(RatisConfig.client(attemptTimeout))
        .setParameters(RatisConfig.tls(credentials))
        .setRetryPolicy(RetryPolicies.noRetry())
        .build();
  }

  private void disconnect() {
    RaftClient client = connection;
    connection = null;
    try {
      if (client != null) client.close();
    } catch (IOException e) {
      LOG.debug("The connection to the ledger did not close cleanly", e);
    }
  }
}
