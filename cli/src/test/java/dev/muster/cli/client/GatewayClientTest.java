package dev.muster.cli.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.api.v1.ListServicesResponse;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster.Run;
import dev.muster.model.ErrorCode;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Pem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GatewayClientTest extends ClientTest {
  @ParameterizedTest
  @CsvSource({
    "INVALID_ARGUMENT, 2, 2",
    "NOT_FOUND, 1, 1",
    "FAILED_PRECONDITION, 1, 1",
    "PERMISSION_DENIED, 3, 3",
    "UNAVAILABLE, 3, 3",
    "DEADLINE_EXCEEDED, 4, 4",
    "UNKNOWN, 4, 4",
    "INTERNAL, 1, 4"
  })
  void aRefusalDecidesTheExitCode(ErrorCode status, int ofRead, int ofChange) {
    cluster.refuses(status, "because").refuses(status, "because");

    assertThat(cluster.run("ls")).isEqualTo(new Run(ofRead, "", "error: because\n"));
    assertThat(cluster.run("rm", "shop").exit()).isEqualTo(ofChange);
  }

  @Test
  void aRefusedCertificateIsRefusedAccess() {
    cluster.refuses(ErrorCode.UNAUTHENTICATED, "who?");

    assertThat(cluster.run("rm", "shop").exit()).isEqualTo(3);
  }

  @Test
  void aScriptGetsTheRefusalAsJson() {
    cluster.refuses(ErrorCode.NOT_FOUND, "no such stack");

    assertThat(cluster.run("ls", "shop", "--json").out())
        .isEqualTo(
            "{\"error\":{\"code\":\"NOT_FOUND\",\"message\":\"no such stack\",\"problems\":[]}}\n");
  }

  @Test
  void aHomeWithoutAClusterSaysHowToStartOne() {
    cluster.environment.put("MUSTER_HOME", home.resolve("other").toString());

    Run run = cluster.run("ls");

    assertThat(run.exit()).isEqualTo(3);
    assertThat(run.err()).contains("no cluster in " + home.resolve("other"), "muster up");
    assertThat(home.resolve("other")).doesNotExist();
  }

  @Test
  void aPlainUrlIsRefusedWithItsLine() throws IOException {
    Files.writeString(home.resolve("gateways"), "\nhttp://127.0.0.1:7377\n");

    assertThat(cluster.run("ls").err())
        .contains("gateways:2: 'http://127.0.0.1:7377' is not a URL like");
  }

  @Test
  void aDeadGatewayIsPassedOver() throws IOException {
    Path gateways = home.resolve("gateways");
    String dead = Files.readString(gateways);
    cluster.stop();
    Run alone = cluster.run("rm", "shop");
    assertThat(alone.exit()).isEqualTo(3);
    assertThat(alone.err()).contains(dead.strip() + ": Connection refused");

    cluster.answers(ListServicesResponse.getDefaultInstance()).start();
    Files.writeString(gateways, dead + Files.readString(gateways));

    assertThat(cluster.run("ls").exit()).isZero();
  }

  @Test
  void anotherClustersGatewayIsToldNothing() throws IOException {
    Pem.write(CertificateAuthority.create("other").credentials(), home.resolve("tls"), "ca");

    Run run = cluster.run("rm", "shop");

    assertThat(run.exit()).isEqualTo(3);
    assertThat(run.err()).contains("another cluster's gateway");
    assertThat(cluster.requests).isEmpty();
  }

  @Test
  void aPlanWhoseAnswerIsLostChangedNothing() {
    cluster.input = "services: {web: {image: web}}";
    var running = cluster.hangsAfter().runInBackground("plan", "-f", "-", "shop");
    await().until(() -> !cluster.requests.isEmpty());

    cluster.stop();

    assertThat(running.join().exit()).isEqualTo(3);
    assertThat(running.join().err())
        .contains("lost the connection")
        .doesNotContain("may still land");
  }

  @ParameterizedTest
  @ValueSource(strings = {"rm", "restart"})
  void aChangeWhoseAnswerIsLostHasAnUnknownOutcome(String command) {
    var running = cluster.hangsAfter().runInBackground(command, "shop");
    await().until(() -> !cluster.requests.isEmpty());

    cluster.stop();

    assertThat(running.join().exit()).isEqualTo(4);
    assertThat(running.join().err()).contains("may still land").doesNotContain("refused");
  }
}
