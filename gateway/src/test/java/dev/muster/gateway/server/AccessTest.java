package dev.muster.gateway.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.buffer.Buffer;
import java.util.List;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class AccessTest {
  @RegisterExtension static final ScriptedServer server = new ScriptedServer();

  @Test
  void anotherClustersAdminGetsNoConnection() {
    TlsCredentials stranger =
        CertificateAuthority.create("test").issue(CertificateRole.ADMIN, "tester", List.of());

    assertThatThrownBy(() -> status(stranger, ApiRoute.LIST_SERVICES))
        .isInstanceOf(CompletionException.class);
    assertThat(server.received).isEmpty();
  }

  @Test
  void aForeignPageCannotUseABrowsersCertificate() {
    var answer = server.rest("POST /v1/services/a/restart", "", "Origin", "https://example.com");

    assertThat(answer.status()).isEqualTo(403);
    assertThat(server.received).isEmpty();
  }

  private static int status(TlsCredentials shown, ApiRoute route) {
    String line = route.method() + " " + route.path().replaceAll("\\{\\w+}", "name");
    return server.rest(shown, line, Buffer.buffer(route.hasBody() ? "{}" : "")).status();
  }
}
