package dev.muster.rules;

import static dev.muster.rules.VolumeDrivers.describeMismatch;
import static dev.muster.rules.VolumeDrivers.masked;
import static dev.muster.rules.VolumeDrivers.satisfies;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.store.v1.VolumeDriver;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VolumeDriversTest {
  private static final VolumeDriver PLAIN = VolumeDrivers.of("", Map.of());
  private static final VolumeDriver AT_A =
      VolumeDrivers.of("local", Map.of("o", "bind", "device", "/a"));
  private static final VolumeDriver AT_B =
      VolumeDrivers.of("", Map.of("o", "bind", "device", "/b"));

  @Test
  void spellingsAndOptionsThatTheEngineCannotKnowAreNoDifference() {
    assertThat(satisfies(VolumeDrivers.of("local", Map.of()), PLAIN)).isTrue();
    assertThat(
            satisfies(
                VolumeDrivers.of("ebs:latest", Map.of()),
                VolumeDrivers.of("ebs", Map.of("size", "9"))))
        .isTrue();
    assertThat(
            satisfies(
                VolumeDrivers.of("ebs", Map.of("size", "1")),
                VolumeDrivers.of("ebs", Map.of("size", "9"))))
        .isFalse();
    assertThat(satisfies(PLAIN, AT_A)).isFalse();
  }

  @Test
  void aDifferenceNamesOnlyWhatDiffers() {
    assertThat(describeMismatch(AT_A, AT_B)).isEqualTo("has device=/a, not device=/b");
    assertThat(describeMismatch(PLAIN, AT_B)).isEqualTo("lacks device=/b o=bind");
    assertThat(describeMismatch(AT_A, PLAIN)).startsWith("has device=/a o=bind, which");
    assertThat(describeMismatch(AT_A, VolumeDrivers.of("ebs", Map.of())))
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
    VolumeDriver one = masked(VolumeDrivers.of("", Map.of(option, value.formatted("hunter2"))));
    VolumeDriver other = masked(VolumeDrivers.of("", Map.of(option, value.formatted("hunter3"))));

    assertThat(satisfies(one, other)).isFalse();
    assertThat(describeMismatch(one, other)).contains("<hidden ").doesNotContain("hunter");
  }
}
