package dev.muster.agent.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.Test;

class TarValidatorTest {
  @Test
  void anArchiveThatIsCutAnywhereBeforeItsEndMarkerIsNoticed() throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var tar = new TarArchiveOutputStream(bytes)) {
      for (String name : List.of("a", "b")) {
        var entry = new TarArchiveEntry(name);
        entry.setSize(1500);
        tar.putArchiveEntry(entry);
        tar.write(new byte[1500]);
        tar.closeArchiveEntry();
      }
    }
    byte[] whole = bytes.toByteArray();
    List<String> names = new ArrayList<>();

    TarValidator.read(new ByteArrayInputStream(whole), entry -> names.add(entry.getName()));

    assertThat(names).containsExactly("a", "b");
    for (int length = 0; length <= 4096; length += 128) {
      var cut = new ByteArrayInputStream(whole, 0, length);
      assertThatThrownBy(() -> TarValidator.read(cut, entry -> {}), "%d bytes", length)
          .isInstanceOf(IOException.class);
    }
  }
}
