package dev.muster.stories;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

/** A stack that is deployed before what it declares as external has been made. */
class ExternalsStoriesTest {
  private final ModelCluster cluster = new ModelCluster(1, 2);

  @Test
  void aRefusalNamesAllThatIsMissing() {
    cluster.nodes.get(1).volumes.add("there");
    cluster.tick();
    String file =
        """
        services:
          api: {image: app, secrets: [key, token], volumes: ['there:/a', 'data:/b']}
          web: {image: app, configs: [site], networks: [proxy]}
        secrets: {key: {external: true}, token: {external: true}}
        configs: {site: {external: true}}
        networks: {proxy: {external: true}}
        volumes: {there: {external: true}, data: {external: true}}
        """;

    assertThatThrownBy(() -> cluster.deploy("shop", file))
        .hasMessageContainingAll(
            "secret key", "secret token", "config site", "network proxy", "volume data")
        .hasMessageNotContaining("volume there");
    assertThat(cluster.view.services()).isEmpty();
  }

  @Test
  void aWaitingTaskNamesEveryNetworkAndVolume() {
    String file =
        """
        services: {web: {image: app, networks: [a, b], volumes: ['cc:/c', 'dd:/d']}}
        networks: {a: {external: true}, b: {external: true}}
        volumes: {cc: {external: true}, dd: {external: true}}
        """;

    assertThat(cluster.await(cluster.deploy("shop", file)).getMessage())
        .contains("network a", "network b", "volume cc", "volume dd");
  }
}
