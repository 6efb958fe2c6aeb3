package dev.muster.rules;

import static dev.muster.rules.VolumeDriverComparison.describeMismatch;
import static dev.muster.rules.VolumeDriverComparison.masked;
import static dev.muster.rules.VolumeDriverComparison.satisfies;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.store.v1.VolumeDriver;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VolumeDriverComparisonTest {
  private static final VolumeDriver PLAIN = VolumeDriverComparison.of("", Map.of());
  private static final VolumeDriver AT_A =
      VolumeDriverComparison.of("local", Map.of("o", "bind", "device", "/a"));
  private static final VolumeDriver AT_B =
      VolumeDriverComparison.of("", Map.of("o", "bind", "device", "/b"));

  @Test
  void spellingsAndOptionsThatTheEngineCannotKnowAreNoDifference() {
    assertThat(satisfies(VolumeDriverComparison.of("local", Map.of()), PLAIN)).isTrue();
    assertThat(
            satisfies(
                VolumeDriverComparison.of("ebs:latest", Map.of()),
                VolumeDriverComparison.of("ebs", Map.of("size", "9"))))
        .isTrue();
    assertThat(
            satisfies(
                VolumeDriverComparison.of("ebs", Map.of("size", "1")),
                VolumeDriverComparison.of("ebs", Map.of("size", "9"))))
        .isFalse();
    assertThat(satisfies(PLAIN, AT_A)).isFalse();
  }

  @Test
  void aDifferenceNamesOnlyWhatDiffers() {
    assertThat(describeMismatch(AT_A, AT_B)).isEqualTo("has device=/a, not device=/b");
    assertThat(describeMismatch(PLAIN, AT_B)).isEqualTo("lacks device=/b o=bind");
    assertThat(describeMismatch(AT_A, PLAIN)).startsWith("has device=/a o=bind, which");
    assertThat(describeMismatch(AT_A, VolumeDriverComparison.of("ebs", Map.of())))
        .isEqualTo("has the driver local, not ebs");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "o|user=me,password=%s,vers=3",
        "o|pass=a,,%s",
        "device|//me:%s@host/share",
        "s3-secret-access-key|%s"
      })
  void aPasswordIsHiddenAndItsChangeStillShows(String option, String value) {
    VolumeDriver one =
        masked(VolumeDriverComparison.of("", Map.of(option, value.formatted("hunter2"))));
    VolumeDriver other =
        masked(VolumeDriverComparison.of("", Map.of(option, value.formatted("hunter3"))));

    assertThat(satisfies(one, other)).isFalse();
    assertThat(describeMismatch(one, other)).contains("<hidden ").doesNotContain("hunter");
  }
}
