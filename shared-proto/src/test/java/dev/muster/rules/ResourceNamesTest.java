package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ResourceNamesTest {
  @ParameterizedTest
  @ValueSource(strings = {"a", "9", "Shop_web-1.x"})
  void accepts(String name) {
    assertThat(ResourceNames.isValid(name)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "-a", "_a", "..", "a/b", "a b", "a\n", "é"})
  void refuses(String name) {
    assertThat(ResourceNames.isValid(name)).isFalse();
  }

  @Test
  void aNameFitsADnsLabel() {
    assertThat(ResourceNames.isValid("a".repeat(63))).isTrue();
    assertThat(ResourceNames.isValid("a".repeat(64))).isFalse();
  }

  @Test
  void namesAndIdsHaveSwarmsShape() {
    var random = new Random(1);
    String id = ResourceNames.newId(random);

    assertThat(id).matches("[0-9a-z]{25}").isNotEqualTo(ResourceNames.newId(random));
    assertThat(ResourceNames.task(ResourceNames.scoped("shop", "web"), 2, id))
        .isEqualTo("shop_web.2." + id);
  }
}
