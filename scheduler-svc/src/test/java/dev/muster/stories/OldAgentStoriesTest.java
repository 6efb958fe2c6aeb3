package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.model.assignment.AssignmentInvalidator;
import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.Assignments;
import dev.muster.store.v1.NodeRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An agent of the last release joins a cluster that uses what it does not know. */
class OldAgentStoriesTest {
  private final ModelCluster cluster = new ModelCluster(1, 1);

  @BeforeEach
  void deployAndJoin() {
    String yaml =
        "services: {web: {image: app, ports: ['80:80', '81:80'], deploy: {labels: {muster.allow-from.80: 192.0.2.1}}}}";
    done(cluster.await(cluster.deploy("shop", yaml)));
    cluster.join(facts -> facts.setProtocol(1));
  }

  @Test
  void itOpensNoPortWhoseListItWouldIgnoreAndNothingWaitsForThat() {
    assertThat(assignments().getListenersList())
        .extracting(listener -> listener.getPort().getPublished())
        .containsExactly(81);

    done(cluster.await(cluster.change(services -> services.restart("shop_web"))));
    assertThat(cluster.places("shop_web")).noneMatch(place -> place.contains("node2"));
  }

  @Test
  void itLearnsOfNoTaskThatMustGetNoPlainText() {
    setEncryptedOnly("node1", false);
    setEncryptedOnly("node2", false);
    assertThat(assignments().getDirectory(0).getEndpointsList()).hasSize(1);

    setEncryptedOnly("node1", true);
    assertThat(assignments().getDirectory(0).getEndpointsList()).isEmpty();

    setEncryptedOnly("node1", false);
    setEncryptedOnly("node2", true);
    assertThat(assignments().getDirectory(0).getEndpointsList()).isEmpty();
  }

  private void setEncryptedOnly(String id, boolean value) {
    NodeRecord.Builder node = cluster.view.node(id).orElseThrow().record().toBuilder();
    cluster.edit(proposal -> proposal.put(RecordKind.NODE, node.setEncryptedOnly(value).build()));
  }

  private Assignments assignments() {
    return new AssignmentInvalidator(cluster.view)
        .assignments(new ServiceDirectory(cluster.view), cluster.view.node("node2").orElseThrow());
  }
}
