package dev.muster.gateway.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.rest.Route;
import dev.muster.trust.Authority;
import dev.muster.trust.Credentials;
import dev.muster.trust.Role;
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

  private static final Set<Route> CHANGES =
      EnumSet.of(
          Route.DEPLOY,
          Route.PLAN_DEPLOY,
          Route.ABANDON_SLOT,
          Route.CREATE_JOIN_TOKEN,
          Route.UPDATE_NODE,
          Route.REMOVE_NODE,
          Route.REBALANCE,
          Route.CREATE_NETWORK,
          Route.REMOVE_NETWORK,
          Route.SET_SECRET,
          Route.REMOVE_SECRET,
          Route.SET_CONFIG,
          Route.REMOVE_CONFIG,
          Route.SCALE_SERVICE,
          Route.RESTART_SERVICE,
          Route.ROLLBACK_SERVICE,
          Route.ROLLBACK_STACK,
          Route.REMOVE_SERVICE,
          Route.REMOVE_STACK,
          Route.CREATE_BACKUP,
          Route.CREATE_CREDENTIAL,
          Route.REVOKE_CREDENTIAL,
          Route.SET_REGISTRY,
          Route.REMOVE_REGISTRY);

  @ParameterizedTest
  @EnumSource
  void eachRouteAdmitsOnlyItsRoles(Route route) {
    boolean changes = CHANGES.contains(route);

    assertThat(status(null, route)).isEqualTo(401);
    assertThat(status(server.holder(Role.NODE), route)).isEqualTo(403);
    assertThat(status(server.holder(Role.MANAGER), route)).isEqualTo(403);
    assertThat(status(server.holder(Role.READ_ONLY), route)).isEqualTo(changes ? 403 : 200);
    assertThat(status(server.holder(Role.ADMIN), route)).isEqualTo(200);
    assertThat(server.received.stream().map(call -> call.caller().role()))
        .isEqualTo(changes ? List.of(Role.ADMIN) : List.of(Role.READ_ONLY, Role.ADMIN));
  }

  @Test
  void anotherClustersAdminGetsNoConnection() {
    Credentials stranger = Authority.found("test").issue(Role.ADMIN, "tester", List.of());

    assertThatThrownBy(() -> status(stranger, Route.LIST_SERVICES))
        .isInstanceOf(CompletionException.class);
    assertThat(server.received).isEmpty();
  }

  @Test
  void aForeignPageCannotUseABrowsersCertificate() {
    var answer = server.rest("POST /v1/services/a/restart", "", "Origin", "https://example.com");

    assertThat(answer.status()).isEqualTo(403);
    assertThat(server.received).isEmpty();
  }

  private static int status(Credentials shown, Route route) {
    String line = route.method() + " " + route.path().replaceAll("\\{\\w+}", "name");
    return server.rest(shown, line, Buffer.buffer(route.hasBody() ? "{}" : "")).status();
  }
}
