package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.ServiceChange;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** Services that share another's network or volumes, on three nodes. */
class ColocationStoriesTest {
  private static final String FILE =
      """
      services:
        vpn: {image: 'vpn:%s', deploy: {replicas: 2}}
        app: {image: app, network_mode: 'service:vpn', deploy: {replicas: 2}}
      """;

  private final ModelCluster cluster = new ModelCluster(1, 3);

  @Test
  void aTaskJoinsItsPartnersNewContainerAfterACrash() {
    deploy("v1");
    ModelTask untouched = inSlot("shop_app", 2);

    inSlot("shop_vpn", 1).crash(cluster.now);
    cluster.pass(Duration.ofSeconds(15));

    eachSlotSharesItsPartnersNetwork();
    assertThat(inSlot("shop_app", 2)).isSameAs(untouched);
  }

  @Test
  void anUpdateOfThePartnerIsDoneOnlyWhenItsFollowersHaveJoinedIt() {
    deploy("v1");

    assertThat(deploy("v2").getChangesList())
        .flatMap(ServiceChange::getDetailsList)
        .contains("restart, after shop_vpn");

    eachSlotSharesItsPartnersNetwork();
  }

  @Test
  void thePairMovesTogetherOffADrainedOrLostNode() {
    deploy("v1");

    ModelNode drained = cluster.nodeOf("shop_vpn");
    done(cluster.await(cluster.setAvailability(drained, AVAILABILITY_DRAIN)));
    eachSlotSharesItsPartnersNetwork();
    assertThat(drained.containers()).isEmpty();

    ModelNode lost = cluster.nodeOf("shop_vpn");
    cluster.cutOff(lost);
    cluster.pass(Duration.ofSeconds(30));
    cluster.reconnect(lost);
    cluster.pass(Duration.ofSeconds(30));
    eachSlotSharesItsPartnersNetwork();
    assertThat(lost.containers()).isEmpty();
  }

  @Test
  void partnersGoWhereTheirFollowerMayRunAndItGetsTheirUnnamedVolumes() {
    String file =
        """
        services:
          a: {image: app, volumes: [/a, /own]}
          b: {image: app, volumes: [/b], command: exit 0, restart: 'no'}
          c: {image: app, volumes_from: [a, 'b:ro'], tmpfs: /own, deploy: {placement: {constraints: [node.id!=node1]}}}
        """;

    done(cluster.await(cluster.deploy("shop", file)));

    assertThat(inSlot("shop_c", 1).assignment.getBindings().getVolumesList())
        .map(mount -> mount.getSource() + ":" + mount.getTarget() + ":" + mount.getReadOnly())
        .containsExactly("shop_a.1.a:/a:false", "shop_b.1.b:/b:true");
  }

  @Test
  void withoutItsPartnerATaskStopsAndSaysWhy() {
    deploy("v1");

    cluster.change(changes -> changes.removeService("shop_vpn"));
    cluster.pass(Duration.ofSeconds(15));

    assertThat(cluster.containers()).isEmpty();
    assertThat(cluster.view.tasksOn(""))
        .hasSize(2)
        .allMatch(task -> task.record().getReason().contains("its shop_vpn task is not there"));
  }

  @Test
  void aGlobalServiceNeedsAGlobalPartner() {
    String file =
        "services: {vpn: {image: vpn, deploy: {mode: %s}}, app: {image: app, network_mode: 'service:vpn', deploy: {mode: global}}}";
    assertThatThrownBy(() -> cluster.deploy("shop", file.formatted("replicated")))
        .hasMessageContaining("must then be global");

    done(cluster.await(cluster.deploy("shop", file.formatted("global"))));

    eachSlotSharesItsPartnersNetwork();
  }

  @CanIgnoreReturnValue
  private ChangeResponse deploy(String version) {
    ChangeResponse change = cluster.deploy("shop", FILE.formatted(version));
    done(cluster.await(change));
    return change;
  }

  private void eachSlotSharesItsPartnersNetwork() {
    assertThat(cluster.places("shop_app")).isNotEmpty().isEqualTo(cluster.places("shop_vpn"));
    for (ModelTask app : cluster.containersOf("shop_app"))
      assertThat(app.assignment.getBindings().getNetworkContainer())
          .isEqualTo(inSlot("shop_vpn", app.assignment.getSlot()).status.getContainerId());
  }

  private ModelTask inSlot(String service, int slot) {
    return Iterables.getOnlyElement(
        cluster.containersOf(service).stream()
            .filter(task -> task.assignment.getSlot() == slot)
            .toList());
  }
}
