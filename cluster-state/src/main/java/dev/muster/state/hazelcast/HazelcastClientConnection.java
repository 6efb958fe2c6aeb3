package dev.muster.state.hazelcast;

import com.hazelcast.client.HazelcastClient;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Supplies a Hazelcast client that connects through a TLS tunnel, and replaces the client whenever
 * it loses its connection.
 */
public final class HazelcastClientConnection implements Supplier<HazelcastMaps>, AutoCloseable {
  private final String cluster;
  private final TlsTunnel tunnel;
  private final Duration connectTimeout;
  private volatile @Nullable HazelcastMaps maps;
  private volatile boolean closed;

  public HazelcastClientConnection(String cluster, TlsTunnel tunnel, Duration connectTimeout) {
    this.cluster = cluster;
    this.tunnel = tunnel;
    this.connectTimeout = connectTimeout;
  }

  /** Blocks while connecting, and throws if the member cannot be reached. */
  @Override
  public synchronized HazelcastMaps get() {
    HazelcastMaps current = maps;
    if (current != null && current.isRunning()) return current;
    if (closed) throw new IllegalStateException("the connection is closed");
    // A client is expensive to create, so check first that the tunnel works.
    tunnel
        .probe()
        .toCompletionStage()
        .toCompletableFuture()
        .orTimeout(connectTimeout.toMillis(), TimeUnit.MILLISECONDS)
        .join();
    current =
        new HazelcastMaps(
            HazelcastClient.newHazelcastClient(
                HazelcastConfigFactory.client(cluster, tunnel.port(), connectTimeout)));
    maps = current;
    if (closed) current.close();
    return current;
  }

  /** Does not wait for a connection attempt in progress, which closes its own client. */
  @Override
  public void close() {
    closed = true;
    HazelcastMaps current = maps;
    if (current != null) current.close();
  }
}
