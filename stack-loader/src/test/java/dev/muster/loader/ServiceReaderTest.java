package dev.muster.loader;

import static dev.muster.loader.InlineStacks.load;
import static dev.muster.loader.InlineStacks.service;
import static dev.muster.loader.InlineStacks.template;
import static dev.muster.loader.InlineStacks.web;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.TextFormat;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.StackSpec;
import dev.muster.rules.ProtoTimes;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ServiceReaderTest {
  @Test
  void whatAFileLeavesOutStaysUnset() throws IOException {
    assertThat(load(web()).spec())
        .isEqualTo(
            TextFormat.parse(
                """
                services {
                  name: "shop_web"
                  template { image: "web" networks { network: "shop_default" aliases: "web" } }
                }
                networks { name: "shop_default" }
                """,
                StackSpec.class));
  }

  @Test
  void aCommandLineIsSplitWithoutAShell() {
    assertThat(
            template("command: a \"b c\" 'd \\e' f\\ g '' $$(date -u) #h")
                .getCommand()
                .getValuesList())
        .containsExactly("a", "b c", "d \\e", "f g", "", "$(date -u)");
  }

  @ParameterizedTest
  @ValueSource(strings = {"run && more", "run; more", "run | more", "run 2>/dev/null"})
  void aShellOperatorEndsTheLineWithAWarning(String line) {
    LoadedStack stack = load(web("command: " + line));

    assertThat(stack.spec().getServices(0).getTemplate().getCommand().getValuesList())
        .containsExactly("run");
    assertThat(stack.warnings()).singleElement().asString().contains("cut off", "[sh, -c,");
  }

  @Test
  void anEmptyEntrypointClearsTheImagesButANullOneKeepsIt() {
    assertThat(template("entrypoint: []").hasEntrypoint()).isTrue();
    assertThat(template("entrypoint: ''").hasEntrypoint()).isTrue();
    assertThat(template("entrypoint:").hasEntrypoint()).isFalse();
  }

  @Test
  void aListAndAMappingGiveTheSameEnvironment() {
    assertThat(template("environment: [A=1, B=, C=x=y, NOT_SET]").getEnvironmentMap())
        .isEqualTo(template("environment: {A: 1, B: '', C: x=y, NOT_SET: }").getEnvironmentMap())
        .isEqualTo(Map.of("A", "1", "B", "", "C", "x=y"));
  }

  @ParameterizedTest
  @CsvSource({
    "1.10,1.1",
    "010,8",
    "0x1f,31",
    "1_000,1000",
    "1e3,1000",
    "True,true",
    "no,no",
    "22:22,22:22",
    "2020-01-01,2020-01-01 00:00:00 +0000 UTC",
    "2e23,2e+23",
    "0.00001,1e-05",
    "\"010\",010",
    "!!str 1.10,1.10"
  })
  void anUnquotedValueMeansWhatItDoesToComposeWithAWarningIfThatDiffers(
      String written, String meant) {
    LoadedStack stack = load(web("environment:", "  A: " + written));

    assertThat(stack.spec().getServices(0).getTemplate().getEnvironmentMap())
        .containsEntry("A", meant);
    boolean respelled = !written.replaceAll("\"|!!str ", "").equals(meant);
    assertThat(stack.warnings()).hasSize(respelled ? 1 : 0);
  }

  @ParameterizedTest
  @CsvSource({"0,PT0S", "1m30s,PT90S", "1.5d,PT36H", "1w1d1h,PT193H"})
  void durationsHaveComposesUnits(String written, Duration meant) {
    assertThat(template("stop_grace_period: " + written).getStopGracePeriod())
        .isEqualTo(ProtoTimes.proto(meant));
  }

  @Test
  void aQuotedCountIsDecimal() {
    assertThat(service("scale: '010'").getReplicas()).isEqualTo(10);
  }

  @Test
  void zeroReplicasAreNotTheDefault() {
    assertThat(service("deploy: {replicas: 0}").hasReplicas()).isTrue();
  }

  @Test
  void aHealthCheckMayBeALineOrBeDisabled() {
    assertThat(template("healthcheck: {test: ping || exit 1}").getHealthCheck().getTestList())
        .containsExactly("CMD-SHELL", "ping || exit 1");
    assertThat(template("healthcheck: {test: ping, disable: true}").getHealthCheck().getTestList())
        .containsExactly("NONE");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      restart: no                                   | NONE        | 0
      restart: unless-stopped                       | ANY         | 0
      restart: on-failure:3                         | ON_FAILURE  | 3
      restart: ${POLICY:-}                          | UNSPECIFIED | 0
      deploy: {restart_policy: {condition: always}} | ANY         | 0
      deploy: {restart_policy: {condition: none}}   | NONE        | 0
      """)
  void bothDialectsSayWhenToRestart(String line, String condition, int attempts) {
    RestartPolicy policy = service(line).getRestartPolicy();

    assertThat(policy.getCondition().name()).isEqualTo("RESTART_CONDITION_" + condition);
    assertThat(policy.getMaxAttempts()).isEqualTo(attempts);
  }

  @Test
  void theRestartPolicyWinsOverRestartAndSaysSoIfTheyDiffer() {
    String policy = "deploy: {restart_policy: {delay: 1s}}";
    LoadedStack stack = load(web("restart: no", policy));

    assertThat(stack.spec().getServices(0).getRestartPolicy())
        .isEqualTo(service(policy).getRestartPolicy());
    assertThat(stack.warnings()).singleElement().asString().contains("'restart' says otherwise");
    assertThat(load(web("restart: always", policy)).warnings()).isEmpty();
  }

  @Test
  void aServiceWithAProfileRunsOnlyWhenItIsActive() throws LoadException {
    String yaml = web() + "  debug: {image: tools, profiles: [dev]}";

    assertThat(load(yaml).spec().getServicesCount()).isEqualTo(1);
    assertThat(load(yaml).warnings())
        .containsExactly(
            "stack.yaml:4: services.debug: left out; to run it, add dev to COMPOSE_PROFILES");
    assertThat(
            StackLoader.fromText("shop", yaml, Map.of("COMPOSE_PROFILES", "ci, dev"))
                .spec()
                .getServicesCount())
        .isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      command: a\u00a0b                  | command: a no-break space does not part two words
      container_name: shop-web           | container_name: only a name on the service's networks
      deploy: {mode: global, replicas: 2} | deploy.mode: the number of replicas is ignored
      """)
  void aValueThatIsNotHonouredIsNamedInAWarning(String line, String warning) {
    assertThat(load(web(line)).warnings())
        .singleElement()
        .asString()
        .startsWith("stack.yaml:4: services.web." + warning);
  }

  @Test
  void aServiceThatOnlyBuildsIsToldWhatToDo() {
    LoadedStack stack = load("services: {web: {build: .}}");

    assertThat(stack.spec().getServices(0).getTemplate().getImage()).isEqualTo("shop-web");
    assertThat(stack.warnings()).anyMatch(line -> line.contains("use 'muster deploy'"));
  }

  @Test
  void aServiceThatIsLeftOutCannotStopADeploy() {
    String yaml = web() + "  backup: {image: b, profiles: [b], volumes_from: [web]}";

    assertThat(load(yaml).spec().getServicesCount()).isEqualTo(1);
  }
}
