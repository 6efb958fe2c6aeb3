package dev.muster.gateway.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.rest.RestRoute;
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
import org.junit.jupiter.params.provider.EnumSource;

class AccessTest {
  @RegisterExtension static final ScriptedServer server = new ScriptedServer();

  private static final Set<RestRoute> CHANGES =
      EnumSet.of(
          RestRoute.DEPLOY,
          RestRoute.PLAN_DEPLOY,
          RestRoute.ABANDON_SLOT,
          RestRoute.CREATE_JOIN_TOKEN,
          RestRoute.UPDATE_NODE,
          RestRoute.REMOVE_NODE,
          RestRoute.REBALANCE,
          RestRoute.CREATE_NETWORK,
          RestRoute.REMOVE_NETWORK,
          RestRoute.SET_SECRET,
          RestRoute.REMOVE_SECRET,
          RestRoute.SET_CONFIG,
          RestRoute.REMOVE_CONFIG,
          RestRoute.SCALE_SERVICE,
          RestRoute.RESTART_SERVICE,
          RestRoute.ROLLBACK_SERVICE,
          RestRoute.ROLLBACK_STACK,
          RestRoute.REMOVE_SERVICE,
          RestRoute.REMOVE_STACK,
          RestRoute.CREATE_BACKUP,
          RestRoute.CREATE_CREDENTIAL,
          RestRoute.REVOKE_CREDENTIAL,
          RestRoute.SET_REGISTRY,
          RestRoute.REMOVE_REGISTRY);

  @ParameterizedTest
  @EnumSource
  void eachRouteAdmitsOnlyItsRoles(RestRoute route) {
    boolean changes = CHANGES.contains(route);

    assertThat(status(null, route)).isEqualTo(401);
    assertThat(status(server.holder(CertificateRole.NODE), route)).isEqualTo(403);
    assertThat(status(server.holder(CertificateRole.MANAGER), route)).isEqualTo(403);
    assertThat(status(server.holder(CertificateRole.READ_ONLY), route))
        .isEqualTo(changes ? 403 : 200);
    assertThat(status(server.holder(CertificateRole.ADMIN), route)).isEqualTo(200);
    assertThat(server.received.stream().map(call -> call.caller().role()))
        .isEqualTo(
            changes
                ? List.of(CertificateRole.ADMIN)
                : List.of(CertificateRole.READ_ONLY, CertificateRole.ADMIN));
  }

  @Test
  void anotherClustersAdminGetsNoConnection() {
    TlsCredentials stranger =
        CertificateAuthority.create("test").issue(CertificateRole.ADMIN, "tester", List.of());

    assertThatThrownBy(() -> status(stranger, RestRoute.LIST_SERVICES))
        .isInstanceOf(CompletionException.class);
    assertThat(server.received).isEmpty();
  }

  @Test
  void aForeignPageCannotUseABrowsersCertificate() {
    var answer = server.rest("POST /v1/services/a/restart", "", "Origin", "https://example.com");

    assertThat(answer.status()).isEqualTo(403);
    assertThat(server.received).isEmpty();
  }

  private static int status(TlsCredentials shown, RestRoute route) {
    String line = route.method() + " " + route.path().replaceAll("\\{\\w+}", "name");
    return server.rest(shown, line, Buffer.buffer(route.hasBody() ? "{}" : "")).status();
  }
}
