package dev.muster.cli.registry;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ListRegistriesResponse;
import dev.muster.api.v1.Registry;
import dev.muster.api.v1.RemoveRegistryRequest;
import dev.muster.api.v1.SetRegistryRequest;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster;
import dev.muster.rules.ProtoTimes;
import org.junit.jupiter.api.Test;

class RegistryCommandTest extends ClientTest {
  private static final Registry STORED =
      Registry.newBuilder()
          .setRegistry("a.example:5000")
          .setUsername("me")
          .setUpdateTime(ProtoTimes.timestamp(ScriptedCluster.NOW))
          .build();

  @Test
  void loginTakesThePasswordLessItsLineEnd() {
    cluster.input = " pass word \r\n";

    var run =
        cluster
            .answers(STORED)
            .run("registry", "login", "-u", "me", "--password-stdin", "https://A.example:5000/v2/");

    assertThat(run.out()).isEqualTo("Stored the credentials of me for a.example:5000.\n");
    assertThat(cluster.requests)
        .containsExactly(
            SetRegistryRequest.newBuilder()
                .setRegistry("a.example:5000")
                .setUsername("me")
                .setPassword(" pass word ")
                .build());
  }

  @Test
  void logoutDefaultsToDockerHub() {
    cluster.answers(STORED).run("registry", "logout");

    assertThat(cluster.requests)
        .containsExactly(RemoveRegistryRequest.newBuilder().setRegistry("docker.io").build());
  }

  @Test
  void lsListsAccounts() {
    cluster.answers(ListRegistriesResponse.newBuilder().addRegistries(STORED).build());

    assertThat(cluster.run("registry", "ls").out())
        .contains("a.example:5000  me        2030-01-31T12:00:00Z");
  }
}
