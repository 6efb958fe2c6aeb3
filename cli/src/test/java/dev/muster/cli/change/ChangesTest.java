package dev.muster.cli.change;

import static dev.muster.cli.ScriptedCluster.message;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.RemoveServiceRequest;
import dev.muster.api.v1.RemoveStackRequest;
import dev.muster.api.v1.ResolveImage;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.WaitRequest;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class ChangesTest extends ClientTest {
  private static final ChangeResponse NOTHING = ChangeResponse.getDefaultInstance();
  private static final ListServicesResponse TWO_SERVICES =
      message(
          ListServicesResponse.getDefaultInstance(),
          "{'services': [{'name': 'a'}, {'name': 'b'}]}");

  @Test
  void deploySendsTheFilesAsReadWithItsFlags() throws IOException {
    Path base =
        Files.writeString(home.resolve("base.yaml"), "services: {web: {image: 'web:${TAG}'}}");
    Path variables = Files.writeString(home.resolve("live.env"), "TAG=7");
    cluster.input = "services: {web: {deploy: {replicas: 3}}}";

    Run run =
        cluster
            .answers(NOTHING)
            .run(
                "deploy",
                "-f",
                base.toString(),
                "-f",
                "-",
                "--env-file",
                variables.toString(),
                "--prune",
                "--wait-for-image",
                "--resolve-image",
                "changed",
                "shop");

    assertThat(run.exit()).as(run.err()).isZero();
    var request = (DeployRequest) cluster.requests.get(0);
    assertThat(request.toBuilder().clearSpec().build())
        .isEqualTo(
            DeployRequest.newBuilder()
                .setStack("shop")
                .setPrune(true)
                .setWaitForImage(true)
                .setResolveImage(ResolveImage.RESOLVE_IMAGE_CHANGED)
                .build());
    assertThat(request.getSpec().getServices(0).getTemplate().getImage()).isEqualTo("web:7");
    assertThat(request.getSpec().getServices(0).getReplicas()).isEqualTo(3);
  }

  @Test
  void aBadFileNeverReachesTheCluster() throws IOException {
    Path file = Files.writeString(home.resolve("bad.yaml"), "services:\n  web:\n    image: [a]\n");

    Run run = cluster.run("deploy", "-f", file.toString(), "shop");

    assertThat(run.exit()).isEqualTo(2);
    assertThat(run.err()).contains("bad.yaml:3");
    assertThat(cluster.requests).isEmpty();
  }

  @Test
  void onlyTheLoginsThatTheStackNeedsArePassedOnAndOnlyWhenAsked() throws IOException {
    Files.writeString(
        Files.createDirectory(home.resolve(".docker")).resolve("config.json"),
        """
        {"auths": {"a.example": {"auth": "bWU6cHc="}, "unused.example": {"auth": "bWU6cHc="}}}""");
    cluster.input = "services: {a: {image: a.example/a}, b: {image: b.example/b}}";
    cluster.answers(NOTHING).answers(NOTHING).run("deploy", "-f", "-", "shop");

    Run run = cluster.run("deploy", "-f", "-", "--with-registry-auth", "shop");

    assertThat(((DeployRequest) cluster.requests.get(0)).getCredentialsList()).isEmpty();
    assertThat(((DeployRequest) cluster.requests.get(1)).getCredentialsList())
        .containsExactly(
            RegistryCredential.newBuilder()
                .setRegistry("a.example")
                .setUsername("me")
                .setPassword("pw")
                .build());
    assertThat(run.err()).contains("no `docker login` for b.example");
  }

  @Test
  void eachCommandSendsItsRequest() {
    cluster.answers(NOTHING).run("scale", "shop_web=0");
    cluster.answers(NOTHING).run("rollback", "--to", "3", "shop_web");
    cluster.answers(NOTHING).run("rm", "--service", "shop_web");
    cluster.answers(NOTHING).run("rm", "a/../b c");

    assertThat(cluster.requests)
        .containsExactly(
            ScaleServiceRequest.newBuilder().setService("shop_web").setReplicas(0).build(),
            RollbackServiceRequest.newBuilder().setService("shop_web").setRevision(3).build(),
            RemoveServiceRequest.newBuilder().setService("shop_web").build(),
            RemoveStackRequest.newBuilder().setStack("a/../b c").build());
  }

  @Test
  void aFailureGivesItsAdviceOnce() {
    String reason = "data is on web1. To move it: `muster node drain --move-data web1`";
    var end = Progress.newBuilder().setOutcome(Outcome.OUTCOME_FAILED).setMessage("db: " + reason);
    end.addProblemsBuilder().setService("db").getProblemBuilder().setMessage(reason);
    cluster
        .answers(message(NOTHING, "{'wait': {'goals': [{'service': 'db'}]}}"))
        .answers(end.build());

    Run run = cluster.run("node", "drain", "web1");

    assertThat(run.exit()).isEqualTo(1);
    assertThat(run.err()).containsOnlyOnce("--move-data").endsWith("db: data is on web1\n");
  }

  @Test
  void scalingSeveralServicesWaitsForThemTogether() {
    cluster
        .answers(TWO_SERVICES)
        .answers(message(NOTHING, "{'wait': {'stack': 'one', 'goals': [{'service': 'a'}]}}"))
        .answers(message(NOTHING, "{'wait': {'stack': 'two', 'goals': [{'service': 'b'}]}}"))
        .answers(Progress.newBuilder().setOutcome(Outcome.OUTCOME_DONE).build());

    assertThat(cluster.run("scale", "a=1", "b=2").exit()).isZero();
    assertThat(cluster.requests.get(3))
        .isEqualTo(
            message(
                WaitRequest.getDefaultInstance(),
                "{'goals': [{'service': 'a'}, {'service': 'b'}]}"));
  }

  @Test
  void aMistypedServiceScalesNoneOfTheOthers() {
    Run run = cluster.answers(TWO_SERVICES).run("scale", "a=1", "c=2");

    assertThat(run.exit()).isEqualTo(1);
    assertThat(cluster.requests).containsExactly(ListServicesRequest.getDefaultInstance());
  }
}
