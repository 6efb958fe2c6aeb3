package dev.muster.cli.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cluster;
import dev.muster.cli.ClientTest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.ClientConfig;
import dev.muster.cli.client.CredentialVariable;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.GatewayListFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ClusterCommandTest extends ClientTest {
  private String credential;

  @BeforeEach
  void becomeALaptop() throws IOException {
    credential =
        CredentialVariable.encode(
            GatewayListFile.read(home), ClientConfig.read(home).credentials());
    cluster.environment.remove("MUSTER_HOME");
  }

  @Test
  void commandsGoToTheClusterInUseOrToTheOneInTheVariable() throws IOException {
    add("prod", credential);
    add(
        "gone",
        CredentialVariable.encode(
            List.of("https://127.0.0.1:1"), ClientConfig.read(home).credentials()));
    assertThat(cluster.run("cluster", "use", "prod").exit()).isZero();

    assertThat(cluster.run("cluster", "ls").out())
        .containsPattern("gone +127.0.0.1:1 ")
        .containsPattern("prod +\\* ");
    assertThat(cluster.answers(Cluster.getDefaultInstance()).run("node", "ls").exit()).isZero();
    assertThat(Files.getPosixFilePermissions(home.resolve(".config/muster/clusters/prod")))
        .isEqualTo(PosixFilePermissions.fromString("rwx------"));

    cluster.environment.put("MUSTER_CLUSTER", "gone");
    assertThat(cluster.run("node", "ls").err()).contains("127.0.0.1:1");
    assertThat(cluster.run("cluster", "use", "prod").err()).contains("MUSTER_CLUSTER is set");
    cluster.environment.put("MUSTER_CREDENTIAL", credential);
    assertThat(cluster.run("node", "ls").exit()).isEqualTo(2);
  }

  @Test
  void aRunningCommandKeepsItsClusterWhenAnotherShellSwitches() throws IOException {
    add("staging", credential);
    add(
        "gone",
        CredentialVariable.encode(
            List.of("https://127.0.0.1:1"), ClientConfig.read(home).credentials()));
    cluster.run("cluster", "use", "staging");
    var running =
        new CommandEnvironment(
            cluster.environment,
            InputStream.nullInputStream(),
            OutputStream.nullOutputStream(),
            OutputStream.nullOutputStream(),
            /* canRedraw= */ false,
            cluster.clock);
    Cluster staging = Cluster.newBuilder().setId("staging").build();
    cluster.answers(staging).answers(staging);
    new GatewayClient(running, warning -> {}).cluster();

    assertThat(cluster.run("cluster", "use", "gone").exit()).isZero();

    assertThat(new GatewayClient(running, warning -> {}).cluster()).isEqualTo(staging);
  }

  @Test
  void aRefusedDemoLeavesTheClusterInUse() throws IOException {
    add("prod", credential);
    cluster.run("cluster", "use", "prod");
    Files.createFile(Files.createDirectory(home.resolve(".muster")).resolve("format"));

    assertThat(cluster.run("demo").err()).contains("not the demo's");

    assertThat(cluster.run("cluster", "ls").out()).containsPattern("prod +\\* ");
  }

  @Test
  void removingTheClusterInUseLeavesNoneInUse() {
    add("prod", credential);
    add("staging", credential);
    cluster.run("cluster", "use", "prod");

    assertThat(cluster.run("cluster", "rm", "prod").exit()).isZero();

    assertThat(cluster.run("cluster", "ls").out()).contains("staging").doesNotContain("prod", "*");
  }

  @Test
  void badInputSavesAndReplacesNothing() {
    add("prod", credential);

    assertThat(cluster.run("cluster", "add", "prod").exit()).isOne();
    assertThat(cluster.run("cluster", "add", "../up").exit()).isEqualTo(2);
    assertThat(cluster.run("cluster", "add", "local").exit()).isEqualTo(2);
    assertThat(cluster.run("cluster", "rm", "..").exit()).isEqualTo(2);
    cluster.input = credential.substring(0, credential.length() / 2);
    assertThat(cluster.run("cluster", "add", "half").err())
        .contains("not the whole line")
        .doesNotContain(cluster.input);

    assertThat(cluster.run("cluster", "ls").out()).contains("prod").doesNotContain("half");
  }

  private void add(String name, String line) {
    cluster.input = line + "\n";
    assertThat(cluster.run("cluster", "add", name).exit()).isZero();
  }
}
