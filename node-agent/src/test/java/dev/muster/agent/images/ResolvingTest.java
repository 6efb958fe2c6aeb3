package dev.muster.agent.images;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.PinnedImage;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ResolvingTest extends ImagesFixture {
  private final ResolveRequest.Builder request =
      ResolveRequest.newBuilder().setId("ask").setImage(WEB);

  @Test
  void pinsTheDigestWithItsPlatformsAndTheNodesCopy() {
    registryOffers("arm64", "amd64", "unknown");
    engine.hold(WEB_BY_DIGEST, "sha256:held", "amd64");
    request.setCredential(LOGIN).getPinnedBuilder().setDigest(DIGEST);

    ResolveReply reply = resolve();

    assertThat(reply.getId()).isEqualTo("ask");
    assertThat(reply.getResolved())
        .isEqualTo(
            PinnedImage.newBuilder()
                .setDigest(DIGEST)
                .setImageId("sha256:held")
                .addPlatforms("linux/arm64")
                .addPlatforms("linux/amd64")
                .build());
    assertThat(reply.getHoldsPinned()).isTrue();
    assertThat(reply.hasLocal()).isFalse();
    assertThat(engine.logins).hasSize(1);
    assertThat(engine.pulls).isEmpty();
  }

  @Test
  void offersTheLocalImageWithTheDigestOfItsOwnRepository() {
    engine.hold(
        WEB,
        "sha256:built",
        "amd64",
        "<none>@<none>",
        "r.test/other@sha256:" + "e".repeat(64),
        WEB_BY_DIGEST);

    ResolveReply reply = resolve();

    assertThat(reply.getProblem().getCause()).isEqualTo(Cause.CAUSE_IMAGE_NOT_FOUND);
    assertThat(reply.getLocal())
        .isEqualTo(PinnedImage.newBuilder().setDigest(DIGEST).setImageId("sha256:built").build());
    assertThat(reply.getHoldsPinned()).isFalse();
  }

  @Test
  void theContainerdStoresDigestOfALocalBuildIsNoRegistrys() {
    engine.hold(WEB, DIGEST, "amd64", WEB_BY_DIGEST);

    PinnedImage local = resolve().getLocal();

    assertThat(local.getImageId()).isEqualTo(DIGEST);
    assertThat(local.getDigest()).isEmpty();
  }

  @Test
  void theContainerdStoresDigestOfAnImageThatTheAgentPulledIsItsRegistrys() {
    engine.onPull =
        (reference, response) -> {
          engine.hold(reference, DIGEST, "amd64", WEB_BY_DIGEST);
          response.end();
        };
    want("a", WEB, NO_PIN);

    assertThat(awaitPresent("a").image().getDigest()).isEqualTo(DIGEST);
    assertThat(resolve().getLocal().getDigest()).isEqualTo(DIGEST);
  }

  @Test
  void aRebuildListsThePinnedBuildOnlyIfItsLayersAndSettingsAreTheSame() {
    request.getPinnedBuilder().setImageId("sha256:first");
    build("sha256:first", "layer", "serve");

    build("sha256:attested", "layer", "serve");
    assertThat(resolve().getLocal().getSameContentList()).containsExactly("sha256:first");
    build("sha256:edited", "another", "serve");
    assertThat(resolve().getLocal().getSameContentList()).isEmpty();
    build("sha256:configured", "layer", "debug");
    assertThat(resolve().getLocal().getSameContentList()).isEmpty();
  }

  @Test
  void anEarlierDigestOfTheSameContentNeedsNoPull() {
    engine.hold(WEB_BY_DIGEST, "sha256:held", "amd64");

    want(
        "a",
        WEB,
        PinnedImage.newBuilder()
            .setDigest("sha256:" + "e".repeat(64))
            .addSameContent(DIGEST)
            .build());

    assertThat(awaitPresent("a").reference()).isEqualTo(WEB_BY_DIGEST);
    assertThat(engine.pulls).isEmpty();
  }

  @Test
  void aLoginIsTriedThroughTheEngine() {
    request.clearImage().setCredential(LOGIN);
    assertThat(resolve().hasProblem()).isFalse();
    assertThat(engine.logins).singleElement().asString().contains("r.test", "s3cret");

    engine.onLogin = response -> ScriptedEngine.refuse(response, 401, "bad password");
    assertThat(resolve().getProblem().getCause()).isEqualTo(Cause.CAUSE_IMAGE_REFUSED);
  }

  @Test
  void refusesAnImageForOtherPlatforms() {
    registryOffers("s390x");

    assertThat(resolve().getProblem().getCause()).isEqualTo(Cause.CAUSE_IMAGE_WRONG_PLATFORM);
  }

  @Test
  void refusesALocalBuildForAnotherPlatform() {
    engine.hold(WEB, "sha256:built", "s390x");

    ResolveReply reply = resolve();

    assertThat(reply.getProblem().getCause()).isEqualTo(Cause.CAUSE_IMAGE_WRONG_PLATFORM);
    assertThat(reply.hasLocal()).isFalse();
  }

  @Test
  void refusesAnInvalidName() {
    request.setImage("../../info");

    assertThat(resolve().getProblem().getCause()).isEqualTo(Cause.CAUSE_IMAGE_INVALID);
  }

  @Test
  void doesNotWaitForASilentRegistry() {
    answer = Duration.ofSeconds(1);
    engine.onDistribution = response -> {};

    assertThat(resolve().getProblem().getMessage()).endsWith("did not answer within 1s");
  }

  @Test
  void doesNotBlameTheRegistryForAnEngineThatIsDown() {
    engine.down = true;

    assertThat(resolve().getProblem().getCause()).isEqualTo(Cause.CAUSE_ENGINE_UNAVAILABLE);
  }

  private ResolveReply resolve() {
    return call(images -> images.resolve(request.build())).await();
  }

  private void build(String id, String layer, String command) {
    engine.hold(WEB, id, "amd64");
    engine
        .images
        .get(id)
        .put("RootFS", JsonObject.of("Layers", List.of(layer)))
        .put("Config", JsonObject.of("Cmd", List.of(command), "Image", id));
  }

  private void registryOffers(String... architectures) {
    List<JsonObject> platforms =
        Stream.of(architectures)
            .map(name -> JsonObject.of("os", "linux", "architecture", name))
            .toList();
    String body =
        JsonObject.of("Descriptor", JsonObject.of("digest", DIGEST), "Platforms", platforms)
            .encode();
    engine.onDistribution = response -> response.end(body);
  }
}
