package dev.muster.agent.images;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class LayerProgressTest {
  private final LayerProgress layers = new LayerProgress();

  @Test
  void sumsDownloadedBytesAndDoesNotFallBackWhileExtracting() {
    layers.note("a", "Downloading", 40, 100);
    layers.note("b", "Downloading", 5, 50);
    layers.note("a", "Download complete", 0, 0);
    layers.note("a", "Extracting", 10, 100);

    assertThat(layers.progress().getDoneBytes()).isEqualTo(105);
    assertThat(layers.progress().getTotalBytes()).isEqualTo(150);
  }

  @Test
  void repeatedLinesAndCountdownsAreNoAdvance() {
    layers.note("a", "Downloading", 40, 100);
    long before = layers.advances();

    layers.note("a", "Downloading", 40, 100);
    layers.note("a", "Retrying in 5 seconds", 0, 0);
    assertThat(layers.advances()).isEqualTo(before);

    layers.note("a", "Extracting", 1, 100);
    assertThat(layers.advances()).isGreaterThan(before);
  }

  @Test
  void aLayerOfTheContainerdStoreIsQueuedWithoutSayingSo() {
    layers.note("a", "Pulling fs layer", 0, 0);
    assertThat(layers.queued()).isTrue();

    layers.note("a", "Download complete", 0, 0);
    assertThat(layers.queued()).isTrue();

    layers.note("a", "Pull complete", 0, 0);
    assertThat(layers.queued()).isFalse();
  }

  @Test
  void isQueuedOnlyWhileNoneOfItsLayersMoves() {
    layers.note("a", "Waiting", 0, 0);
    assertThat(layers.queued()).isTrue();

    layers.note("b", "Downloading", 1, 100);
    assertThat(layers.queued()).isFalse();
  }
}
