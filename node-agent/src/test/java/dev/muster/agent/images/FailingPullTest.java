package dev.muster.agent.images;

import static dev.muster.agent.images.ScriptedEngine.download;
import static dev.muster.agent.images.ScriptedEngine.refuse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.http.HttpServerResponse;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class FailingPullTest extends ImagesFixture {
  private static final String UNKNOWN =
      "manifest for r.test/web:1 not found: manifest unknown: " + "x".repeat(5000);

  @Test
  void replicasReportOneUncutProblemAndStartOnceTheImageIsPushed() {
    engine.onPull = (image, response) -> refuse(response, 404, UNKNOWN);
    want("one", WEB, NO_PIN);
    want("two", WEB, NO_PIN);

    Problem problem =
        awaitProblem("two", seen -> seen.getCount() >= 3 && seen.hasNextAttemptTime());
    assertThat(problem.getCause()).isEqualTo(Cause.CAUSE_IMAGE_NOT_FOUND);
    assertThat(problem.getMessage()).isEqualTo(UNKNOWN);
    assertThat(ProtoTimes.instant(problem.getFirstTime()))
        .isBefore(ProtoTimes.instant(problem.getLastTime()));

    engine.onPull = engine::deliver;
    ImagePullState state = awaitPresent("one");
    assertThat(state.blockedBy()).isEqualTo(Cause.CAUSE_UNSPECIFIED);
    assertThat(state.problemReports()).hasSize(1).isEqualTo(awaitPresent("two").problemReports());
    assertThat(metrics.counter("muster.pulls", "outcome", "image_not_found").count())
        .isEqualTo(engine.pulls.size() - 1.0);
  }

  @Test
  void anInvalidNameNeverReachesTheEngine() {
    want("task", "r.test/Web?x=1", NO_PIN);

    assertThat(awaitProblem("task", Problem::getGivenUp).getCause())
        .isEqualTo(Cause.CAUSE_IMAGE_INVALID);
    assertThat(engine.pulls).isEmpty();
  }

  @Test
  void anImageForAnotherPlatformIsGivenUpEvenThoughTheEnginePullsIt() {
    engine.onPull =
        (image, response) -> {
          engine.hold(image, "sha256:foreign", "s390x");
          response.end();
        };
    want("task", WEB, NO_PIN);

    assertThat(awaitProblem("task", Problem::getGivenUp).getMessage())
        .isEqualTo(WEB + " is built for linux/s390x, and the node is linux/amd64");
    assertThat(engine.pulls).hasSize(1);
  }

  @Test
  void anErrorInsideTheStreamIsAFailure() {
    engine.onPull =
        (image, response) ->
            response.end(
                "{\"errorDetail\":{\"message\":\"write x: no space left on device\"}}\r\n");
    want("task", WEB, NO_PIN);

    assertThat(awaitProblem("task", Problem::hasNextAttemptTime).getCause())
        .isEqualTo(Cause.CAUSE_DISK_FULL);
  }

  @Test
  void aStalledPullIsHungUpOnAndTriedAgain() {
    stall = Duration.ofMillis(200);
    engine.onPull = (image, response) -> download(response, 7, 100);
    want("task", WEB, NO_PIN);

    Problem problem =
        awaitProblem(
            "task", seen -> seen.getMessage().equals("no progress for 200ms, at 7 of 100 bytes"));

    assertThat(problem.getCause()).isEqualTo(Cause.CAUSE_PULL_STALLED);
    awaitTrue(() -> engine.hangUps.get() >= 1 && engine.pulls.size() >= 2);
  }

  @Test
  void aPullThatIsOnlyQueuedBehindAnotherHasNotStalled() {
    stall = Duration.ofSeconds(1);
    var queued = new CompletableFuture<HttpServerResponse>();
    var chunks = new AtomicInteger();
    engine.onPull =
        (image, response) -> {
          if (image.equals(WEB)) {
            response.setChunked(true).write("{\"id\":\"a\",\"status\":\"Pulling fs layer\"}\n");
            queued.complete(response);
          } else {
            vertx.setPeriodic(20, timer -> download(response, chunks.incrementAndGet(), 1 << 20));
          }
        };
    want("busy", "r.test/large:1", NO_PIN);
    awaitTrue(() -> chunks.get() > 0);
    want("queued", WEB, NO_PIN);
    HttpServerResponse waiting = queued.join();
    int wellPastTheTimeout = chunks.get() + 100;

    awaitTrue(() -> chunks.get() > wellPastTheTimeout);
    engine.deliver(WEB, waiting);

    assertThat(awaitPresent("queued").problemReports()).isEmpty();
  }

  @Test
  void aNewTaskRevisionOrCredentialBeginsAgainAndNothingElseDoes() {
    budget = Duration.ZERO;
    engine.onPull =
        (image, response) -> refuse(response, 500, "unauthorized: authentication required");
    want("one", WEB, NO_PIN);
    awaitProblem("one", Problem::getGivenUp);

    want("one", WEB, NO_PIN);
    assertThat(call(images -> images.state("one")).phase()).isEqualTo(ImagePullState.Phase.WAITING);
    want("two", WEB, NO_PIN);
    awaitProblem("one", problem -> problem.getGivenUp() && problem.getCount() == 2);
    run(images -> images.require("one", new TaskImageWithCredential(WEB, NO_PIN, 2, ANONYMOUS)));
    awaitProblem("one", problem -> problem.getGivenUp() && problem.getCount() == 3);

    engine.onPull = engine::deliver;
    run(images -> images.require("one", new TaskImageWithCredential(WEB, NO_PIN, 2, LOGGED_IN)));
    awaitPresent("two");
    assertThat(engine.pulls).hasSize(4);
    assertThat(engine.logins)
        .singleElement()
        .asString()
        .contains("\"username\":\"ci\"", "\"password\":\"s3cret\"");
  }

  @Test
  void aCredentialThatArrivesDuringAnAttemptGetsAnAttemptOfItsOwn() {
    budget = Duration.ZERO;
    var first = new CompletableFuture<Runnable>();
    engine.onPull = (image, response) -> first.complete(() -> refuse(response, 500, "denied"));
    want("task", WEB, NO_PIN);
    Runnable refusal = first.join();

    engine.onPull = engine::deliver;
    run(images -> images.require("task", new TaskImageWithCredential(WEB, NO_PIN, 1, LOGGED_IN)));
    refusal.run();

    awaitPresent("task");
    assertThat(engine.logins).hasSize(1);
  }

  @Test
  void anImageThatIsBuiltOnTheNodeIsUsedEvenAfterGivingUp() {
    budget = Duration.ZERO;
    engine.onPull = (image, response) -> refuse(response, 404, UNKNOWN);
    want("task", WEB, NO_PIN);
    assertThat(awaitProblem("task", Problem::getGivenUp).hasNextAttemptTime()).isFalse();

    engine.hold(WEB, "sha256:built", "amd64");

    assertThat(awaitPresent("task").image().getImageId()).isEqualTo("sha256:built");
    assertThat(engine.pulls).hasSize(1);
  }

  @Test
  void aRegistryThatIsDownIsLeftAloneWhileOthersAreNot() {
    pause = NEVER;
    engine.onPull =
        (image, response) -> {
          if (image.startsWith("r.test/")) refuse(response, 500, "dial tcp: connection refused");
          else engine.deliver(image, response);
        };
    want("first", WEB, NO_PIN);
    awaitProblem("first", problem -> problem.getCount() == RegistryPullLimiter.FAILURES_TO_PAUSE);

    want("second", "r.test/db:1", NO_PIN);
    want("elsewhere", "other.test/db:1", NO_PIN);

    assertThat(awaitProblem("second", Problem::hasNextAttemptTime).getMessage())
        .contains("not tried", "connection refused");
    awaitPresent("elsewhere");
    assertThat(engine.pulls).hasSize(RegistryPullLimiter.FAILURES_TO_PAUSE + 1);
  }

  @Test
  void removingACredentialEndsThePauseOfItsRegistry() {
    pause = NEVER;
    engine.onPull = (image, response) -> refuse(response, 500, "toomanyrequests: rate limit");
    run(images -> images.require("task", new TaskImageWithCredential(WEB, NO_PIN, 1, LOGGED_IN)));
    awaitProblem("task", problem -> problem.getCount() == RegistryPullLimiter.FAILURES_TO_PAUSE);

    engine.onPull = engine::deliver;
    want("task", WEB, NO_PIN);

    assertThat(metrics.find("muster.registry.breaker.state").tag("registry", "").gauges())
        .isEmpty();
    awaitPresent("task");
  }

  @Test
  void aRegistryThatComesBackIsTriedAgainUnaided() {
    engine.onPull = (image, response) -> refuse(response, 500, "dial tcp: connection refused");
    want("task", WEB, NO_PIN);
    awaitProblem("task", problem -> problem.getCount() > RegistryPullLimiter.FAILURES_TO_PAUSE);

    engine.onPull = engine::deliver;

    assertThat(awaitPresent("task").reference()).isEqualTo(WEB);
  }

  @Test
  void anEngineThatIsDownIsNamedAndWaitedFor() {
    engine.down = true;
    want("task", WEB, NO_PIN);

    Problem problem = awaitProblem("task", Problem::hasNextAttemptTime);
    assertThat(problem.getCause()).isEqualTo(Cause.CAUSE_ENGINE_UNAVAILABLE);
    assertThat(problem.getMessage()).contains(engine.host());

    engine.down = false;
    awaitPresent("task");
  }
}
