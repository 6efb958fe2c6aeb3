package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PackageVersionTest {
  @Test
  void aSnapshotComesBeforeItsReleaseAndNumbersCountAsNumbers() {
    assertThat(
            Stream.of("0.9.0", "0.10.0~20300101000000", "0.10.0~20300102000000", "0.10.0", "1.0")
                .map(text -> PackageVersion.parse(text).orElseThrow())
                .toList())
        .isSorted();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "1.", "v1", "1.0-SNAPSHOT", "1~", "99999999999.0"})
  void otherTextIsNoVersion(String text) {
    assertThat(PackageVersion.parse(text)).isEmpty();
  }
}
