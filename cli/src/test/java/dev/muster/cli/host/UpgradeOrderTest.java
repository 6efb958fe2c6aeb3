package dev.muster.cli.host;

import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEADER;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_REACHABLE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNREACHABLE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNSPECIFIED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.ManagerState;
import dev.muster.api.v1.Node;
import dev.muster.rules.PackageVersion;
import java.util.List;
import org.junit.jupiter.api.Test;

class UpgradeOrderTest {
  private static final PackageVersion NEXT = new PackageVersion("2.0");

  @Test
  void managersComeFirstAndTheLeaderLastOfThem() {
    List<Node> nodes =
        List.of(
            node("a", MANAGER_STATE_UNSPECIFIED, "1.0"),
            node("b", MANAGER_STATE_LEADER, "1.0"),
            node("c", MANAGER_STATE_REACHABLE, ""),
            node("done", MANAGER_STATE_REACHABLE, "2.0"),
            node("broken", MANAGER_STATE_UNSPECIFIED, "2.0").toBuilder().setReady(false).build());

    assertThat(UpgradeOrder.of(nodes, NEXT))
        .extracting(Node::getName)
        .containsExactly("c", "b", "broken", "a");
  }

  @Test
  void whileAManagerIsAwayNoOtherIsRestarted() {
    Cluster cluster =
        cluster(
            node("a", MANAGER_STATE_LEADER, "1.0"),
            node("b", MANAGER_STATE_REACHABLE, "1.0"),
            node("c", MANAGER_STATE_UNREACHABLE, "1.0"));

    assertThat(UpgradeOrder.reasonToHold(cluster, "b").orElseThrow()).contains("quorum", "c: ");
    assertThat(UpgradeOrder.reasonToHold(cluster, "c")).isEmpty();
  }

  @Test
  void aNodeIsBackOnceItReportsTheVersionToALeaderThatCanTell() {
    Node silent = node("b", MANAGER_STATE_REACHABLE, "");
    Node leader = node("a", MANAGER_STATE_LEADER, "1.0");

    assertThat(UpgradeOrder.reasonToWait(cluster(leader, silent), "b", NEXT)).isPresent();
    assertThat(
            UpgradeOrder.reasonToWait(
                cluster(leader, node("b", MANAGER_STATE_UNREACHABLE, "2.0")), "b", NEXT))
        .isPresent();
    assertThat(
            UpgradeOrder.reasonToWait(
                cluster(leader, node("b", MANAGER_STATE_REACHABLE, "2.0")), "b", NEXT))
        .isEmpty();
    assertThat(
            UpgradeOrder.reasonToWait(
                cluster(node("a", MANAGER_STATE_LEADER, ""), silent), "b", NEXT))
        .isEmpty();
  }

  private static Cluster cluster(Node... nodes) {
    return Cluster.newBuilder().addAllNodes(List.of(nodes)).build();
  }

  private static Node node(String name, ManagerState state, String version) {
    return Node.newBuilder()
        .setId(name)
        .setName(name)
        .setReady(true)
        .setManager(state != MANAGER_STATE_UNSPECIFIED)
        .setManagerState(state)
        .setPackageVersion(version)
        .build();
  }
}
