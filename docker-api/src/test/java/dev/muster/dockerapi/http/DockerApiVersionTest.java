package dev.muster.dockerapi.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class DockerApiVersionTest {
  @Test
  void theEnginesVersionIsOfferedAsFarAsItIsServed() {
    assertThat(version("1.9").advertised()).isEqualTo(DockerApiVersion.MIN_ADVERTISED);
    assertThat(version("1.47").advertised()).hasToString("1.47");
    assertThat(version("1.100").advertised()).isEqualTo(DockerApiVersion.NEWEST);
    assertThat(version("2.0").advertised()).isEqualTo(DockerApiVersion.NEWEST);
  }

  @Test
  void aClientOutOfRangeHearsTheWordsThatItNegotiatesBy() {
    assertThatCode(version("1.24")::requireSupported).doesNotThrowAnyException();
    assertThatCode(DockerApiVersion.NEWEST::requireSupported).doesNotThrowAnyException();
    assertThatThrownBy(version("1.23")::requireSupported)
        .hasMessageContaining("1.23 is too old. Minimum supported API version is 1.24");
    assertThatThrownBy(version("1.99")::requireSupported)
        .hasMessageContaining(
            "too new. Maximum supported API version is " + DockerApiVersion.NEWEST);
  }

  @Test
  void otherTextIsNoVersion() {
    assertThat(DockerApiVersion.parse("null")).isEmpty();
    assertThat(DockerApiVersion.parse("1.99999999999")).isEmpty();
  }

  private static DockerApiVersion version(String text) {
    return DockerApiVersion.parse(text).orElseThrow();
  }
}
