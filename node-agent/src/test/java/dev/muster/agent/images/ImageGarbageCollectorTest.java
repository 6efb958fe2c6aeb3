package dev.muster.agent.images;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.agent.images.EngineImageStore.ListedImage;
import dev.muster.protocol.v1.Assignments;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ImageGarbageCollectorTest extends ImagesFixture {
  private static final ImagesToKeep NONE = new ImagesToKeep(Set.of(), Set.of());

  @Test
  void aPullThatLacksSpaceIsRepeatedAtOnceWhenAnImageHasMadeWay() {
    retry = NEVER;
    want("old", "r.test/old:1", NO_PIN);
    awaitPresent("old");
    run(it -> it.retainImages(Assignments.getDefaultInstance()));
    engine.onPull =
        (reference, response) -> {
          if (engine.images.isEmpty()) engine.deliver(reference, response);
          else ScriptedEngine.refuse(response, 500, "write x: no space left on device");
        };

    want("new", WEB, NO_PIN);

    awaitPresent("new");
    assertThat(metrics.counter("muster.images.removed").count()).isOne();
  }

  @Test
  void anImageThatTheEngineHadUnderAnotherNameIsNotOurs() {
    engine.hold("mine:1", "sha256:pulled", "amd64");
    want("a", WEB, NO_PIN);
    awaitPresent("a");
    run(it -> it.retainImages(Assignments.getDefaultInstance()));

    assertThat(call(ImageManager::freeDiskSpace).await()).isFalse();
  }

  @Test
  void pullsAreRememberedOnDiskButNoneGoesBeforeTheClusterHasSpoken() {
    want("a", WEB, NO_PIN);
    awaitPresent("a");

    awaitTrue(() -> PulledImageList.read(folder).has("sha256:pulled"));
    assertThat(call(ImageManager::freeDiskSpace).await()).isFalse();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"{\"format\":2}|newer Muster", "{\"format\":1}|damaged", "{\"for|damaged"})
  void aFileThatCannotBeReadIsRefusedUntouched(String content, String reason, @TempDir Path other)
      throws IOException {
    Path file = Files.writeString(other.resolve("pulled-images.json"), content);

    assertThatThrownBy(() -> PulledImageList.read(other))
        .hasMessageContainingAll(file.toString(), reason);
    assertThat(file).hasContent(content);
  }

  @Test
  void theLeastRecentlyUsedGoesFirstAndOnlyOursGo() {
    var recent = new ListedImage("recent", List.of(WEB));
    var stale = new ListedImage("stale", List.of(WEB_BY_DIGEST));
    List<PulledImage> pulled = List.of(pulled("recent", 2), pulled("stale", 1));

    assertThat(
            NONE.removable(
                pulled, List.of(recent, new ListedImage("foreign", List.of()), stale), Set.of()))
        .containsExactly(stale, recent);
  }

  @Test
  void whatIsUsedWantedKeptOrTaggedByAUserStays() {
    List<PulledImage> pulled = List.of(pulled("id", 1));
    List<ListedImage> listed = List.of(new ListedImage("id", List.of(WEB, WEB_BY_DIGEST)));
    Assignments.Builder wanting = Assignments.newBuilder();
    wanting.addTemplatesBuilder().getTaskBuilder().setImage(WEB);

    assertThat(NONE.removable(pulled, listed, Set.of())).isEqualTo(listed);
    assertThat(NONE.removable(pulled, listed, Set.of("id"))).isEmpty();
    assertThat(ImagesToKeep.of(wanting.build()).removable(pulled, listed, Set.of())).isEmpty();
    assertThat(new ImagesToKeep(Set.of(), Set.of("id")).removable(pulled, listed, Set.of()))
        .isEmpty();
    assertThat(new ImagesToKeep(Set.of(), Set.of(DIGEST)).removable(pulled, listed, Set.of()))
        .isEmpty();
    assertThat(
            NONE.removable(
                pulled, List.of(new ListedImage("id", List.of(WEB, "mine:1"))), Set.of()))
        .isEmpty();
  }

  private static PulledImage pulled(String id, long used) {
    return new PulledImage(id, Set.of(WEB), Instant.ofEpochSecond(used));
  }
}
