package dev.muster.stories;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.PathKind.PATH_KIND_EMPTY_FOLDER;
import static dev.muster.api.v1.PathKind.PATH_KIND_FILLED_FOLDER;
import static dev.muster.api.v1.PathKind.PATH_KIND_UNSPECIFIED;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.PathKind;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.model.command.BindSourceRecorder;
import dev.muster.model.command.DeployPlanner;
import dev.muster.model.command.StackRollback;
import dev.muster.model.command.StackSpecValidator;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A service that mounts /site, which is a filled folder on the user's machine. */
class HostPathStoriesTest {
  private static final String WEB = "shop_web";
  private static final String READS = "volumes: ['/site:/site:ro']";
  private static final String WRITES = "volumes: ['/site:/site']";
  private static final PathKind FILLED = PATH_KIND_FILLED_FOLDER;
  private static final PathKind EMPTY = PATH_KIND_EMPTY_FOLDER;
  private static final PathKind NOTHING = PATH_KIND_UNSPECIFIED;

  private final ModelCluster cluster = new ModelCluster(1, 3);

  @Test
  void tasksGoOnlyToNodesThatHaveItEvenWhenOneIsLost() {
    done(cluster.await(deploy(READS + ", deploy: {replicas: 2}", EMPTY, FILLED, FILLED)));
    assertThat(cluster.places(WEB)).containsExactly("node2", "node3");

    cluster.cutOff(cluster.nodes.get(1));
    cluster.pass(Duration.ofMinutes(5));

    assertThat(cluster.places(WEB)).containsSequence("node3", "node3").doesNotContain("node1");
  }

  @Test
  void withNoSuchNodeNothingIsDeployed() {
    assertThatThrownBy(() -> deploy(READS, EMPTY, NOTHING))
        .hasMessageContainingAll(
            "shop_web needs the folder /site",
            "an empty folder on node1",
            "nothing on node2",
            "no answer came from node3",
            "make it a config");
    assertThat(cluster.view.services()).isEmpty();
  }

  @Test
  void aGlobalServiceNeedsItOnEveryNode() {
    String global = READS + ", deploy: {mode: global}";
    assertThatThrownBy(() -> deploy(global, FILLED, FILLED, NOTHING))
        .hasMessageContaining("on every node: there is nothing on node3");

    done(cluster.await(deploy(global, FILLED, FILLED, FILLED)));

    assertThat(cluster.containersOf(WEB))
        .hasSize(3)
        .allMatch(task -> task.template.getHostPathsMap().equals(Map.of("/site", FILLED)));
  }

  @Test
  void theFirstDeployThatKnowsOfItMovesOnlyTheTasksThatLackIt() {
    String keys = READS + ", deploy: {replicas: 2}";
    done(cluster.await(cluster.deploy("shop", yaml(keys))));
    List<ModelTask> before = cluster.containersOf(WEB);
    assertThat(cluster.places(WEB)).containsExactly("node1", "node2");

    ChangeResponse change = deploy(keys, FILLED, EMPTY, NOTHING);
    done(cluster.await(change));

    assertThat(change.getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);
    assertThat(cluster.places(WEB)).containsExactly("node1", "node1");
    assertThat(cluster.containersOf(WEB)).contains(before.get(0));
  }

  @Test
  void aWriterIsNotTakenFromItsData() {
    done(cluster.await(cluster.deploy("shop", yaml(WRITES))));

    assertThatThrownBy(() -> deploy(WRITES, EMPTY, FILLED, FILLED))
        .hasMessageContaining("where its data is: there is an empty folder on node1");
  }

  @Test
  void aNodeThatDoesNotAnswerKeepsItsTasks() {
    done(cluster.await(deploy(READS, NOTHING, NOTHING, FILLED)));
    List<ModelTask> before = cluster.containersOf(WEB);

    done(cluster.await(deploy(READS, FILLED)));

    assertThat(cluster.containersOf(WEB)).isEqualTo(before);
  }

  @Test
  void aRollbackReturnsToANodeThatHasIt() {
    done(cluster.await(deploy(READS, NOTHING, NOTHING, FILLED)));
    String elsewhere = "deploy: {placement: {constraints: [node.hostname==node1]}}";
    done(cluster.await(deploy(elsewhere)));

    var request = RollbackServiceRequest.newBuilder().setService(WEB).build();
    done(cluster.await(cluster.change(changes -> changes.rollBack(request))));

    assertThat(cluster.places(WEB)).containsExactly("node3");
  }

  @Test
  void aPrunedServiceComesBackOnANodeThatHasIt() {
    done(cluster.await(deploy(READS, NOTHING, NOTHING, FILLED)));
    DeployRequest without =
        ModelCluster.request("shop", "services: {other: {image: 'web:1'}}").setPrune(true).build();
    done(
        cluster.await(
            cluster.commit(
                proposal ->
                    new DeployPlanner(proposal, without, cluster.context).decide(Map.of()))));

    done(
        cluster.await(
            cluster.commit(
                proposal -> new StackRollback(proposal, "shop").decide(cluster.context))));

    assertThat(cluster.places(WEB)).containsExactly("node3");
  }

  /** The first nodes answer so, and the rest not at all. */
  private ChangeResponse deploy(String keys, PathKind... found) {
    DeployRequest.Builder draft = ModelCluster.request("shop", yaml(keys));
    if (keys.contains("/site")) draft.getSpecBuilder().putHostPaths("/site", FILLED);
    DeployRequest request = draft.build();
    StackSpecValidator.validate("shop", request.getSpec());
    Map<String, Map<String, PathKind>> answers = new HashMap<>();
    for (int at = 0; at < found.length; at++)
      answers.put(cluster.nodes.get(at).id, Map.of("/site", found[at]));
    return cluster.commit(
        proposal -> {
          ChangeResponse response =
              new DeployPlanner(proposal, request, cluster.context).decide(Map.of());
          new BindSourceRecorder(request.getSpec(), answers).decide(proposal);
          return response;
        });
  }

  private static String yaml(String keys) {
    return "services: {web: {image: 'web:1', " + keys + "}}";
  }
}
