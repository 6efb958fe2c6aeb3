package dev.muster.system;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_UNREACHABLE;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.Engine;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.Output;
import dev.muster.lab.Registry;
import dev.muster.lab.RegistryFront;
import dev.muster.lab.Rest;
import dev.muster.lab.Running;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import dev.muster.rules.Times;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a deploy finds out about its images before it changes anything. */
@SystemTest
@OnBothEngines
class ImagesIT {
  private final Lab lab;
  private final Cluster cluster;
  private final Host host;
  private final Engine engine;
  private final Rest rest;

  ImagesIT(Lab lab, Cluster cluster) {
    this.lab = lab;
    this.cluster = cluster;
    host = cluster.host();
    engine = cluster.engine();
    rest = cluster.rest();
  }

  @Test
  void everyBadImageIsListedWithItsServiceAndCauseAndNothingChanges() {
    String foreign =
        lab.registry().push("bad/foreign:1", Image.web("foreign").forAnotherPlatform());
    long before = rest.cluster().getLedgerIndex();

    Output deploy =
        cluster
            .deployCommand(
                "bad",
                service("fine", "busybox"),
                service("typo", Registry.OPEN + "/bad/ngnix:1"),
                service("invalid", Registry.OPEN + "/bad/UPPER:1"),
                service("private", Registry.GUARDED + "/library/busybox"),
                service("foreign", foreign))
            .run();

    assertThat(deploy.exited(1).stderr())
        .contains("bad_typo", Registry.OPEN + "/bad/ngnix:1", "manifest unknown")
        .contains("bad_invalid", "bad/UPPER:1", "lowercase")
        .contains("bad_private", Registry.GUARDED + "/library/busybox", "refused")
        .contains("bad_foreign", "s390x")
        .doesNotContain("bad_fine");
    assertThat(rest.cluster().getLedgerIndex()).isEqualTo(before);
    assertThat(rest.services()).isEmpty();
  }

  @Test
  void aLocallyBuiltImageDeploysAndSoDoesItsRebuild() {
    int port = lab.newPort();
    ServiceEntry web = service("web", "homemade:dev").on(port);

    for (String build : List.of("first build", "second build")) {
      engine.load("homemade:dev", Image.web(build));
      cluster.deploy("local", web);
      assertThat(host.get(port)).isEqualTo(build);
    }
  }

  @Test
  void newReplicasRunThePinnedDigestAfterTheTagHasMoved() {
    String image = lab.registry().push("pinned/web:1", Image.web("deployed"));
    rest.deploy("pinned", service("web", image));
    lab.registry().push("pinned/web:1", Image.web("moved"));
    engine.docker("pull", image);

    cluster.muster("scale", "pinned_web=2").succeeded();

    assertThat(engine.containers("pinned_"))
        .map(container -> engine.exec(container, "cat /www/index.html"))
        .containsExactly("deployed", "deployed");
  }

  @Test
  void anImageThatIsStillOnItsWayIsWaitedForWithAReasonEverywhere() {
    String image = Registry.OPEN + "/late/web:1";
    Running deploy =
        cluster
            .deployCommand("late", service("web", image).replicas(3))
            .with("--wait-for-image")
            .start();
    rest.awaitProblem("late_web", CAUSE_IMAGE_NOT_FOUND);
    List<String> tasks = rest.tasks("late").stream().map(Task::getId).toList();

    deploy.awaitOutput("not found");
    assertThat(cluster.muster("ls").succeeded().stdout()).containsPattern("0/3.*not found");
    assertThat(cluster.muster("logs", "late_web").succeeded().text()).contains("not found");
    assertThat(cluster.muster("why", "late").stdout())
        .contains("late_web", image, "manifest unknown", host.name());
    eventually(
        () ->
            assertThat(
                    cluster
                        .muster("why", "late", "--json")
                        .json(ListProblemsResponse.newBuilder())
                        .getProblemsList())
                .singleElement()
                .extracting(ServiceProblem::getProblem)
                .satisfies(
                    problem -> {
                      assertThat(problem.getCount()).isGreaterThan(1);
                      assertThat(Times.instant(problem.getFirstTime()))
                          .isBefore(Times.instant(problem.getLastTime()));
                      assertThat(Times.instant(problem.getNextAttemptTime()))
                          .isAfter(Times.instant(problem.getLastTime()));
                    }));

    lab.registry().push("late/web:1", Image.web("late"));

    deploy.finish().succeeded();
    assertThat(rest.allTasks()).extracting(Task::getId).hasSize(3).hasSameElementsAs(tasks);
  }

  @Test
  void aRegistryThatIsMerelyUnreachableIsWaitedForUnasked() {
    RegistryFront front = lab.newFront();
    lab.registry().push("away/web:1", Image.web("away"));
    front.goDown();

    Running deploy =
        cluster.deployCommand("away", service("web", front.image("away/web:1"))).start();

    assertThat(rest.awaitProblem("away_web", CAUSE_REGISTRY_UNREACHABLE).getProblem().getMessage())
        .contains("connection refused");
    deploy.awaitOutput("unreachable");
    front.comeBack();
    deploy.finish().succeeded();
  }

  @Test
  void deployPassesOnTheUsersDockerLoginAndKeepsItOutOfSight() {
    lab.registry().push("passed/web:1", Image.web("passed"));
    lab.registry().accept("ci", "open-sesame");
    String logins = host.folder().resolve("logins").toString();
    engine.docker("--config", logins, "login", "-u", "ci", "-p", "open-sesame", Registry.GUARDED);
    Command deploy =
        cluster
            .deployCommand("passed", service("web", Registry.GUARDED + "/passed/web:1"))
            .env("DOCKER_CONFIG", logins);

    deploy.run().exited(1);
    deploy.with("--with-registry-auth").run().succeeded();

    assertThat(cluster.muster("registry", "ls", "--json").succeeded().stdout())
        .contains(Registry.GUARDED)
        .doesNotContain("open-sesame");
    assertThat(rest.service("passed_web").toString() + rest.events()).doesNotContain("open-sesame");
    host.command("grep", "-r", "open-sesame", host.home().resolve("agent").toString())
        .run()
        .exited(1);
  }
}
