package dev.muster.agent.images;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ImageDiskUsageTest {
  private static final String SOCKET = "/run/test/containerd.sock";
  private static final Path DATA = Path.of("/docker-data");

  @TempDir Path root;
  private String config;

  @BeforeEach
  void configure() throws IOException {
    String text =
        """
        # root = "/commented"
        root = '%s'
        [debug]
          address = "/run/test/debug.sock"
        [grpc]
          address = "/var%s"
        [plugins.other]
          root = "/plugin"
        """;
    config =
        Files.writeString(root.resolve("config.toml"), text.formatted(root, SOCKET)).toString();
  }

  @Test
  void theContainerdStoreIsUnderTheRootOfTheContainerdThatTheEngineUses() {
    List<String> other = List.of("containerd", "-c", config, "-a", "/other.sock", "--root", "/");

    assertThat(folder(true, List.of(other, List.of("containerd", "--config", config))))
        .isEqualTo(root);
  }

  @Test
  void anOptionOverridesTheFile() throws IOException {
    Path given = Files.createDirectory(root.resolve("given"));

    assertThat(folder(true, List.of(List.of("containerd", "-c", config, "--root=" + given))))
        .isEqualTo(given);
  }

  @Test
  void otherwiseTheImagesAreInTheEnginesDataFolder() {
    assertThat(folder(false, List.of(List.of("containerd", "-c", config)))).isEqualTo(DATA);
    assertThat(folder(true, List.of())).isEqualTo(DATA);
  }

  private static Path folder(boolean containerdStore, List<List<String>> containerds) {
    JsonArray status =
        containerdStore
            ? JsonArray.of("driver-type", "io.containerd.snapshotter.v1")
            : JsonArray.of("Backing Filesystem", "extfs");
    var info =
        JsonObject.of(
            "DockerRootDir", DATA.toString(),
            "DriverStatus", JsonArray.of(status),
            "Containerd", JsonObject.of("Address", SOCKET));
    return new ImageDiskUsage(() -> containerds).folder(info).toPath();
  }
}
