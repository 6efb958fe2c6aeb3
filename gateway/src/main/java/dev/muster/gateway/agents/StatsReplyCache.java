package dev.muster.gateway.agents;

import com.google.common.base.Ticker;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.muster.protocol.v1.StatsReply;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Gives one agent's reply to all who have the same question, while it is on its way and for a short
 * time after. So a node's load does not grow with the number of watchers. A failure is not kept.
 */
final class StatsReplyCache<Q> {
  private static final long MAX_BYTES = 16 << 20;

  /** Roughly what an entry costs beside its reply, so that empty replies are bounded too. */
  private static final int ENTRY_BYTES = 200;

  private final Map<Q, Future<StatsReply>> pending = new HashMap<>();
  private final Cache<Q, StatsReply> recent;

  StatsReplyCache(Duration lifetime, Ticker ticker) {
    recent =
        CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .ticker(ticker)
            .expireAfterWrite(lifetime)
            .maximumWeight(MAX_BYTES)
            .weigher((Q question, StatsReply reply) -> ENTRY_BYTES + reply.getSerializedSize())
            .build();
  }

  Future<StatsReply> get(Q question, Supplier<Future<StatsReply>> ask) {
    StatsReply known = recent.getIfPresent(question);
    if (known != null) return Future.succeededFuture(known);
    Future<StatsReply> shared = pending.get(question);
    if (shared != null) return shared;
    Future<StatsReply> asked = ask.get();
    pending.put(question, asked);
    return asked.andThen(
        result -> {
          pending.remove(question);
          if (result.succeeded()) recent.put(question, result.result());
        });
  }
}
