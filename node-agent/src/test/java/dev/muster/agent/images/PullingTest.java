package dev.muster.agent.images;

import static dev.muster.agent.images.ScriptedEngine.download;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.PinnedImage;
import io.vertx.core.http.HttpServerResponse;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PullingTest extends ImagesFixture {
  private static final PinnedImage BY_DIGEST = PinnedImage.newBuilder().setDigest(DIGEST).build();
  private static final PinnedImage BY_ID =
      PinnedImage.newBuilder().setImageId("sha256:built").build();

  @Test
  void replicasShareOnePullOfThePinnedDigestAndSeeItsProgress() {
    var pull = new CompletableFuture<HttpServerResponse>();
    engine.onPull =
        (image, response) -> {
          download(response, 30, 100);
          pull.complete(response);
        };
    want("one", WEB, BY_DIGEST);
    want("two", WEB, BY_DIGEST);

    assertThat(
            awaitState("two", state -> state.progress().getDoneBytes() == 30)
                .progress()
                .getTotalBytes())
        .isEqualTo(100);
    engine.deliver(WEB_BY_DIGEST, pull.join());

    assertThat(awaitPresent("one").reference()).isEqualTo(WEB_BY_DIGEST);
    assertThat(awaitPresent("two").image())
        .isEqualTo(BY_DIGEST.toBuilder().setImageId("sha256:pulled").build());
    assertThat(engine.pulls).containsExactly(WEB_BY_DIGEST);
  }

  @Test
  void aNameWithoutATagPullsLatestAlone() {
    want("task", "nginx", NO_PIN);

    assertThat(awaitPresent("task").reference()).isEqualTo("nginx");
    assertThat(engine.pulls).containsExactly("docker.io/library/nginx:latest");
  }

  @Test
  void aPinnedImageOnTheNodeIsNotPulled() {
    engine.hold(WEB_BY_DIGEST, "sha256:held", "amd64");
    engine.hold("loaded", "sha256:built", "amd64");

    want("by-digest", WEB, BY_DIGEST);
    want("by-id", "r.test/db:1", BY_ID.toBuilder().setDigest(DIGEST).build());

    assertThat(awaitPresent("by-digest").reference()).isEqualTo(WEB_BY_DIGEST);
    assertThat(awaitPresent("by-id").reference()).isEqualTo("sha256:built");
    assertThat(engine.pulls).isEmpty();
  }

  @Test
  void aNewerLocalBuildIsNeitherRunNorOverwritten() {
    engine.hold(WEB, "sha256:newer", "amd64");

    want("task", WEB, BY_ID);

    assertThat(awaitProblem("task", problem -> true).getMessage())
        .contains("sha256:built", "sha256:newer", "Deploy again");
    assertThat(engine.pulls).isEmpty();
  }

  @Test
  void aSlowPullHoldsUpNoOtherAndIsCancelledWhenUnwanted() {
    engine.onPull =
        (image, response) -> {
          if (image.equals(WEB)) download(response, 1, 100);
          else engine.deliver(image, response);
        };
    want("slow", WEB, NO_PIN);
    awaitState("slow", state -> state.progress().getDoneBytes() == 1);

    want("quick", "r.test/db:1", NO_PIN);
    awaitPresent("quick");
    assertThat(engine.hangUps).hasValue(0);

    run(images -> images.release("slow"));
    awaitTrue(() -> engine.hangUps.get() == 1);
  }

  @Test
  void moreImagesThanTheBulkheadTakesAllArrive() {
    int count = 2 * RegistryPullLimiter.MAX_CONCURRENT_PULLS;
    run(
        images ->
            IntStream.range(0, count)
                .forEach(
                    i ->
                        images.require(
                            "task" + i,
                            new TaskImageWithCredential("r.test/web:" + i, NO_PIN, 1, ANONYMOUS))));

    IntStream.range(0, count).forEach(i -> awaitPresent("task" + i));
    assertThat(engine.pulls).hasSize(count);
  }

  @Test
  void anImageThatVanishesIsPulledAgain() {
    want("task", WEB, BY_DIGEST);
    awaitPresent("task");
    engine.images.clear();

    ImagePullState after =
        call(
            images -> {
              images.onImageGone("task");
              return images.state("task");
            });

    assertThat(after.phase()).isEqualTo(ImagePullState.Phase.PULLING);
    awaitTrue(
        () ->
            engine.pulls.size() == 2
                && call(images -> images.state("task")).phase() == ImagePullState.Phase.PRESENT);
  }

  @Test
  void learningThePinOfAPresentImageChangesNothing() {
    engine.hold(WEB, "sha256:built", "amd64");
    want("task", WEB, NO_PIN);
    ImagePullState before = awaitPresent("task");

    ImagePullState after =
        call(
            images -> {
              images.require(
                  "task", new TaskImageWithCredential(WEB, before.image(), 2, LOGGED_IN));
              return images.state("task");
            });

    assertThat(after).isEqualTo(before);
  }
}
