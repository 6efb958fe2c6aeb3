package dev.muster.gateway.server;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Descriptors.MethodDescriptor;
import dev.muster.rest.ApiRoute;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class OpenApiDocumentTest {
  @RegisterExtension static final ScriptedServer server = new ScriptedServer();

  private static final Path DOCS = Path.of("..", "docs");

  @Test
  void thePublishedDocumentIsTheServedOne() throws IOException {
    String served = server.rest("GET /v1/openapi.json", "").body();
    Files.writeString(Path.of("target", "openapi.json"), served);

    assertThat(DOCS.resolve("openapi.json"))
        .withFailMessage("The API has changed: copy gateway/target/openapi.json to docs/.")
        .hasContent(served);
  }

  @Test
  void everyRpcHasARouteUnlessItsRequestsAreAStream() {
    Set<MethodDescriptor> routed =
        ApiRoute.restRoutes().stream().map(ApiRoute::rpc).collect(toSet());

    assertThat(routed)
        .containsExactlyInAnyOrderElementsOf(
            ApiRoute.service().getMethods().stream()
                .filter(rpc -> !rpc.isClientStreaming())
                .toList());
  }

  @Test
  void theReferenceListsEveryRoute() throws IOException {
    assertThat(Files.readString(DOCS.resolve("api.md")))
        .contains(
            ApiRoute.restRoutes().stream()
                .map(route -> "`" + route.method() + " " + route.path() + "`")
                .toList());
  }
}
