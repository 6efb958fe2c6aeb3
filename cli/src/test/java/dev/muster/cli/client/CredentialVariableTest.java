package dev.muster.cli.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ListCredentialsResponse;
import dev.muster.cli.ClientTest;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class CredentialVariableTest extends ClientTest {
  private String value;

  @BeforeEach
  void export() throws IOException {
    value =
        CredentialVariable.encode(
            GatewayListFile.read(home), TlsCredentials.read(home.resolve("tls"), "admin"));
  }

  static Stream<UnaryOperator<String>> pasted() {
    return Stream.of(
        text -> text,
        text -> " " + text + "\r\n",
        text -> '"' + text + '"',
        text -> "\uFEFF" + text,
        text -> text.replaceAll(".{76}", "$0\n"));
  }

  @ParameterizedTest
  @MethodSource("pasted")
  void itNeedsNoHomeAndWritesNone(UnaryOperator<String> paste) {
    cluster.environment.put("MUSTER_HOME", home.resolve("none").toString());
    cluster.environment.put("MUSTER_CREDENTIAL", paste.apply(value));
    cluster.answers(ListCredentialsResponse.getDefaultInstance());

    var run = cluster.run("access", "ls");

    assertThat(run.exit()).as(run.err()).isZero();
    assertThat(cluster.requests).hasSize(1);
    assertThat(home.resolve("none")).doesNotExist();
  }

  @Test
  void anEmptyValueDoesNotFallBackToTheHomesAdmin() {
    cluster.environment.put("MUSTER_CREDENTIAL", "");

    assertThat(cluster.run("access", "ls").err()).contains("MUSTER_CREDENTIAL is empty");
    assertThat(cluster.requests).isEmpty();
  }

  @Test
  void aDamagedValueIsNamedAndNotShown() {
    for (String damaged :
        List.of(
            value.substring(0, 1024),
            value.substring(0, value.length() - 9),
            value.substring(1),
            "./ada")) {
      cluster.environment.put("MUSTER_CREDENTIAL", damaged);

      var run = cluster.run("access", "ls");

      assertThat(run.exit()).isEqualTo(3);
      assertThat(run.err()).contains("MUSTER_CREDENTIAL is cut short").doesNotContain(damaged);
    }
  }

  @Test
  void aRotationThatWouldLockItsCallerOutIsNotStarted() {
    cluster.environment.put("MUSTER_CREDENTIAL", value);

    assertThat(cluster.run("ca", "rotate").err()).contains("Nothing was changed");
    assertThat(cluster.requests).isEmpty();
  }
}
