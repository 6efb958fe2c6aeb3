package dev.muster.agent.images;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PullProgressTrackerTest {
  private final PullProgressTracker layers = new PullProgressTracker();

  @Test
  void sumsDownloadedBytesAndDoesNotFallBackWhileExtracting() {
    layers.recordLine("a", "Downloading", 40, 100);
    layers.recordLine("b", "Downloading", 5, 50);
    layers.recordLine("a", "Download complete", 0, 0);
    layers.recordLine("a", "Extracting", 10, 100);

    assertThat(layers.progress().getDoneBytes()).isEqualTo(105);
    assertThat(layers.progress().getTotalBytes()).isEqualTo(150);
  }

  @Test
  void repeatedLinesAndCountdownsAreNoAdvance() {
    layers.recordLine("a", "Downloading", 40, 100);
    long before = layers.advances();

    layers.recordLine("a", "Downloading", 40, 100);
    layers.recordLine("a", "Retrying in 5 seconds", 0, 0);
    assertThat(layers.advances()).isEqualTo(before);

    layers.recordLine("a", "Extracting", 1, 100);
    assertThat(layers.advances()).isGreaterThan(before);
  }

  @Test
  void aLayerOfTheContainerdStoreIsQueuedWithoutSayingSo() {
    layers.recordLine("a", "Pulling fs layer", 0, 0);
    assertThat(layers.queued()).isTrue();

    layers.recordLine("a", "Download complete", 0, 0);
    assertThat(layers.queued()).isTrue();

    layers.recordLine("a", "Pull complete", 0, 0);
    assertThat(layers.queued()).isFalse();
  }

  @Test
  void isQueuedOnlyWhileNoneOfItsLayersMoves() {
    layers.recordLine("a", "Waiting", 0, 0);
    assertThat(layers.queued()).isTrue();

    layers.recordLine("b", "Downloading", 1, 100);
    assertThat(layers.queued()).isFalse();
  }
}
