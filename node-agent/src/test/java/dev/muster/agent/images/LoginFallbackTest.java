package dev.muster.agent.images;

import static dev.muster.agent.images.ScriptedEngine.refuse;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_UNREACHABLE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.protocol.v1.ServiceLogin;
import dev.muster.protocol.v1.Template;
import dev.muster.registry.DockerCredentialHelper;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Which logins reach the engine, and in which order. */
class LoginFallbackTest extends ImagesFixture {
  private static final String REFUSED = "unauthorized: authentication required";

  private final Assignments assignments =
      Assignments.newBuilder()
          .addCredentials(login("cluster"))
          .addServiceLogins(
              ServiceLogin.newBuilder().setService("shop_web").setCredential(login("shop")))
          .build();

  private volatile boolean answeredCluster;

  @Test
  void aPullTriesTheStacksThenTheClustersThenTheHelpersThenNone() throws IOException {
    helper("read server; echo \"{\\\"Username\\\": \\\"$server\\\", \\\"Secret\\\": \\\"s\\\"}\"");
    engine.onPull =
        (image, response) -> {
          if (engine.pulls.size() < 4) refuse(response, 500, REFUSED);
          else engine.deliver(image, response);
        };

    require("shop");

    assertThat(awaitPresent("shop").problemReports()).isEmpty();
    assertThat(users()).containsExactly("shop", "cluster", "r.test");
    assertThat(engine.pulls).hasSize(4);
  }

  @Test
  void aRegistryThatIsDownGetsNoSecondLogin() {
    retry = NEVER;
    engine.onPull = (image, response) -> refuse(response, 500, "dial tcp: connection refused");

    require("shop");

    awaitProblem("shop", problem -> problem.getCause() == CAUSE_REGISTRY_UNREACHABLE);
    assertThat(engine.pulls).hasSize(1);
  }

  @Test
  void anotherStackDoesNotJoinAPullThatHasTheStacksLogin() {
    budget = Duration.ZERO;
    engine.onPull =
        (image, response) -> {
          if (engine.pulls.size() > 1) refuse(response, 500, REFUSED);
        };
    require("shop");
    awaitTrue(() -> engine.pulls.size() == 1);

    require("blog");

    awaitProblem("blog", Problem::getGivenUp);
    assertThat(users()).containsExactly("shop", "cluster");
  }

  @Test
  void aHelperThatFailsIsNamedInTheProblem() throws IOException {
    helper("echo the role has expired; exit 3");
    engine.onPull = (image, response) -> refuse(response, 500, REFUSED);

    require("blog");

    assertThat(awaitProblem("blog", problem -> true).getMessage())
        .contains(REFUSED, "docker-credential-test exited with code 3", "the role has expired");
  }

  @Test
  void aLookUpFallsBackTooAndBelievesTheLoginThatGotIn() {
    engine.onDistribution = this::knowsOnlyTheClustersLogin;
    ResolveRequest.Builder request =
        ResolveRequest.newBuilder()
            .setImage(WEB)
            .setCredential(login("shop"))
            .addFallbackCredentials(login("cluster"));

    assertThat(resolve(request)).isEqualTo(CAUSE_IMAGE_NOT_FOUND);
    assertThat(users()).containsExactly("shop", "cluster");
    assertThat(resolve(request.setCredentialOnly(true))).isEqualTo(CAUSE_IMAGE_REFUSED);
    assertThat(users()).containsExactly("shop", "cluster", "shop");
  }

  @Test
  void aLoginGoesOnlyToItsOwnRegistryAndIsNeverPrinted() {
    assertThat(image("shop", WEB).toString()).doesNotContain("s3cret");
    assertThat(image("shop", "r.test.example/web").logins()).isEqualTo(ANONYMOUS);
    assertThat(image("shop", "NOT VALID").logins()).isEqualTo(ANONYMOUS);
  }

  private void knowsOnlyTheClustersLogin(HttpServerResponse response) {
    if (users().size() == 2 && !answeredCluster) {
      answeredCluster = true;
      refuse(response, 404, "manifest unknown");
    } else {
      refuse(response, 401, REFUSED);
    }
  }

  private Cause resolve(ResolveRequest.Builder request) {
    return call(images -> images.resolve(request.build())).await().getProblem().getCause();
  }

  private void require(String stack) {
    run(images -> images.require(stack, image(stack, WEB)));
  }

  private TaskImageWithCredential image(String stack, String name) {
    Template.Builder template = Template.newBuilder().setStack(stack).setService(stack + "_web");
    template.getTaskBuilder().setImage(name);
    return TaskImageWithCredential.of(
        template.build(), PullLogins.of(template.build(), assignments));
  }

  private void helper(String script) throws IOException {
    Path program =
        Files.writeString(folder.resolve("docker-credential-test"), "#!/bin/sh\n" + script);
    Files.setPosixFilePermissions(program, PosixFilePermissions.fromString("rwx------"));
    helpers.put(
        "r.test", new DockerCredentialHelper("test", Map.of("PATH", folder.toString()), answer));
  }

  private List<String> users() {
    return engine.logins.stream().map(json -> new JsonObject(json).getString("username")).toList();
  }

  private static RegistryCredential login(String user) {
    return LOGIN.toBuilder().setUsername(user).build();
  }
}
