package dev.muster.state.hazelcast;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import com.hazelcast.cluster.Member;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.map.IMap;
import com.hazelcast.map.listener.EntryAddedListener;
import dev.muster.state.hazelcast.HazelcastConfigFactory.TunnelAddressProvider;
import dev.muster.store.v1.CachePosition;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.UUID;

/**
 * The maps that make up the cache in one Hazelcast instance. Values are protobuf bytes. Calls
 * block.
 */
public final class HazelcastMaps {
  private static final String HEAD = "head";

  private final HazelcastInstance hazelcast;

  HazelcastMaps(HazelcastInstance hazelcast) {
    this.hazelcast = hazelcast;
  }

  static HazelcastMaps startMember(HazelcastMemberIdentity identity) {
    return new HazelcastMaps(
        Hazelcast.newHazelcastInstance(HazelcastConfigFactory.member(identity)));
  }

  /** The loopback port of the member in this process. */
  int memberPort() {
    var addresses = hazelcast.getConfig().getNetworkConfig().getMemberAddressProviderConfig();
    return ((TunnelAddressProvider) addresses.getImplementation()).port();
  }

  /** Whether the given manager's member is the one that holds the data. */
  boolean isHostedBy(String node) {
    return isRunning()
        && hazelcast.getCluster().getMembers().stream()
            .anyMatch(
                member ->
                    !member.isLiteMember()
                        && node.equals(member.getAttribute(HazelcastConfigFactory.NODE_ATTRIBUTE)));
  }

  /**
   * Listens for new deltas. A member listens only to its own data, since registering with every
   * member would wait for any that is cut off. A lite member therefore gets no events, and its
   * readers poll.
   */
  UUID listen(EntryAddedListener<Long, byte[]> listener) {
    return hazelcast.getLocalEndpoint() instanceof Member
        ? feed().addLocalEntryListener(listener)
        : feed().addEntryListener(listener, true);
  }

  /** {@link CacheItem}s by name. */
  IMap<String, byte[]> items() {
    return hazelcast.getMap("muster.items");
  }

  /** The recent {@link CacheDelta}s by sequence number. */
  IMap<Long, byte[]> feed() {
    return hazelcast.getMap("muster.feed");
  }

  /** Controllers' heartbeats by holder id. Each entry expires unless it is renewed. */
  IMap<String, byte[]> presence() {
    return hazelcast.getMap("muster.presence");
  }

  /** The position that the items have reached. Empty while the cache is being rebuilt. */
  Optional<CachePosition> head() {
    return Optional.ofNullable(heads().get(HEAD))
        .map(bytes -> parse(CachePosition.parser(), bytes));
  }

  void setHead(CachePosition position) {
    heads().set(HEAD, position.toByteArray());
  }

  void deleteHead() {
    heads().delete(HEAD);
  }

  boolean isRunning() {
    return hazelcast.getLifecycleService().isRunning();
  }

  /** Terminates without migrating any data, since the cache can be rebuilt. */
  public void close() {
    hazelcast.getLifecycleService().terminate();
  }

  static <T> T parse(Parser<T> parser, byte[] bytes) {
    try {
      return parser.parseFrom(bytes);
    } catch (InvalidProtocolBufferException e) {
      throw new UncheckedIOException(e);
    }
  }

  private IMap<String, byte[]> heads() {
    return hazelcast.getMap("muster.head");
  }
}
