package dev.muster.loader;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Port;
import dev.muster.api.v1.StackSpec;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.snakeyaml.engine.v2.api.Dump;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.common.ScalarStyle;

/** What holds for every stack. A failure names its seed. */
class PropertiesTest {
  private static final int SEEDS = 60;

  @TempDir Path folder;

  @Test
  void spellingDoesNotReachTheSpec() {
    for (int seed = 0; seed < SEEDS; seed++) {
      assertThat(spec(yaml(seed, true))).as("seed " + seed).isEqualTo(spec(yaml(seed, false)));
    }
  }

  @Test
  void aFileLaidOverItselfSaysNothingNew() {
    for (int seed = 0; seed < SEEDS; seed++) {
      String yaml = yaml(seed, false);

      assertThat(spec(yaml + "\n---\n" + yaml(seed, true)))
          .as("seed " + seed)
          .isEqualTo(spec(yaml));
    }
  }

  @Test
  void whatIsRenderedDeploysAsItsFileDoes() throws Exception {
    for (int seed = 0; seed < SEEDS; seed++) {
      String yaml = yaml(seed, seed % 2 == 0);

      String rendered =
          StackFolderFixture.render(new StackFolderFixture(folder).write("shop/a.yaml", yaml))
              .yaml();

      assertThat(spec(rendered)).as("seed " + seed).isEqualTo(spec(yaml));
    }
  }

  @Test
  void howAFileIsSavedOrReachedMakesNoDifference() throws Exception {
    List<Charset> charsets =
        List.of(StandardCharsets.UTF_8, StandardCharsets.UTF_16LE, StandardCharsets.UTF_16BE);
    for (int seed = 0; seed < SEEDS; seed++) {
      String yaml = yaml(seed, false);
      String saved = "\uFEFF" + yaml.replace("\n", seed % 2 == 0 ? "  \r\n" : "\t\r\n");
      Files.writeString(folder.resolve("saved.yaml"), saved, charsets.get(seed % charsets.size()));

      StackSpec included = new StackFolderFixture(folder).load("include: [saved.yaml]").spec();

      assertThat(plain(included)).as("seed " + seed).isEqualTo(spec(yaml));
    }
  }

  private static String yaml(int seed, boolean longForms) {
    Map<String, @Nullable Object> tree = new TreeMap<>(new RandomStack(seed).make(longForms));
    DumpSettings settings =
        DumpSettings.builder()
            .setDefaultFlowStyle(FlowStyle.BLOCK)
            .setDefaultScalarStyle(ScalarStyle.DOUBLE_QUOTED)
            .setSplitLines(false)
            .build();
    return new Dump(settings).dumpToString(tree);
  }

  private static StackSpec spec(String yaml) {
    return plain(InlineStacks.load(yaml).spec());
  }

  // The spec keeps what a file says of a port's mode, though it be the default.
  private static StackSpec plain(StackSpec spec) {
    StackSpec.Builder plain = spec.toBuilder();
    plain
        .getServicesBuilderList()
        .forEach(service -> service.getPortsBuilderList().forEach(Port.Builder::clearMode));
    return plain.build();
  }
}
