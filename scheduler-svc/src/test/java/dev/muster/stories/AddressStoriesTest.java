package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.NetworkRecord;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A network whose file sets its gateway and the range for its addresses. */
class AddressStoriesTest {
  private static final String FILE =
      """
      services:
        web: {image: app, deploy: {replicas: %d}, networks: {default: {ipv4_address: 10.9.0.5}}}
      networks:
        default: {ipam: {config: [{subnet: 10.9.0.0/24, %s}]}}
      """;
  private static final String RANGE = "gateway: 10.9.0.250, ip_range: 10.9.0.248/29";

  private final ModelCluster cluster = new ModelCluster(1, 2);

  @Test
  void addressesComeFromTheRangeAndTheGatewayGoesToANode() {
    done(cluster.await(cluster.deploy("shop", FILE.formatted(5, RANGE))));

    assertThat(network().getGatewaysMap().values()).hasSize(2).contains("10.9.0.250");
    assertThat(NetworkMembership.addressesInUse(cluster.view, network()))
        .map(address -> address.substring("10.9.0.".length()))
        .containsExactlyInAnyOrder("5", "248", "249", "250", "251", "252", "253", "254");
    assertThat(cluster.await(cluster.deploy("shop", FILE.formatted(6, RANGE))).getMessage())
        .contains("too few addresses left in 10.9.0.248/29");
  }

  @Test
  void aNetworkInUseTakesARangeWithoutARestart() {
    done(cluster.await(cluster.deploy("shop", FILE.formatted(2, ""))));
    List<ModelTask> before = cluster.containers();

    ChangeResponse change = cluster.deploy("shop", FILE.formatted(3, RANGE));
    done(cluster.await(change));

    assertThat(change.getWarningsList()).anyMatch(warning -> warning.contains("from now on"));
    assertThat(cluster.containers()).containsAll(before);
    assertThat(NetworkMembership.addressesInUse(cluster.view, network()))
        .filteredOn(address -> address.matches("10.9.0.2\\d\\d"))
        .hasSize(1);
  }

  @Test
  void aPlainBridgeInUseIsSaidToKeepItsRange() {
    var plain = new ModelCluster(1, 0);
    plain.join(facts -> facts.setNetworkObstacle("no NET_ADMIN"));
    done(plain.await(plain.deploy("shop", FILE.formatted(1, ""))));

    assertThat(plain.deploy("shop", FILE.formatted(1, RANGE)).getWarningsList())
        .anyMatch(warning -> warning.contains("keeps the old gateway and range"))
        .noneMatch(warning -> warning.contains("from now on"));
  }

  @Test
  void noServiceGetsTheGateway() {
    assertThatThrownBy(() -> cluster.deploy("shop", FILE.formatted(1, "gateway: 10.9.0.5")))
        .hasMessageContaining("is its gateway");
  }

  private NetworkRecord network() {
    return cluster.view.find(RecordKind.NETWORK, "shop_default").orElseThrow();
  }
}
