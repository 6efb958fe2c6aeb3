package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import dev.muster.model.view.TaskView;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** What tasks that fit no node cost, and what makes the scheduler try them again. */
class UnfitTaskStoriesTest {
  private static final String BIG = "big_web";
  private static final int NODES = 3;
  private static final int MANY = 10_000;
  private static final int WRITES_PER_BATCH = 1_000;
  private static final String HUNGRY = "resources: {reservations: {memory: 3g}}";

  private final ModelCluster cluster = new ModelCluster(1, NODES);

  @Test
  void manyThatFitNowhereCostNothingUntilThereIsRoomAndThenOneSearchABatch() {
    done(cluster.await(cluster.deploy("hog", file("v1", "replicas: 1, " + HUNGRY))));
    cluster.deploy("big", file("v1", "replicas: " + MANY + ", " + HUNGRY));
    // Past the monitor period of those that fit.
    cluster.pass(Duration.ofSeconds(10));
    assertThat(cluster.places(BIG)).hasSize(NODES - 1);
    assertThat(failedSearches()).isEqualTo(MANY / WRITES_PER_BATCH);

    cluster.scheduler.decided.clear();
    done(cluster.await(cluster.deploy("shop", file("v1", "replicas: 2"))));
    done(cluster.await(cluster.deploy("shop", file("v2", "replicas: 2"))));
    done(cluster.await(cluster.change(changes -> changes.removeStack("shop"))));
    cluster.nodes.get(0).diskPercent++;
    cluster.nodes.get(1).volumes.add("unrelated");
    cluster.pass(Duration.ofSeconds(2));
    assertThat(cluster.scheduler.decided).contains("shop_web").doesNotContain(BIG);

    cluster.change(changes -> changes.removeStack("hog"));
    cluster.pass(Duration.ofSeconds(5));
    assertThat(cluster.places(BIG)).hasSize(NODES);
    assertThat(failedSearches()).isEqualTo(MANY / WRITES_PER_BATCH);

    int events = cluster.ledger.events().size();
    cluster.join(facts -> {});
    cluster.pass(Duration.ofSeconds(3));
    assertThat(cluster.places(BIG)).hasSize(NODES + 1);
    assertThat(cluster.view.tasksOn(""))
        .allMatch(task -> task.record().getReason().equals("4 nodes: 2 GiB short"));
    assertThat(cluster.ledger.events().size() - events).isLessThan(MANY / 100);
  }

  @Test
  void anUpdateThatFitsNowhereSearchesOnceForEachNodeOfItsOldTasks() {
    done(cluster.await(cluster.deploy("big", file("v1", "replicas: 60"))));

    cluster.deploy("big", file("v2", "replicas: 60, resources: {reservations: {memory: 5g}}"));
    cluster.tick();

    assertThat(cluster.view.tasksOn("")).hasSize(60);
    assertThat(failedSearches()).isEqualTo(NODES);
  }

  @Test
  void aTaskStartsWhenItsExternalVolumeAppears() {
    cluster.deploy(
        "big",
        "{services: {web: {image: app, volumes: ['data:/d']}}, volumes: {data: {external: true}}}");
    cluster.pass(Duration.ofSeconds(2));
    assertThat(cluster.view.unfitServices()).containsExactly(BIG);

    cluster.nodes.get(1).volumes.add("data");
    cluster.pass(Duration.ofSeconds(5));

    assertThat(cluster.places(BIG)).containsExactly("node2");
  }

  @Test
  void aTaskStartsWhenAnUpdateFreesItsHostPort() {
    String port =
        "services: {web: {image: app, ports: [{target: 80, published: %d, mode: host}], deploy: {replicas: 3}}}";
    done(cluster.await(cluster.deploy("hog", port.formatted(80))));
    cluster.deploy("big", port.formatted(80));
    cluster.pass(Duration.ofSeconds(2));
    assertThat(cluster.view.unfitServices()).containsExactly(BIG);

    done(cluster.await(cluster.deploy("hog", port.formatted(81))));
    cluster.pass(Duration.ofSeconds(5));

    assertThat(cluster.places(BIG)).hasSize(NODES);
  }

  /** Each search words its own reason, so tasks share a string only if they shared a search. */
  private int failedSearches() {
    Set<String> reasons = Sets.newIdentityHashSet();
    for (TaskView task : cluster.view.tasksOn("")) reasons.add(task.record().getReason());
    return reasons.size();
  }

  private static String file(String tag, String deploy) {
    return "services: {web: {image: 'app:%s', deploy: {%s}}}".formatted(tag, deploy);
  }
}
