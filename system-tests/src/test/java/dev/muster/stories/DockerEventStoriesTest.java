package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.Availability;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileSpec;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.dockerapi.mapper.DockerEventMapper;
import dev.muster.model.command.SecretAndConfigChanges;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Pins the event messages from which the Docker API reads what an event has no field for. */
class DockerEventStoriesTest {
  private static final String SHOP = "services: {web: {image: 'app:v%d', deploy: {replicas: %d}}}";

  private final ModelCluster cluster = new ModelCluster(1, 1);

  @Test
  void anUpdateHasItsOldAndNewValuesAndOnlyItHasAnUpdateState() {
    done(cluster.await(cluster.deploy("shop", SHOP.formatted(1, 1))));
    assertThat(attributes("service")).containsExactly(Map.of("name", "shop_web"));

    done(cluster.await(cluster.deploy("shop", SHOP.formatted(2, 3))));

    assertThat(attributes("service"))
        .containsExactly(
            Map.of("name", "shop_web"),
            Map.of(
                "name", "shop_web",
                "image.old", "app:v1",
                "image.new", "app:v2",
                "replicas.old", "1",
                "replicas.new", "3"),
            Map.of("name", "shop_web", "updatestate.new", "updating"),
            Map.of("name", "shop_web", "updatestate.new", "completed"));
  }

  @Test
  void networksSecretsAndConfigsHaveTheirNames() {
    cluster.deploy("shop", SHOP.formatted(1, 1));
    for (FileKind kind : List.of(FileKind.FILE_KIND_SECRET, FileKind.FILE_KIND_CONFIG)) {
      FileSpec file =
          FileSpec.newBuilder()
              .setKind(kind)
              .setName("key")
              .setContent(ByteString.copyFromUtf8("x"))
              .build();
      cluster.commit(
          proposal ->
              new SecretAndConfigChanges(proposal, cluster.context.cipher()).create("", file));
    }

    assertThat(attributes("network")).containsExactly(Map.of("name", "shop_default"));
    assertThat(attributes("secret")).containsExactly(Map.of("name", "key"));
    assertThat(attributes("config")).containsExactly(Map.of("name", "key"));
  }

  @Test
  void aNodeUpdateHasItsAvailability() {
    UpdateNodeRequest request =
        UpdateNodeRequest.newBuilder()
            .setNode("node1")
            .setAvailability(Availability.AVAILABILITY_DRAIN)
            .putAddLabels("zone", "a")
            .build();
    cluster.changeNodes(changes -> changes.update(request));

    assertThat(attributes("node"))
        .last()
        .isEqualTo(Map.of("name", "node1", "availability.new", "drain"));
  }

  private List<Map<String, String>> attributes(String type) {
    return cluster.ledger.events().stream()
        .flatMap(event -> DockerEventMapper.of(cluster.view, event).stream())
        .filter(event -> event.type().equals(type))
        .map(DockerEventMapper::attributes)
        .toList();
  }
}
