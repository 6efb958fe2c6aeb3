package dev.muster.stories;

import static dev.muster.api.v1.Cause.CAUSE_MAINTENANCE;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Maintenance of a node that holds tasks which must stay together. */
class MaintenanceOfPartnersStoriesTest extends MaintenanceFixture {
  private static final String PAIR =
      """
      services:
        vpn: {image: 'app:v1'}
        app:
          image: app:v1
          network_mode: service:vpn
          deploy: {resources: {reservations: {memory: %s}}}
      """;

  @Test
  void aPartnerStaysWithAFollowerThatCannotMove() {
    deploy(
        """
        services:
          vpn: {image: 'app:v1'}
          db: {image: 'app:v1', network_mode: 'service:vpn', volumes: ['data:/data']}
        volumes: {data: {}}
        """);
    node = cluster.nodeOf(DB);

    done(cluster.await(start()));
    assertThat(cluster.containers()).isEmpty();

    done(cluster.await(end()));
    assertThat(node.containers()).hasSize(2);
  }

  @Test
  void aPartnerStaysWithAFollowerThatHasRoomNowhereElse() {
    deployPair(2, 2);

    done(cluster.await(start()));
    assertThat(cluster.places("shop_vpn")).isEmpty();
    assertThat(causes("shop_vpn")).containsOnly(CAUSE_MAINTENANCE);
    cluster.cutOff(node);
    cluster.pass(Duration.ofMinutes(5));
    boot("second");
    cluster.pass(Duration.ofSeconds(20));

    assertThat(cluster.places("shop_vpn")).containsExactly("node1");
    assertThat(cluster.places("shop_app")).containsExactly("node1");
  }

  @Test
  void aPartnerComesBackAlthoughItsFollowerNeverHadRoom() {
    cluster = new ModelCluster(1, 1);
    node = cluster.nodes.get(0);
    cluster.await(cluster.deploy("shop", PAIR.formatted("900G")));
    assertThat(cluster.places("shop_vpn")).containsExactly("node1");

    done(cluster.await(start()));
    boot("second");
    cluster.pass(Duration.ofSeconds(20));

    assertThat(cluster.places("shop_vpn")).containsExactly("node1");
  }

  @Test
  void aPartnerMovesToWhereItsFollowerHasRoom() {
    deployPair(2, 4);

    done(cluster.await(start()));
    cluster.pass(Duration.ofSeconds(20));

    assertThat(cluster.places("shop_vpn")).containsExactly("node3");
    assertThat(cluster.places("shop_app")).containsExactly("node3");
  }

  @Test
  void ofTwoPairsThatWantTheSameRoomOneWaitsForTheNode() {
    cluster = new ModelCluster(1, 1);
    node = cluster.nodes.get(0);
    for (String stack : List.of("a", "b"))
      done(cluster.await(cluster.deploy(stack, PAIR.formatted("2G"))));
    ModelNode other = cluster.join(facts -> facts.getCapacityBuilder().setMemoryBytes(3L << 30));

    done(cluster.await(start()));
    cluster.pass(Duration.ofSeconds(20));
    assertThat(other.containers()).hasSize(2);
    boot("second");
    cluster.pass(Duration.ofSeconds(20));

    assertThat(node.containers()).hasSize(2);
    assertThat(other.containers()).hasSize(2);
  }

  /** Puts a pair that needs 3 GiB on the first node, and adds a node of each size. */
  private void deployPair(long... gibibytes) {
    cluster = new ModelCluster(1, 1);
    node = cluster.nodes.get(0);
    deploy(PAIR.formatted("3G"));
    for (long size : gibibytes)
      cluster.join(facts -> facts.getCapacityBuilder().setMemoryBytes(size << 30));
  }
}
