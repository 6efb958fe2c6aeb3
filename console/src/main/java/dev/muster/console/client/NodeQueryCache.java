package dev.muster.console.client;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.protobuf.Message;
import dev.muster.rest.ApiRoute;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;

/**
 * Makes the calls that go out to the nodes, in the background and no more often than their figures
 * change. A page may be read several times a second, and must not wait for the slowest node.
 */
public final class NodeQueryCache {
  private static final int MAX_KEPT = 32;

  /** An answer that is older than this many intervals is not shown, as after a tab was hidden. */
  private static final int MAX_INTERVALS = 4;

  private final ClusterClient client;
  private final Executor threads;
  private final Runnable onChange;
  private final InstantSource clock;
  private final Cache<Message, NodeQueryResult<Message>> latest =
      CacheBuilder.newBuilder().maximumSize(MAX_KEPT).build();
  private final Set<Message> asking = new HashSet<>();

  public NodeQueryCache(
      ClusterClient client, Executor threads, Runnable onChange, InstantSource clock) {
    this.client = client;
    this.threads = threads;
    this.onChange = onChange;
    this.clock = clock;
  }

  /** Returns at once, and asks again if the last answer is older than the interval. */
  @SuppressWarnings("unchecked") // A request has one type of answer.
  public synchronized <A extends Message> NodeQueryResult<A> get(
      ApiRoute route, Message request, A type, Duration interval) {
    Instant now = clock.instant();
    var known = (NodeQueryResult<A>) latest.getIfPresent(request);
    if ((known == null || !now.isBefore(known.time().plus(interval))) && asking.add(request))
      threads.execute(() -> ask(route, request, type));
    return known == null || now.isAfter(known.time().plus(interval.multipliedBy(MAX_INTERVALS)))
        ? new NodeQueryResult<>(Optional.empty(), now, "")
        : known;
  }

  private void ask(ApiRoute route, Message request, Message type) {
    try {
      Message answer = client.call(route, request, type);
      latest.put(request, new NodeQueryResult<>(Optional.of(answer), clock.instant(), ""));
    } catch (CallException failure) {
      latest.put(
          request, new NodeQueryResult<>(Optional.empty(), clock.instant(), failure.getMessage()));
    } finally {
      synchronized (this) {
        asking.remove(request);
      }
    }
    onChange.run();
  }
}
