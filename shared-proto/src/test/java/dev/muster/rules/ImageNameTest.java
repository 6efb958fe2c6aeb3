package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ImageNameTest {
  private static final String DIGEST = "sha256:" + "0a".repeat(32);

  @ParameterizedTest
  @CsvSource({
    "nginx, docker.io/library/nginx:latest",
    "team/app:V1.0-rc_1, docker.io/team/app:V1.0-rc_1",
    "index.docker.io/nginx, docker.io/library/nginx:latest",
    "localhost/app, localhost/app:latest",
    "localhost:5000, docker.io/library/localhost:5000",
    "Example.test:5000/a/b__c--d.e, example.test:5000/a/b__c--d.e:latest",
    "[::1]:5000/app:1, [::1]:5000/app:1"
  })
  void isCompletedAsTheEngineWould(String written, String whole) {
    assertThat(ImageName.parse(written)).hasToString(whole).isEqualTo(ImageName.parse(whole));
  }

  @Test
  void aDigestNeedsNoTagAndPinningDropsIt() {
    ImageName pinned = ImageName.parse("app@" + DIGEST);

    assertThat(pinned).isEqualTo(new ImageName("docker.io", "library/app", "", DIGEST));
    assertThat(ImageName.parse("app:1").withDigest(DIGEST)).isEqualTo(pinned);
    assertThat(ImageName.parse("app:1@" + DIGEST)).hasToString("docker.io/library/app:1@" + DIGEST);
  }

  @ParameterizedTest
  @CsvSource(
      quoteCharacter = '"',
      value = {
        "\"\", the name is empty",
        "app:, the tag is empty",
        "app:-1, '-1' is not a tag",
        "App, must be lowercase",
        "a b, is not a repository name",
        "a//b, is not a repository name",
        "example.test/../b, is not a repository name",
        "app?x=1, is not a repository name",
        "app@sha256:12, is not a digest",
        "[:::::]:5000/app, is not a registry's host",
        "-a.test/app, is not a registry's host"
      })
  void saysWhichPartIsWrong(String written, String fault) {
    assertThatThrownBy(() -> ImageName.parse(written))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(fault);
  }

  @Test
  void aNameHasALongestLength() {
    assertThatThrownBy(() -> ImageName.parse("a".repeat(256))).hasMessage("the name is too long");
  }

  @ParameterizedTest
  @CsvSource({
    "https://index.docker.io/v1/, docker.io",
    "registry-1.docker.io, docker.io",
    "http://Example.test:5000/v2, example.test:5000"
  })
  void aLoginsAddressNamesItsRegistry(String address, String registry) {
    assertThat(ImageName.registryOf(address)).isEqualTo(registry);
  }
}
