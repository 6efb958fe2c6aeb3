package dev.muster.system.onenode;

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
import dev.muster.lab.CommandResult;
import dev.muster.lab.Image;
import dev.muster.lab.KeepsPromise;
import dev.muster.lab.Lab;
import dev.muster.lab.LabRegistry;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.RegistryFront;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import dev.muster.rules.ProtoTimes;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a deploy finds out about its images before it changes anything. */
@SystemTest
class ImagesIT extends OneNodeFixture {

  ImagesIT(Lab lab, Cluster cluster) {
    super(lab, cluster);
  }

  @Test
  @OnBothEngines
  void everyBadImageIsListedWithItsServiceAndCauseAndNothingChanges() {
    String foreign =
        lab.registry().push("bad/foreign:1", Image.web("foreign").forAnotherPlatform());
    long before = rest.cluster().getLedgerIndex();

    CommandResult deploy =
        cluster
            .deployCommand(
                "bad",
                service("fine", "busybox"),
                service("typo", LabRegistry.OPEN + "/bad/ngnix:1"),
                service("invalid", LabRegistry.OPEN + "/bad/UPPER:1"),
                service("private", LabRegistry.GUARDED + "/library/busybox"),
                service("foreign", foreign))
            .run();

    assertThat(deploy.exited(1).stderr())
        .contains("bad_typo", LabRegistry.OPEN + "/bad/ngnix:1", "manifest unknown")
        .contains("bad_invalid", "bad/UPPER:1", "lowercase")
        .contains("bad_private", LabRegistry.GUARDED + "/library/busybox", "refused")
        .contains("bad_foreign", "s390x")
        .doesNotContain("bad_fine");
    assertThat(rest.cluster().getLedgerIndex()).isEqualTo(before);
    assertThat(rest.services()).isEmpty();
  }

  @Test
  @OnBothEngines
  void aRebuildRollsOutAndARollbackUndoesItAfterAPrune() {
    int port = lab.newPort();
    ServiceEntry web = service("web", "homemade:dev").on(port);
    List<String> builds = new ArrayList<>();

    for (String build : List.of("first build", "second build")) {
      engine.load("homemade:dev", Image.web(build));
      builds.add(engine.docker("inspect", "--format", "{{.Id}}", "homemade:dev").stdout().strip());
      // A client that has the image would send it.
      Command deploy =
          cluster
              .deployCommand("local", web)
              .env("DOCKER_HOST", "unix://" + host.folder().resolve("none.sock"));
      assertThat(deploy.run().succeeded().text()).doesNotContain("warning");
      assertThat(host.get(port)).isEqualTo(build);
    }
    engine.docker("image", "prune", "--force");
    cluster.muster("rollback", "local_web").succeeded();
    assertThat(host.get(port)).isEqualTo("first build");

    rest.remove("local");

    // The first is nameless again, and left for its owner to remove.
    eventually(() -> assertThat(tags(builds.get(0))).isEmpty());
    eventually(() -> assertThat(tags(builds.get(1))).isEqualTo("homemade:dev"));
  }

  @Test
  @OnBothEngines
  void aPulledImageOutlastsAPruneSoThatARollbackNeedsNoRegistry() {
    RegistryFront front = lab.newFront();
    for (String push : List.of("first push", "second push")) {
      lab.registry().push("pruned/web:1", Image.web(push));
      rest.deploy("pruned", service("web", front.image("pruned/web:1")));
    }
    front.goDown();

    engine.docker("image", "prune", "--force");
    cluster.muster("rollback", "pruned_web").succeeded();

    assertThat(engine.exec(engine.container("pruned_web."), "cat /www/index.html"))
        .isEqualTo("first push");
  }

  @Test
  @OnBothEngines
  void anUnmovedTagOnDockerHubIsCheckedWithoutAPull() {
    lab.registry().push("library/counted:1", Image.web("counted"));
    ServiceEntry web = service("web", "counted:1");
    rest.deploy("counted", web);
    long pulls = lab.registry().manifestDownloads("library/counted");

    cluster.deploy("counted", web);
    assertThat(lab.registry().manifestDownloads("library/counted")).isPositive().isEqualTo(pulls);

    lab.registry().push("library/counted:1", Image.web("moved"));
    rest.deploy("counted", web);
    assertThat(engine.exec(engine.container("counted_web."), "cat /www/index.html"))
        .isEqualTo("moved");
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
  @KeepsPromise("Every wait has a reason")
  void anImageThatIsStillOnItsWayIsWaitedForWithAReasonEverywhere() {
    String image = LabRegistry.OPEN + "/late/web:1";
    RunningCommand deploy =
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
        .contains("late_web", image, "not found", host.name());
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
                      assertThat(ProtoTimes.instant(problem.getFirstTime()))
                          .isBefore(ProtoTimes.instant(problem.getLastTime()));
                      assertThat(ProtoTimes.instant(problem.getNextAttemptTime()))
                          .isAfter(ProtoTimes.instant(problem.getLastTime()));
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

    RunningCommand deploy =
        cluster.deployCommand("away", service("web", front.image("away/web:1"))).start();

    assertThat(rest.awaitProblem("away_web", CAUSE_REGISTRY_UNREACHABLE).getProblem().getMessage())
        .contains("connection refused");
    deploy.awaitOutput("unreachable");
    front.comeBack();
    deploy.finish().succeeded();
  }

  @Test
  void aDeploysLoginIsItsStacksAloneAndStaysOutOfSight() {
    lab.registry().push("passed/web:1", Image.web("passed"));
    lab.registry().accept("ci", "open-sesame");
    String logins = host.folder().resolve("logins").toString();
    engine.docker(
        "--config", logins, "login", "-u", "ci", "-p", "open-sesame", LabRegistry.GUARDED);
    Command deploy =
        cluster
            .deployCommand("passed", service("web", LabRegistry.GUARDED + "/passed/web:1"))
            .env("DOCKER_CONFIG", logins);

    deploy.run().exited(1);
    deploy.with("--with-registry-auth").run().succeeded();

    assertThat(cluster.muster("registry", "ls", "--json").succeeded().stdout())
        .contains(LabRegistry.GUARDED)
        .doesNotContain("open-sesame");
    assertThat(rest.service("passed_web").toString() + rest.events()).doesNotContain("open-sesame");
    host.command("grep", "-r", "open-sesame", host.home().toString()).run().exited(1);
    ServiceEntry other = service("web", LabRegistry.GUARDED + "/passed/other:1");
    lab.registry().push("passed/other:1", Image.web("other"));
    assertThat(cluster.deployCommand("other", other).run().exited(1).stderr()).contains("refused");

    // The stack's token has expired, and the cluster's login stands in for it.
    lab.registry().accept("all", "lasting");
    host.muster("registry", "login", "-u", "all", "--password-stdin", LabRegistry.GUARDED)
        .input("lasting")
        .run()
        .succeeded();
    rest.deploy("passed", other.with("deploy.update_config.monitor", "0s"));

    rest.remove("passed");
    assertThat(cluster.muster("registry", "ls").succeeded().stdout())
        .contains("the cluster")
        .doesNotContain("the stack");
    cluster.muster("registry", "logout", LabRegistry.GUARDED).succeeded();
  }

  private String tags(String imageId) {
    return engine
        .docker("inspect", "--format", "{{join .RepoTags \" \"}}", imageId)
        .stdout()
        .strip();
  }
}
