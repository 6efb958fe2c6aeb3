package dev.muster.agent.network.plan;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

class NetworkDeviceCommandsTest {
  private static final DesiredKernelNetwork.Bridge NET =
      new DesiredKernelNetwork.Bridge(
          "net",
          0x100001,
          "10.9.0.1",
          24,
          0,
          false,
          List.of("192.0.2.2"),
          Map.of("10.9.0.2", List.of()),
          Map.of(),
          Set.of());
  private static final DesiredKernelNetwork LAYOUT =
      new DesiredKernelNetwork(
          List.of(NET),
          true,
          7389,
          Optional.empty(),
          List.of(),
          List.of(),
          List.of(),
          List.of(),
          List.of());
  private static final NetworkDevice UPLINK = device("eth0", "", 1400, "192.0.2.1/24");
  private static final Uplink NARROW = Uplink.find("192.0.2.1", List.of(UPLINK));

  @Test
  void devicesThatAreRightAreLeftAlone() {
    var bridge =
        new NetworkDevice(
            NET.name(),
            "muster:ours:net",
            "02:42:0a:09:00:01",
            "",
            1350,
            true,
            List.of("10.9.0.1/24", "10.9.0.2/32"),
            Set.of(),
            Map.of());
    var tunnel =
        new NetworkDevice(
            NET.tunnel(),
            "muster:ours:net@192.0.2.1:7389",
            "",
            NET.name(),
            1350,
            true,
            List.of(),
            Set.of("192.0.2.2"),
            Map.of("02:42:0a:09:00:07", "192.0.2.2", "02:42:0a:09:00:08", "192.0.2.9"));

    var wiring = new NetworkDeviceCommands("ours", NARROW, List.of(UPLINK, bridge, tunnel), LAYOUT);

    assertThat(wiring.forIp()).isEmpty();
    assertThat(wiring.forBridge()).isEmpty();
    assertThat(wiring.forTasks(LAYOUT, LAYOUT))
        .as("what was learnt of a host that is no peer")
        .containsExactly("fdb delete 02:42:0a:09:00:08 dev mux100001 self");
    assertThat(wiring.foreignSubnets()).containsExactly("192.0.2.0/24");
  }

  @Test
  void aNarrowUplinkNarrowsTheTunnel() {
    assertThat(new NetworkDeviceCommands("ours", NARROW, List.of(UPLINK), LAYOUT).forIp())
        .anyMatch(line -> line.startsWith("link set mux100001 mtu 1350 "));
  }

  @Test
  void onlyThisClustersDevicesAreDeleted() {
    List<NetworkDevice> links =
        List.of(
            device("mub100002", "muster:ours:old", 1450),
            device("mub100003", "muster:theirs:old", 1450),
            device("mub100004", "", 1450));

    assertThat(new NetworkDeviceCommands("ours", NARROW, links, DesiredKernelNetwork.EMPTY).forIp())
        .containsExactly("link delete mub100002");
  }

  private static NetworkDevice device(String name, String alias, int mtu, String... addresses) {
    return new NetworkDevice(
        name, alias, "", "", mtu, true, List.of(addresses), Set.of(), Map.of());
  }
}
