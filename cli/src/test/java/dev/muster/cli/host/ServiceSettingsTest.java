package dev.muster.cli.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class ServiceSettingsTest {
  private final ServiceSettings settings =
      new ServiceSettings(
          List.of("# Ours", "MUSTER_PORT=1", "MUSTER_NAME='web1'", " MUSTER_PORT = 2"));

  @Test
  void anEditKeepsTheOtherLinesAndTheSameValueChangesNothing() {
    assertThat(settings.with("MUSTER_PORT", "3").lines())
        .containsExactly("# Ours", "MUSTER_NAME='web1'", "MUSTER_PORT=3");
    assertThat(settings.with("MUSTER_PORT", "2").with("MUSTER_NAME", "web1")).isEqualTo(settings);
  }

  @Test
  void aValueStaysText() {
    String path = "/my keys/\"$HOME\\`x`";

    assertThat(settings.with("FILE", path).lines())
        .endsWith("FILE=\"/my keys/\\\"\\$HOME\\\\\\`x\\`\"");
    assertThat(settings.with("FILE", path).get("FILE")).contains(path);
    assertThatThrownBy(() -> settings.with("FILE", "a\nOTHER=b"))
        .hasMessageContaining("control character");
  }
}
