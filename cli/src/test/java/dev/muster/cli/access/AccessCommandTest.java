package dev.muster.cli.access;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Credential;
import dev.muster.api.v1.ListCredentialsResponse;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster;
import dev.muster.rules.ProtoTimes;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.Test;

class AccessCommandTest extends ClientTest {
  @Test
  void createOverwritesNothingAndAsksForNothingThatItCannotKeep() {
    var run = cluster.run("access", "create", "ada", "--out", home.toString());

    assertThat(run.err()).contains("exists: name a new folder with --out");
    assertThat(cluster.requests).isEmpty();
  }

  @Test
  void aNameCannotLeadOutOfTheFolder() {
    assertThat(cluster.run("access", "create", "../ada").err())
        .contains("is not a credential's name");
  }

  @Test
  void aFailedCreateLeavesNoFolder() throws IOException {
    Files.delete(home.resolve("gateways"));

    var run = cluster.run("access", "create", "ada", "--out", home.resolve("ada").toString());

    assertThat(run.err()).contains("there is no cluster");
    assertThat(home.resolve("ada")).doesNotExist();
  }

  @Test
  void lsMarksWhatHasExpired() {
    Credential.Builder old =
        Credential.newBuilder()
            .setName("ada")
            .setRole("admin")
            .setExpireTime(ProtoTimes.timestamp(ScriptedCluster.NOW.minusSeconds(1)));
    cluster.answers(ListCredentialsResponse.newBuilder().addCredentials(old).build());

    assertThat(cluster.run("access", "ls").out()).contains("2030-01-31T11:59:59Z  expired");
  }

  @Test
  void recoverNeedsTheAuthoritysKey() throws IOException {
    Files.delete(home.resolve("tls/ca.key"));

    assertThat(cluster.run("access", "recover").err()).contains("not a manager's home", "ca.key");
  }
}
