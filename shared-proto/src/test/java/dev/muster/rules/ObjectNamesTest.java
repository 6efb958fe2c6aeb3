package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ObjectNamesTest {
  @ParameterizedTest
  @ValueSource(strings = {"a", "9", "Shop_web-1.x"})
  void accepts(String name) {
    assertThat(ObjectNames.isValid(name)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "-a", "_a", "..", "a/b", "a b", "a\n", "é"})
  void refuses(String name) {
    assertThat(ObjectNames.isValid(name)).isFalse();
  }

  @Test
  void aNameFitsADnsLabel() {
    assertThat(ObjectNames.isValid("a".repeat(63))).isTrue();
    assertThat(ObjectNames.isValid("a".repeat(64))).isFalse();
  }

  @Test
  void namesAndIdsHaveSwarmsShape() {
    var random = new Random(1);
    String id = ObjectNames.newId(random);

    assertThat(id).matches("[0-9a-z]{25}").isNotEqualTo(ObjectNames.newId(random));
    assertThat(ObjectNames.task(ObjectNames.scoped("shop", "web"), 2, id))
        .isEqualTo("shop_web.2." + id);
  }
}
