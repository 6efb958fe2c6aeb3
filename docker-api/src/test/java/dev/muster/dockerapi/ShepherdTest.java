package dev.muster.dockerapi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.model.change.Rollbacks;
import dev.muster.model.view.ServiceView;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The calls by which Shepherd keeps a service on its newest image. */
class ShepherdTest {
  private static final String WEB = "/services/shop_web";

  private LoopbackGateway gateway;

  @BeforeEach
  void deploy(@TempDir Path home) throws IOException {
    gateway = new LoopbackGateway(home);
    gateway.admin.deploy("shop", "services: {web: {image: 'web:1'}}");
  }

  @AfterEach
  void stop() {
    gateway.close();
  }

  @Test
  void previousSpecTellsWhetherTheLastUpdateChangedTheImage() {
    update("web:1", "");
    assertThat(images()).containsExactly("web:1", "web:1");

    update("web:2", "");
    assertThat(images()).containsExactly("web:1", "web:2");

    update("web:2", "");
    assertThat(images()).containsExactly("web:2", "web:2");

    update("web:2", "&rollback=previous");
    assertThat(images()).containsExactly("web:2", "web:1");
  }

  @Test
  void aRollbackAfterAnAutomaticOneGoesNoFurtherBack() {
    update("web:2", "");
    update("web:3", "");
    gateway.commit(
        proposal -> {
          ServiceView web = proposal.service("shop_web");
          assertDoesNotThrow(
              () -> Rollbacks.apply(proposal, web, web.history().get(1), "it crashed"));
        });

    assertThat(update("web:2", "&rollback=previous")).contains("already been rolled back");
    assertThat(images()).endsWith("web:2");
  }

  @CanIgnoreReturnValue
  private String update(String image, String query) {
    JsonObject spec = inspect().getJsonObject("Spec");
    DockerServiceFixture.container(spec).put("Image", image);
    return gateway.admin.ok("POST " + WEB + "/update?version=" + version() + query, spec.encode());
  }

  private long version() {
    return inspect().getJsonObject("Version").getLong("Index");
  }

  private List<String> images() {
    JsonObject service = inspect();
    return Stream.of("PreviousSpec", "Spec")
        .map(spec -> DockerServiceFixture.container(service.getJsonObject(spec)).getString("Image"))
        .toList();
  }

  private JsonObject inspect() {
    return new JsonObject(gateway.admin.ok("GET " + WEB, ""));
  }
}
