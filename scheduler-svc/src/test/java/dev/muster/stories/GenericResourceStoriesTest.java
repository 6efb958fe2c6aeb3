package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Progress;
import dev.muster.rules.GenericResources;
import dev.muster.store.v1.GenericUnits;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A cluster in which one node has three GPUs. */
class GenericResourceStoriesTest {
  private static final String FILE =
      """
      services:
        train:
          image: app:%s
          deploy:
            replicas: %d
            update_config: {order: start-first}
            resources: {reservations: {generic_resources: [{discrete_resource_spec: {kind: GPU, value: %d}}]}}
      """;

  private final ModelCluster cluster = new ModelCluster(1, 1);

  @BeforeEach
  void joinTheNodeWithGpus() {
    cluster.join(
        facts -> {
          facts.getCapacityBuilder().putGeneric("GPU", 3);
          facts.putGenericUnits(
              "GPU", GenericUnits.newBuilder().addAllNames(List.of("a", "b", "c")).build());
        });
  }

  @Test
  void eachUnitGoesToOneTaskAndTheRestWait() {
    done(cluster.await(cluster.deploy("one", FILE.formatted("v1", 1, 2))));

    Progress end = cluster.await(cluster.deploy("two", FILE.formatted("v1", 2, 1)));
    assertThat(end.getMessage()).contains("1 node: 1 GPU short", "1 node: without GPU");
    assertThat(held()).containsExactlyInAnyOrder("a,b", "c");

    cluster.change(changes -> changes.removeStack("one"));
    cluster.pass(Duration.ofSeconds(10));
    assertThat(held()).containsExactlyInAnyOrder("a", "c");
  }

  @Test
  void anUpdateGivesAUnitAwayOnlyOnceItsHolderHasStopped() {
    done(cluster.await(cluster.deploy("one", FILE.formatted("v1", 3, 1))));

    done(
        cluster.await(
            cluster.deploy("one", FILE.formatted("v2", 3, 1)),
            () -> assertThat(held()).doesNotHaveDuplicates().isSubsetOf("a", "b", "c")));

    assertThat(held()).hasSize(3);
  }

  private List<String> held() {
    return cluster.containers().stream()
        .map(
            task ->
                GenericResources.environment(
                    task.template.getTask().getReservations(), task.assignment.getBindings()))
        .map(variables -> variables.getOrDefault("DOCKER_RESOURCE_GPU", ""))
        .toList();
  }
}
