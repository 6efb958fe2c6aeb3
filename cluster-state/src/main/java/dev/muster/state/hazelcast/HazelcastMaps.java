package dev.muster.state.hazelcast;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import com.hazelcast.cluster.Member;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.map.IMap;
import com.hazelcast.map.listener.EntryAddedListener;
import dev.muster.store.v1.CopyPosition;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.UUID;

/** Muster's maps in one Hazelcast instance. Their values are protobuf bytes. Calls block. */
public final class HazelcastMaps {
  private static final String HEAD = "head";

  private final HazelcastInstance hazelcast;

  HazelcastMaps(HazelcastInstance hazelcast) {
    this.hazelcast = hazelcast;
  }

  static HazelcastMaps startMember(HazelcastMemberIdentity seating) {
    return new HazelcastMaps(
        Hazelcast.newHazelcastInstance(HazelcastConfigFactory.member(seating)));
  }

  /** The loopback port of the member in this process. */
  int memberPort() {
    return ((TunnelAddressProvider)
            hazelcast
                .getConfig()
                .getNetworkConfig()
                .getMemberAddressProviderConfig()
                .getImplementation())
        .port();
  }

  /** Whether the member that holds the data is this manager's. */
  boolean hostedBy(String node) {
    return running()
        && hazelcast.getCluster().getMembers().stream()
            .anyMatch(
                member ->
                    !member.isLiteMember()
                        && node.equals(member.getAttribute(HazelcastConfigFactory.NODE)));
  }

  /**
   * A member listens to its own data alone, since registering with all the others would wait for
   * any that is cut off. A lite member so hears nothing, and its readers poll.
   */
  UUID listen(EntryAddedListener<Long, byte[]> listener) {
    return hazelcast.getLocalEndpoint() instanceof Member
        ? feed().addLocalEntryListener(listener)
        : feed().addEntryListener(listener, true);
  }

  /** {@link CopyItem}s by name. */
  IMap<String, byte[]> items() {
    return hazelcast.getMap("muster.items");
  }

  /** The latest {@link CopyDelta}s by sequence. */
  IMap<Long, byte[]> feed() {
    return hazelcast.getMap("muster.feed");
  }

  /** The controllers that are alive, each until its entry expires. */
  IMap<String, byte[]> presence() {
    return hazelcast.getMap("muster.presence");
  }

  /** Empty while the copy is being built. */
  Optional<CopyPosition> head() {
    return Optional.ofNullable(heads().get(HEAD)).map(bytes -> parse(CopyPosition.parser(), bytes));
  }

  void setHead(CopyPosition position) {
    heads().set(HEAD, position.toByteArray());
  }

  void deleteHead() {
    heads().delete(HEAD);
  }

  boolean running() {
    return hazelcast.getLifecycleService().isRunning();
  }

  /** Does not wait for anything to be handed over: all of it can be rebuilt. */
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
