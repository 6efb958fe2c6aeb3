package dev.muster.state.hazelcast;

import com.hazelcast.instance.EndpointQualifier;
import com.hazelcast.spi.MemberAddressProvider;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;

/**
 * Makes a Hazelcast member bind a free loopback port, but advertise its manager's fixed loopback
 * address, which on other hosts leads into the tunnel.
 */
record TunnelAddressProvider(HazelcastMemberIdentity identity, int port)
    implements MemberAddressProvider {
  /** Picks the port up front, since a member with a public address does not tell which it bound. */
  static TunnelAddressProvider onFreePort(HazelcastMemberIdentity identity) {
    try (var probe = new ServerSocket()) {
      probe.bind(new InetSocketAddress(identity.addresses().local(), 0));
      return new TunnelAddressProvider(identity, probe.getLocalPort());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public InetSocketAddress getBindAddress() {
    return new InetSocketAddress(identity.addresses().local(), port);
  }

  @Override
  public InetSocketAddress getBindAddress(EndpointQualifier endpoint) {
    return getBindAddress();
  }

  @Override
  public InetSocketAddress getPublicAddress() {
    return new InetSocketAddress(
        identity.addresses().ofSeat(identity.seat()), LoopbackAddresses.MEMBER_PORT);
  }

  @Override
  public InetSocketAddress getPublicAddress(EndpointQualifier endpoint) {
    return getPublicAddress();
  }
}
