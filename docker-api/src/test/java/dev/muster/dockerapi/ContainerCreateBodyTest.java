package dev.muster.dockerapi;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ContainerCreateBodyTest {
  private static final String CREATED = "{\"Id\":\"a\",\"Warnings\":[\"the engine's\"]}";

  @Test
  void composeUpIsToldThatMusterDoesNotManageItsContainer() {
    assertThat(
            body("{'Labels': {'com.docker.compose.project': 'shop'}}").withComposeWarning(CREATED))
        .contains("the engine's", "does not manage", "muster deploy -f compose.yaml shop");
  }

  @Test
  void otherCallersGetTheEnginesOwnAnswer() {
    String oneOff =
        "{'Labels': {'com.docker.compose.project': 'shop', 'com.docker.compose.oneoff': 'True'}}";

    for (String other : List.of(oneOff, "{'Labels': null}", "nonsense"))
      assertThat(body(other).withComposeWarning(CREATED)).isEqualTo(CREATED);
  }

  private static ContainerCreateBody body(String json) {
    return ContainerCreateBody.parse(json.replace('\'', '"'));
  }
}
