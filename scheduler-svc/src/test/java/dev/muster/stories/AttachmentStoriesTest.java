package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.model.command.AttachmentLeases;
import dev.muster.model.command.NetworkChanges;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.Attachment;
import dev.muster.store.v1.AttachmentList;
import dev.muster.store.v1.NetworkRecord;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Containers that `docker run` puts on a stack's network, from a node that runs none of its tasks.
 */
class AttachmentStoriesTest {
  private static final String NETWORK = "shop_default";
  private static final String FILE =
      """
      services: {web: {image: app, deploy: {placement: {constraints: [node.id==node1]}}}}
      networks: {default: {attachable: %s, ipam: {config: [{subnet: 10.9.0.0/29}]}}}
      """;

  private final ModelCluster cluster = new ModelCluster(1, 2);
  private final ModelNode node = cluster.nodes.get(1);

  @BeforeEach
  void deploy() {
    done(cluster.await(cluster.deploy("shop", FILE.formatted(true))));
  }

  @Test
  void aContainerHasItsAddressOnEveryMemberUntilItsNodeSaysThatItIsGone() {
    Attachment tool = run("tool");
    for (ModelNode member : cluster.nodes)
      assertThat(member.assignments.getNetworks(0).getAttachmentsList()).containsExactly(tool);

    cluster.cutOff(node);
    node.attachments.clear();
    cluster.pass(Duration.ofMinutes(10));
    assertThat(network().getAttachmentsList()).containsExactly(tool);

    cluster.reconnect(node);
    cluster.pass(Duration.ofSeconds(2));
    assertThat(network().getAttachmentsList()).isEmpty();
    assertThat(network().getGatewaysMap()).containsOnlyKeys("node1");
  }

  @Test
  void tasksAndContainersNeverShareAnAddress() {
    run("one");
    Attachment two = run("two");
    String ofTask = cluster.containers().get(0).assignment.getAddressesOrThrow(NETWORK);

    assertThatThrownBy(() -> lease(node, "three", "")).hasMessageContaining("too few addresses");
    assertThatThrownBy(() -> lease(node, "three", ofTask)).hasMessageContaining("in use");
    assertThatThrownBy(() -> lease(cluster.nodes.get(0), "three", two.getAddress()))
        .hasMessageContaining("in use");
    var scale = ScaleServiceRequest.newBuilder().setService("shop_web").setReplicas(2).build();
    assertThat(cluster.await(cluster.change(changes -> changes.scale(scale))).getMessage())
        .contains("too few addresses");
  }

  @Test
  void theAddressOfAContainerThatWasNeverCreatedIsFreedInTheEnd() {
    lease(node, "failed", "");

    cluster.pass(Duration.ofMinutes(1));
    assertThat(network().getAttachmentsList()).hasSize(1);
    cluster.pass(Duration.ofMinutes(3));
    assertThat(network().getAttachmentsList()).isEmpty();
  }

  @Test
  void aRunningContainerKeepsTheNetworkAndAStoppedOneDoesNot() {
    Attachment tool = run("tool");

    done(cluster.await(cluster.change(changes -> changes.removeStack("shop"))));
    assertThatThrownBy(() -> cluster.commit(proposal -> NetworkChanges.remove(proposal, NETWORK)))
        .hasMessageContaining("the container tool on node2");

    node.attachments.set(0, tool.toBuilder().setRunning(false).build());
    cluster.pass(Duration.ofSeconds(2));
    assertThat(cluster.view.all(RecordKind.NETWORK)).isEmpty();
  }

  @Test
  void theSettingChangesUnderRunningTasks() {
    List<ModelTask> before = cluster.containers();

    done(cluster.await(cluster.deploy("shop", FILE.formatted(false))));
    assertThatThrownBy(() -> run("tool")).hasMessageContaining("not manually attachable");
    done(cluster.await(cluster.deploy("shop", FILE.formatted(true))));

    assertThat(run("tool").getAddress()).startsWith("10.9.0.");
    assertThat(cluster.containers()).isEqualTo(before);
  }

  @CanIgnoreReturnValue
  private Attachment run(String name) {
    Attachment running =
        lease(node, name, "").toBuilder().clearLeaseTime().addNames(name).setRunning(true).build();
    node.attachments.add(running);
    cluster.pass(Duration.ofSeconds(2));
    return running;
  }

  @CanIgnoreReturnValue
  private Attachment lease(ModelNode on, String id, String address) {
    AttachmentList.Builder wanted = AttachmentList.newBuilder();
    wanted.addAttachmentsBuilder().setId(id).setNetwork(NETWORK).setAddress(address);
    return cluster
        .commit(proposal -> AttachmentLeases.lease(proposal, on.id, wanted.build()))
        .getAttachments(0);
  }

  private NetworkRecord network() {
    return cluster.view.find(RecordKind.NETWORK, NETWORK).orElseThrow();
  }
}
