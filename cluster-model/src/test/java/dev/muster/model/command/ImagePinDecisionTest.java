package dev.muster.model.command;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_INVALID;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_UNREACHABLE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.ResolveReply;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ImagePinDecisionTest {
  private static final PinnedImage NONE = PinnedImage.getDefaultInstance();
  private static final PinnedImage OLD = PinnedImage.newBuilder().setDigest("sha256:old").build();
  private static final PinnedImage NEW = PinnedImage.newBuilder().setDigest("sha256:new").build();
  private static final PinnedImage BUILT =
      PinnedImage.newBuilder().setImageId("sha256:built").build();

  @Test
  void anInvalidNameIsRefusedWithoutAskingAnyone() {
    ImagePinDecision choice = ImagePinDecision.of("Shop/WEB:1", NONE, Optional.empty(), true);

    assertThat(choice.rejection().map(Problem::getCause)).contains(CAUSE_IMAGE_INVALID);
  }

  @Test
  void aMovedTagMovesThePin() {
    assertThat(choose(OLD, ResolveReply.newBuilder().setResolved(NEW), false).pin()).isEqualTo(NEW);
  }

  @Test
  void learningMoreAboutTheSameImageKeepsThePinAsItWas() {
    var reply = ResolveReply.newBuilder().setResolved(OLD.toBuilder().addPlatforms("linux/amd64"));

    assertThat(choose(OLD, reply, false).pin()).isEqualTo(OLD);
  }

  @Test
  void theRegistryWinsOverAnUnpushedBuildAndSaysSo() {
    ImagePinDecision choice =
        choose(NONE, ResolveReply.newBuilder().setResolved(NEW).setLocal(BUILT), false);

    assertThat(choice.pin()).isEqualTo(NEW);
    assertThat(choice.warning()).contains("never pushed");
  }

  @ParameterizedTest
  @EnumSource(names = {"CAUSE_IMAGE_NOT_FOUND", "CAUSE_IMAGE_REFUSED"})
  void aDeniedImageIsRefusedUnlessTheNodeHoldsItOrTheUserWaits(Cause cause) {
    assertThat(choose(NONE, failed(cause), false).rejection()).isPresent();
    assertThat(choose(NONE, failed(cause).setLocal(BUILT), false))
        .isEqualTo(new ImagePinDecision(BUILT, "", Optional.empty()));
    assertThat(choose(NONE, failed(cause), true).warning()).startsWith("waiting for web:1");
  }

  @Test
  void anUnreachableRegistryRefusesNothingAndMovesNoPin() {
    assertThat(choose(NONE, failed(CAUSE_REGISTRY_UNREACHABLE), false).rejection()).isEmpty();
    assertThat(choose(OLD, failed(CAUSE_REGISTRY_UNREACHABLE).setLocal(NEW), false).pin())
        .isEqualTo(OLD);
  }

  @ParameterizedTest
  @EnumSource(
      names = {
        "CAUSE_REGISTRY_UNREACHABLE",
        "CAUSE_REGISTRY_RATE_LIMITED",
        "CAUSE_ENGINE_UNAVAILABLE",
        "CAUSE_IMAGE_REFUSED"
      })
  void onlyATagThatCameFromARegistryCanBeUnchecked(Cause cause) {
    ResolveReply holding = failed(cause).setHoldsPinned(true).build();
    ResolveReply built = failed(cause).setLocal(BUILT).build();

    assertThat(ImagePinDecision.isUnchecked("web:1", OLD, holding, false)).isTrue();
    assertThat(
            ImagePinDecision.isUnchecked("web:1", NONE, failed(cause).setLocal(OLD).build(), false))
        .isTrue();
    assertThat(ImagePinDecision.isUnchecked("web@sha256:" + "d".repeat(64), OLD, holding, false))
        .isFalse();
    assertThat(ImagePinDecision.isUnchecked("web:1", BUILT, built, false)).isFalse();
    assertThat(ImagePinDecision.isUnchecked("web:1", NONE, built, false)).isFalse();
    assertThat(ImagePinDecision.isUnchecked("web:1", NONE, failed(cause).build(), false)).isFalse();
  }

  @Test
  void aStoredPinThatRepeatsALocalBuildsIdAsItsDigestGivesWayToARebuild() {
    PinnedImage stored = OLD.toBuilder().setImageId(OLD.getDigest()).build();
    ResolveReply.Builder reply =
        failed(CAUSE_REGISTRY_UNREACHABLE).setHoldsPinned(true).setLocal(BUILT);

    assertThat(choose(stored, reply, false).pin()).isEqualTo(BUILT);
    assertThat(ImagePinDecision.isUnchecked("web:1", stored, reply.build(), false)).isFalse();
  }

  @Test
  void aLocalBuildThatWasPushedGetsItsDigest() {
    PinnedImage pushed = BUILT.toBuilder().setDigest("sha256:pushed").build();

    assertThat(choose(BUILT, ResolveReply.newBuilder().setResolved(pushed), false).pin())
        .isEqualTo(pushed);
  }

  @Test
  void waitingDoesNotHelpAnotherPlatformsImage() {
    assertThat(choose(NONE, failed(CAUSE_IMAGE_WRONG_PLATFORM), true).rejection()).isPresent();
  }

  private static ImagePinDecision choose(
      PinnedImage kept, ResolveReply.Builder reply, boolean patient) {
    return ImagePinDecision.of("web:1", kept, Optional.of(reply.build()), patient);
  }

  private static ResolveReply.Builder failed(Cause cause) {
    return ResolveReply.newBuilder()
        .setProblem(Problem.newBuilder().setCause(cause).setMessage("no"));
  }
}
