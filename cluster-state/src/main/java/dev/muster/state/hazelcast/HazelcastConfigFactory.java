package dev.muster.state.hazelcast;

import com.hazelcast.client.config.ClientConfig;
import com.hazelcast.client.config.ClientConnectionStrategyConfig.ReconnectMode;
import com.hazelcast.client.config.ClientNetworkConfig;
import com.hazelcast.client.config.RoutingMode;
import com.hazelcast.config.Config;
import com.hazelcast.config.JavaSerializationFilterConfig;
import com.hazelcast.config.JoinConfig;
import com.hazelcast.config.NetworkConfig;
import com.hazelcast.config.SerializationConfig;
import com.hazelcast.instance.EndpointQualifier;
import com.hazelcast.spi.MemberAddressProvider;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Map;

/** Builds Hazelcast's configuration: few threads, loopback addresses only, and no discovery. */
final class HazelcastConfigFactory {
  /** The attribute that holds a member's node id. */
  static final String NODE_ATTRIBUTE = "node";

  private static final String NEVER = Integer.toString(Integer.MAX_VALUE);

  private static final Map<String, String> COMMON =
      Map.of(
          "hazelcast.phone.home.enabled", "false",
          "hazelcast.logging.type", "slf4j",
          "hazelcast.logging.details.enabled", "false");

  private static final Map<String, String> MEMBER =
      Map.ofEntries(
          Map.entry("hazelcast.socket.bind.any", "false"),
          Map.entry("hazelcast.socket.client.bind", "false"),
          // These heartbeats also keep an idle tunnel open.
          Map.entry("hazelcast.heartbeat.interval.seconds", "1"),
          Map.entry("hazelcast.max.no.heartbeat.seconds", "5"),
          Map.entry("hazelcast.max.join.seconds", "3"),
          Map.entry("hazelcast.async.join.strategy.enabled", "true"),
          Map.entry("hazelcast.merge.first.run.delay.seconds", NEVER),
          Map.entry("hazelcast.shutdownhook.enabled", "false"),
          Map.entry("hazelcast.health.monitoring.level", "OFF"),
          Map.entry("hazelcast.slow.operation.detector.enabled", "false"),
          Map.entry("hazelcast.wait.seconds.before.join", "0"),
          Map.entry("hazelcast.operation.call.timeout.millis", "10000"),
          Map.entry("hazelcast.partition.count", "31"),
          Map.entry("hazelcast.operation.thread.count", "2"),
          Map.entry("hazelcast.operation.generic.thread.count", "1"),
          Map.entry("hazelcast.operation.response.thread.count", "1"),
          Map.entry("hazelcast.io.thread.count", "1"),
          Map.entry("hazelcast.event.thread.count", "1"),
          Map.entry("hazelcast.event.queue.capacity", "10000"),
          Map.entry("hazelcast.clientengine.thread.count", "1"),
          Map.entry("hazelcast.clientengine.query.thread.count", "1"),
          Map.entry("hazelcast.clientengine.blocking.thread.count", "2"));

  private static final Map<String, String> CLIENT =
      Map.of(
          // These heartbeats also keep an idle tunnel open.
          "hazelcast.client.heartbeat.interval", "1000",
          "hazelcast.client.heartbeat.timeout", "5000",
          "hazelcast.client.invocation.timeout.seconds", "10",
          "hazelcast.client.event.thread.count", "1",
          "hazelcast.client.event.queue.capacity", "10000",
          "hazelcast.client.response.thread.count", "1",
          "hazelcast.client.io.input.thread.count", "1",
          "hazelcast.client.io.output.thread.count", "1");

  static {
    // Hazelcast creates its static loggers before it reads any configuration.
    System.setProperty("hazelcast.logging.type", "slf4j");
  }

  private HazelcastConfigFactory() {}

  /**
   * On the leader, configures a member that starts a new cluster. Elsewhere, a lite member that
   * joins only the leader's cluster.
   */
  static Config member(HazelcastMemberIdentity identity) {
    Config config =
        new Config()
            .setClusterName(identity.addresses().cluster())
            .setLiteMember(!identity.holdsData());
    COMMON.forEach(config::setProperty);
    MEMBER.forEach(config::setProperty);
    config.getMemberAttributeConfig().setAttribute(NODE_ATTRIBUTE, identity.node());
    NetworkConfig network =
        config
            .getNetworkConfig()
            .setPort(HazelcastLoopbackAddresses.MEMBER_PORT)
            .setPortAutoIncrement(false);
    network
        .getMemberAddressProviderConfig()
        .setEnabled(true)
        .setImplementation(TunnelAddressProvider.onFreePort(identity));
    JoinConfig join = network.getJoin();
    String leader =
        identity.addresses().ofMember(identity.leaderNumber())
            + ":"
            + HazelcastLoopbackAddresses.MEMBER_PORT;
    join.getTcpIpConfig().setEnabled(true).addMember(leader);
    if (!identity.holdsData()) join.getTcpIpConfig().setRequiredMember(leader);
    join.getMulticastConfig().setEnabled(false);
    // Auto-detection would probe cloud metadata addresses.
    join.getAutoDetectionConfig().setEnabled(false);
    config.getJetConfig().setEnabled(false);
    config.getMetricsConfig().setEnabled(false);
    config.getMapConfig("default").setStatisticsEnabled(false).setBackupCount(0);
    disableReflection(config.getSerializationConfig());
    return config;
  }

  /** Configures a client that uses only the given local port, and shuts down when disconnected. */
  static ClientConfig client(String cluster, int port, Duration connectTimeout) {
    ClientConfig config = new ClientConfig().setClusterName(cluster);
    COMMON.forEach(config::setProperty);
    CLIENT.forEach(config::setProperty);
    ClientNetworkConfig network =
        config
            .getNetworkConfig()
            .addAddress(new HazelcastLoopbackAddresses(cluster).local() + ":" + port);
    network.getAutoDetectionConfig().setEnabled(false);
    network.getClusterRoutingConfig().setRoutingMode(RoutingMode.SINGLE_MEMBER);
    // A reconnect would dial the member's own address, which leads elsewhere on this host.
    config
        .getConnectionStrategyConfig()
        .setReconnectMode(ReconnectMode.OFF)
        .getConnectionRetryConfig()
        .setClusterConnectTimeoutMillis(connectTimeout.toMillis());
    config.getMetricsConfig().setEnabled(false);
    config.setBackupAckToClientEnabled(false);
    disableReflection(config.getSerializationConfig());
    return config;
  }

  /**
   * Disables reflective deserialization. Muster stores only strings, numbers and bytes, which have
   * built-in serializers.
   */
  private static void disableReflection(SerializationConfig serialization) {
    var filter = new JavaSerializationFilterConfig().setDefaultsDisabled(true);
    // An empty list would allow everything.
    filter.getWhitelist().addClasses(String.class.getName());
    serialization.setJavaSerializationFilterConfig(filter);
    serialization.getCompactSerializationConfig().setZeroConfigFilter(filter);
  }

  /**
   * Makes a Hazelcast member bind a free loopback port, but advertise its manager's fixed loopback
   * address, which on other hosts leads into the tunnel.
   */
  record TunnelAddressProvider(HazelcastMemberIdentity identity, int port)
      implements MemberAddressProvider {
    /**
     * Picks the port up front, since a member with a public address does not tell which it bound.
     */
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
          identity.addresses().ofMember(identity.memberNumber()),
          HazelcastLoopbackAddresses.MEMBER_PORT);
    }

    @Override
    public InetSocketAddress getPublicAddress(EndpointQualifier endpoint) {
      return getPublicAddress();
    }
  }
}
