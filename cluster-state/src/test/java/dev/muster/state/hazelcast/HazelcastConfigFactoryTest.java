package dev.muster.state.hazelcast;

import static org.assertj.core.api.Assertions.assertThat;

import com.hazelcast.client.config.ClientConfig;
import com.hazelcast.config.Config;
import com.hazelcast.config.JoinConfig;
import dev.muster.model.SampleRecords;
import dev.muster.state.hazelcast.HazelcastConfigFactory.TunnelAddressProvider;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class HazelcastConfigFactoryTest {
  @Test
  void aMemberLooksForNobodyAndStaysOnLoopback() {
    Config member =
        HazelcastConfigFactory.member(
            HazelcastMemberIdentity.ofSoleManager(SampleRecords.MANAGER.identity()));
    JoinConfig join = member.getNetworkConfig().getJoin();

    assertThat(member.getProperties())
        .containsEntry("hazelcast.phone.home.enabled", "false")
        .containsEntry("hazelcast.socket.bind.any", "false");
    assertThat(join.getMulticastConfig().isEnabled()).isFalse();
    assertThat(join.isAutoDetectionEnabled()).isFalse();
    assertThat(join.getTcpIpConfig().getMembers()).singleElement().asString().startsWith("127.");
    var addresses =
        (TunnelAddressProvider)
            member.getNetworkConfig().getMemberAddressProviderConfig().getImplementation();
    assertThat(addresses.getBindAddress().getAddress().isLoopbackAddress()).isTrue();
  }

  @Test
  void aClientKnowsOnlyItsTunnel() {
    ClientConfig client = HazelcastConfigFactory.client("c", 1234, Duration.ofSeconds(1));

    assertThat(client.getNetworkConfig().isAutoDetectionEnabled()).isFalse();
    assertThat(client.getNetworkConfig().getAddresses())
        .containsExactly(new HazelcastLoopbackAddresses("c").local() + ":1234");
  }
}
