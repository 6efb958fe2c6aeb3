package dev.muster.dockerapi;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.dockerapi.LoopbackGateway.Answer;
import dev.muster.dockerapi.LoopbackGateway.Caller;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The Docker API on the TLS port of a real gateway, which has no nodes and no engine. */
class DockerApiDispatcherTest {
  private static LoopbackGateway gateway;
  private static Caller admin;

  @BeforeAll
  static void start(@TempDir Path home) throws IOException {
    gateway = new LoopbackGateway(home);
    admin = gateway.admin;
  }

  @AfterAll
  static void stop() {
    gateway.close();
  }

  @ParameterizedTest
  @CsvSource({"GET /secrets/a/data, 404", "GET /containers/json, 501"})
  void anUndeclaredRouteIsServedToNobody(String line, int status) {
    assertThat(admin.send(line, "").status()).isEqualTo(status);
  }

  @Test
  void aRefusedUpdateIsRememberedUnderTheServicesName() {
    String stack = "services: {web: {image: web}}";
    assertThat(admin.send("POST /v1/stacks/shop/deploy?resolveImage=never", stack).status())
        .isEqualTo(200);
    var service = new JsonObject(admin.send("GET /services/shop_web", "").body());
    String update =
        "POST /services/%s/update?rollback=previous&version=%d"
            .formatted(service.getString("ID"), service.getJsonObject("Version").getLong("Index"));

    Answer refusal = admin.send(update, "{}");

    assertThat(refusal.status()).isNotEqualTo(200);
    assertThat(admin.send("GET /v1/problems?target=shop_web", "").body())
        .contains("CAUSE_COMMAND_REFUSED");
  }

  @Test
  void aCopyIsToldWhatToUse() {
    assertThat(admin.send("GET /containers/web/archive?path=/", "").body()).contains("muster cp");
  }

  @Test
  void aPruneWithTwoTimesIsRefused() {
    String filters = URLEncoder.encode("{\"until\":[\"1h\",\"24h\"]}", StandardCharsets.UTF_8);

    assertThat(admin.send("POST /networks/prune?filters=" + filters, "").status()).isEqualTo(400);
  }
}
