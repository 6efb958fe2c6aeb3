package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.EOFException;
import org.junit.jupiter.api.Test;

class FileErrorsTest {
  @Test
  void anEndWithoutAMessageIsDescribed() {
    assertThat(FileErrors.describe(new EOFException())).isEqualTo("it ends too early");
  }
}
