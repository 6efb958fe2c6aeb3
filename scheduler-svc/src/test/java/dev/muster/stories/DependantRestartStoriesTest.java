package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.ServiceChange;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A proxy that must be restarted after its app, which must be restarted after its database. */
class DependantRestartStoriesTest {
  private static final String FILE =
      """
      services:
        db: {image: 'db:%s', deploy: {labels: {tier: %s}}}
        app: {image: app, depends_on: {db: {condition: service_healthy, restart: true}}}
        proxy: {image: proxy, depends_on: {app: {condition: service_started, restart: true}}}
        report: {image: report, depends_on: [db]}
      """;

  private final ModelCluster cluster = new ModelCluster(1, 2);
  private final Set<ModelTask> seen = new HashSet<>();
  private final List<String> started = new ArrayList<>();

  @BeforeEach
  void deploy() {
    await(cluster.deploy("shop", FILE.formatted("v1", "a")));
    started.clear();
  }

  @Test
  void anUpdateRestartsTheDependantsInOrderAndSaysSo() {
    ChangeResponse change = cluster.deploy("shop", FILE.formatted("v2", "a"));
    await(change);

    assertThat(started).containsExactly("shop_db", "shop_app", "shop_proxy");
    assertThat(change.getChangesList())
        .flatMap(ServiceChange::getDetailsList)
        .contains("restart, after shop_db", "restart, after shop_app");
  }

  @Test
  void soDoesARestart() {
    await(cluster.change(changes -> changes.restart("shop_app")));

    assertThat(started).containsExactly("shop_app", "shop_proxy");
  }

  @Test
  void aChangeThatKeepsTheTasksOrACrashRestartsNothing() {
    await(cluster.deploy("shop", FILE.formatted("v1", "b")));
    cluster.containersOf("shop_db").get(0).crash(cluster.now);
    cluster.pass(Duration.ofSeconds(20));
    noteStarts();

    assertThat(started).isEmpty();
  }

  @Test
  void dependantsKeepRunningWhileTheUpdateHasNotComeUp() {
    List<ModelTask> before = cluster.containersOf("shop_app");

    cluster.deploy("shop", FILE.formatted("hang", "a"));
    cluster.pass(Duration.ofSeconds(30));

    assertThat(cluster.containersOf("shop_app")).isEqualTo(before);
  }

  private void await(ChangeResponse change) {
    done(cluster.await(change, this::noteStarts));
  }

  private void noteStarts() {
    cluster.containers().stream()
        .filter(seen::add)
        .forEach(task -> started.add(task.template.getService()));
  }
}
