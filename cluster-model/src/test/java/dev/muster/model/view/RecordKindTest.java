package dev.muster.model.view;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.store.v1.Entry;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;

class RecordKindTest {
  /** The numbers are stored in every record's key, so they can never change. */
  @Test
  void eachFieldOfAnEntryHasAKindWithItsNameAndNumber() throws IllegalAccessException {
    List<String> kinds = new ArrayList<>();
    for (Field constant : RecordKind.class.getFields()) {
      var kind = (RecordKind<?>) constant.get(null);
      kinds.add(constant.getName().toLowerCase(Locale.ROOT) + "=" + kind.number());
    }

    assertThat(Entry.getDescriptor().getFields())
        .map(field -> field.getName() + "=" + field.getNumber())
        .containsExactlyInAnyOrderElementsOf(kinds);
  }
}
