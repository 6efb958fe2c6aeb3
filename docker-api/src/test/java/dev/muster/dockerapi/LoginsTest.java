package dev.muster.dockerapi;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Registry;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.model.command.ServiceChanges;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.store.v1.SwarmLogin;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** The login in X-Registry-Auth, with a registry that accepts only one password. */
class LoginsTest {
  private final DockerServiceFixture shop = new DockerServiceFixture();
  private String digest = "sha256:" + "a".repeat(64);

  LoginsTest() {
    shop.nodes =
        request -> {
          var reply = ResolveReply.newBuilder();
          if (request.getCredential().getPassword().equals("sesame"))
            reply.getResolvedBuilder().setDigest(digest);
          else reply.getProblemBuilder().setCause(CAUSE_IMAGE_REFUSED).setMessage("unauthorized");
          return Map.of("node", reply.build());
        };
    logIn("ada", "sesame");
    shop.create("{'TaskTemplate': {'ContainerSpec': {'Image': 'registry.test/web:1'}}}");
  }

  @Test
  void oneThatTheRegistryRefusesDisplacesNone() {
    logIn("bob", "expired");

    shop.scale(2);

    assertThat(stored()).containsExactly("ada");
    assertThat(shop.service().replicas()).isEqualTo(2);
    assertThat(shop.warnings).singleElement().asString().contains("not stored", "unauthorized");
  }

  @Test
  void oneThatWorksIsRenewedWithoutTakingUpAMovedTag() {
    digest = "sha256:" + "b".repeat(64);
    logIn("bob", "sesame");

    shop.update(spec -> {});

    assertThat(stored()).containsExactly("bob");
    assertThat(shop.service().history()).hasSize(1);
  }

  @Test
  void oneBelongsToItsServiceAndGoesWithIt() {
    assertThat(RegistryLoginChanges.list(shop.view))
        .extracting(Registry::getService)
        .containsExactly(DockerServiceFixture.NAME);

    shop.commit(proposal -> new ServiceChanges(proposal).removeService(DockerServiceFixture.NAME));
    shop.edit(proposal -> RegistryLoginChanges.sweep(proposal, shop.provisions.cipher(), ""));

    assertThat(stored()).isEmpty();
  }

  @Test
  void oneThatComesWithAStacksServiceBelongsToTheStack() {
    shop.update(spec -> spec.put("Labels", Map.of("com.docker.stack.namespace", "shop")));
    shop.edit(proposal -> RegistryLoginChanges.sweep(proposal, shop.provisions.cipher(), ""));

    assertThat(RegistryLoginChanges.list(shop.view))
        .extracting(Registry::getStack)
        .containsExactly("shop");
  }

  private void logIn(String user, String password) {
    shop.login =
        Optional.of(SwarmLogin.newBuilder().setUsername(user).setPassword(password).build());
  }

  private List<String> stored() {
    return RegistryLoginChanges.list(shop.view).stream().map(Registry::getUsername).toList();
  }
}
