package dev.muster.gateway.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.buffer.Buffer;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class AccessTest {
  @RegisterExtension static final ScriptedServer server = new ScriptedServer();

  private static final Set<ApiRoute> OPEN_TO_READ_ONLY =
      EnumSet.of(
          ApiRoute.GET_CLUSTER,
          ApiRoute.GET_NETWORK_SETTINGS,
          ApiRoute.GET_AUTHORITY,
          ApiRoute.GET_OWN_CREDENTIAL,
          ApiRoute.WAIT,
          ApiRoute.LIST_SERVICES,
          ApiRoute.LIST_TASKS,
          ApiRoute.INSPECT,
          ApiRoute.LIST_PROBLEMS,
          ApiRoute.STREAM_LOGS,
          ApiRoute.STREAM_EVENTS,
          ApiRoute.GET_NODE,
          ApiRoute.LIST_NETWORKS,
          ApiRoute.LIST_SECRETS,
          ApiRoute.LIST_CONFIGS,
          ApiRoute.LIST_CREDENTIALS,
          ApiRoute.GET_BACKUP_SCHEDULE,
          ApiRoute.LIST_REGISTRIES,
          ApiRoute.WAIT_FOR_STACK);

  @ParameterizedTest
  @MethodSource("dev.muster.rest.ApiRoute#restRoutes")
  void eachRouteAdmitsOnlyItsRoles(ApiRoute route) {
    boolean adminOnly = !OPEN_TO_READ_ONLY.contains(route);

    assertThat(status(null, route)).isEqualTo(401);
    assertThat(status(server.holder(CertificateRole.NODE), route)).isEqualTo(403);
    assertThat(status(server.holder(CertificateRole.MANAGER), route)).isEqualTo(403);
    assertThat(status(server.holder(CertificateRole.READ_ONLY), route))
        .isEqualTo(adminOnly ? 403 : 200);
    assertThat(status(server.holder(CertificateRole.ADMIN), route)).isEqualTo(200);
    assertThat(server.received.stream().map(call -> call.caller().role()))
        .isEqualTo(
            adminOnly
                ? List.of(CertificateRole.ADMIN)
                : List.of(CertificateRole.READ_ONLY, CertificateRole.ADMIN));
  }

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
