package dev.muster.system.dedicated;

import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;
import static dev.muster.api.v1.Cause.CAUSE_PULL_STALLED;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_RATE_LIMITED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PULLING;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Eventually;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.LabRegistry;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.RegistryFront;
import dev.muster.lab.RegistryFront.Behaviour;
import dev.muster.lab.Rest;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import dev.muster.rules.ProtoTimes;
import java.time.Instant;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Pulls that are slow or fail, on a cluster with little patience. */
@SystemTest
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class PullsIT {
  private static final int LARGE = 4 << 20;

  private static Lab lab;
  private static Cluster cluster;
  private static Rest rest;
  private static RegistryFront limited;

  @BeforeAll
  static void startACluster(Lab theLab) {
    lab = theLab;
    cluster =
        Cluster.up(
            lab.newHost(),
            "--pull-budget",
            "3s",
            "--pull-stall-timeout",
            "6s",
            "--stuck-after",
            "5s");
    rest = cluster.rest();
    // Its first minute passes while the other tests run.
    limited = lab.newFront();
    limited.behave(Behaviour.RATE_LIMITED);
    deployUnchecked("limited", service("web", limited.image("library/busybox")).replicas(3));
  }

  @Test
  @OnBothEngines
  void aSlowPullIsSharedShowsProgressAndHoldsUpNothingElse() {
    RegistryFront front = lab.newFront();
    // The containerd store shows progress by the mebibyte, which must come within the timeout.
    lab.registry().push("slow/web:1", Image.web("slow").withBallast(8 * LARGE));
    front.behave(Behaviour.SLOW_LAYERS);
    RunningCommand deploy =
        cluster
            .deployCommand("slow", service("web", front.image("slow/web:1")).replicas(3))
            .start();
    Task pulling = rest.awaitTask("slow_web", TASK_STATE_PULLING);
    deploy.awaitOutput("pulling");

    rest.deploy("quick", service("web", lab.registry().push("quick/web:1", Image.web("quick"))));

    // The front sends this much only after the task would have counted as stuck.
    Eventually.first(
        "progress", () -> rest.tasks("slow"), task -> task.getPull().getDoneBytes() > LARGE);
    front.behave(Behaviour.HONEST);
    deploy.finish().succeeded();
    assertThat(rest.tasks("slow")).extracting(Task::getId).contains(pulling.getId());
    assertThat(front.requests())
        .filteredOn(request -> request.contains("/blobs/"))
        .isNotEmpty()
        .doesNotHaveDuplicates();
  }

  @Test
  void aStalledPullIsToldApartAndTriedAgain() {
    RegistryFront front = lab.newFront();
    lab.registry().push("stalled/web:1", Image.web("stalled").withBallast(LARGE));
    front.behave(Behaviour.STALLED_LAYERS);

    RunningCommand deploy =
        cluster.deployCommand("stalled", service("web", front.image("stalled/web:1"))).start();

    rest.awaitProblem("stalled_web", CAUSE_PULL_STALLED);
    front.behave(Behaviour.HONEST);
    deploy.finish().succeeded();
  }

  @Test
  @OnBothEngines
  void aFullDiskIsToldApartAndTriedAgain() {
    String image = lab.registry().push("big/web:1", Image.web("big").withBallast(2 * LARGE));
    // Otherwise the agent could make room by removing earlier tests' images.
    cluster.engine().docker("image", "prune", "--all", "--force");
    cluster.engine().leaveFree(LARGE);
    try {
      deployUnchecked("big", service("web", image));
      assertThat(rest.awaitProblem("big_web", CAUSE_DISK_FULL).getProblem().getMessage())
          .contains("no space left");
    } finally {
      cluster.engine().leaveFree(1 << 30);
    }
    rest.awaitTask("big_web", TASK_STATE_RUNNING);
  }

  @Test
  @OnBothEngines
  void whatCannotMendIsNotTriedAgain() {
    String image = lab.registry().push("foreign/web:1", Image.web("foreign").forAnotherPlatform());

    CommandResult deploy =
        cluster
            .deployCommand("foreign", service("web", image))
            .with("--resolve-image", "never")
            .run();

    assertThat(deploy.exited(1).stderr()).contains("no matching manifest");
    Problem problem = rest.awaitProblem("foreign_web", CAUSE_IMAGE_WRONG_PLATFORM).getProblem();
    assertThat(problem.getGivenUp()).isTrue();
    assertThat(problem.getCount()).isOne();
    assertThat(problem.hasNextAttemptTime()).isFalse();
  }

  @Test
  void aMissingImageIsGivenUpAfterTheBudgetAndARestartBeginsAgain() {
    // The containerd store reports a missing image of this name as one for another platform.
    CommandResult deploy =
        cluster
            .deployCommand("missing", service("web", LabRegistry.OPEN + "/missing/platform:1"))
            .with("--wait-for-image")
            .run();

    assertThat(deploy.exited(1).stderr())
        .contains("image not found")
        .doesNotContain("no matching manifest");
    assertThat(rest.awaitProblem("missing_web", CAUSE_IMAGE_NOT_FOUND).getProblem().getGivenUp())
        .isTrue();

    lab.registry().push("missing/platform:1", Image.web("found"));
    cluster.muster("restart", "missing_web").succeeded();
    assertThat(rest.service("missing_web").getRunning()).isOne();
  }

  @Test
  void newCredentialsBeginARefusedPullAgainAndRestartNothing() {
    lab.registry().push("guarded/one:1", Image.web("one"));
    lab.registry().push("guarded/two:1", Image.web("two"));
    ServiceEntry one = service("one", LabRegistry.GUARDED + "/guarded/one:1");
    lab.registry().accept("ci", "old");
    assertThat(login("mistyped").exited(1).stderr()).contains("not stored", "refused");
    assertThat(cluster.muster("registry", "ls").succeeded().stdout())
        .doesNotContain(LabRegistry.GUARDED);
    login("old").succeeded();
    rest.deploy("guarded", one);
    Container running = cluster.engine().container("guarded_one.");

    lab.registry().accept("ci", "new");
    assertThat(cluster.deployCommand("guarded", one).run().exited(1).stderr())
        .contains("could not be checked", "muster registry login");
    cluster
        .deployCommand("guarded", one, service("two", LabRegistry.GUARDED + "/guarded/two:1"))
        .with("--wait-for-image")
        .run()
        .exited(1);
    assertThat(rest.awaitProblem("guarded_two", CAUSE_IMAGE_REFUSED).getProblem().getGivenUp())
        .isTrue();
    String task = rest.tasks("guarded_two").get(0).getId();
    login("new").succeeded();

    assertThat(rest.awaitTask("guarded_two", TASK_STATE_RUNNING).getId()).isEqualTo(task);
    assertThat(cluster.engine().container("guarded_one.")).isEqualTo(running);
  }

  @Test
  void anImageThatVanishesBetweenPullAndCreateIsPulledAgain() {
    ServiceEntry web =
        service("web", "busybox").running(Image.SERVE_STUBBORNLY).with("stop_grace_period", "5m");
    rest.deploy("vanish", web);
    Container old = cluster.engine().container("vanish_web.");
    String image = lab.registry().push("vanish/web:2", Image.web("pulled twice"));

    // The new task has its image, and waits for the old one to end.
    RunningCommand deploy = cluster.deployCommand("vanish", web.with("image", image)).start();
    rest.awaitTask("vanish_web", TASK_STATE_STOPPING);
    String id =
        cluster
            .engine()
            .docker(
                "inspect",
                "--format",
                "{{.Id}}",
                LabRegistry.OPEN + "/vanish/web@" + lab.registry().digest("vanish/web:2"))
            .stdout()
            .strip();
    eventually(() -> assertThat(cluster.engine().docker("inspect", id).stdout()).contains("kept-"));
    cluster.engine().docker("rmi", "--force", id);
    cluster.engine().docker("kill", old.id());

    deploy.finish().succeeded();
    assertThat(
            cluster.engine().exec(cluster.engine().container("vanish_web."), "cat /www/index.html"))
        .isEqualTo("pulled twice");
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void aRateLimitedRegistryGetsAtMostEightPullsInTheFirstMinute() {
    Instant minuteEnds =
        ProtoTimes.instant(
                rest.awaitProblem("limited_web", CAUSE_REGISTRY_RATE_LIMITED)
                    .getProblem()
                    .getFirstTime())
            .plusSeconds(60);

    Problem problem =
        Eventually.first(
                "the first minute's last pull",
                () -> rest.problems("limited"),
                found ->
                    ProtoTimes.instant(found.getProblem().getNextAttemptTime()).isAfter(minuteEnds))
            .getProblem();

    assertThat(problem.getMessage()).containsPattern("toomanyrequests|429 Too Many Requests");
    assertThat(problem.getGivenUp()).isFalse();
    assertThat(limited.pullTimes()).filteredOn(minuteEnds::isAfter).hasSizeBetween(2, 8);
  }

  private static CommandResult login(String password) {
    return cluster
        .host()
        .muster("registry", "login", LabRegistry.GUARDED, "--username", "ci", "--password-stdin")
        .input(password)
        .run();
  }

  private static void deployUnchecked(String stack, ServiceEntry service) {
    cluster
        .deployCommand(stack, service)
        .with("--detach", "--resolve-image", "never")
        .run()
        .succeeded();
  }
}
