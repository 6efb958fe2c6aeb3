package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.protobuf.TextFormat;
import dev.muster.api.v1.StackSpec;
import dev.muster.loader.schema.ComposeSchema;
import dev.muster.loader.schema.KeyDefinition.Treatment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.snakeyaml.engine.v2.api.Dump;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.schema.CoreSchema;

/** Holds the table of keys, the readers and the docs to each other. */
class KeyTableTest {
  private static final Pattern ROW =
      Pattern.compile(
          "\\| (?:top level|`(.*?)`) \\| (read|no effect|ignored|refused) \\| (.*) \\|");

  private StackFolderFixture project;

  @BeforeEach
  void createProject(@TempDir Path folder) throws IOException {
    project = StackFolderFixture.forEveryKey(folder);
  }

  @Test
  void theDocsListEveryKeyWithItsTreatment() throws IOException {
    List<String> documented = new ArrayList<>();
    Matcher row = ROW.matcher(Files.readString(Path.of("../docs/stack-files.md")));
    while (row.find()) {
      String section = row.group(1) == null ? "" : row.group(1) + ".";
      String treatment = row.group(2).toUpperCase(Locale.ROOT).replace(' ', '_');
      for (String key : Splitter.on(", ").split(row.group(3).replace("`", ""))) {
        documented.add(section + key + " " + treatment);
      }
    }

    assertThat(documented)
        .containsExactlyInAnyOrderElementsOf(
            ComposeSchema.all().entrySet().stream()
                .filter(key -> !key.getKey().endsWith("*"))
                .map(key -> key.getKey() + " " + key.getValue().treatment())
                .toList());
  }

  @Test
  void everyKeyThatIsReadReachesTheSpec() throws Exception {
    LoadedStack stack = project.load(StackFolderFixture.resource("every-key.yaml"));

    assertThat(stack.spec())
        .isEqualTo(
            TextFormat.parse(StackFolderFixture.resource("every-key.txtpb"), StackSpec.class));
    assertThat(stack.warnings()).isEmpty();
  }

  @Test
  void everyKeyThatIsReadRefusesNonsense() throws Exception {
    for (String key : keys(Treatment.READ)) {
      String yaml = withNonsenseAt(key);

      assertThat(loadOrBuildErrors(yaml)).as(key).anyMatch(line -> names(line, key));
    }
  }

  @Test
  void everyIgnoredKeyIsNamedInAWarning() throws Exception {
    for (String key : keys(Treatment.IGNORED)) {
      assertThat(project.load(withNonsenseAt(key)).warnings())
          .as(key)
          .singleElement()
          .matches(line -> names(line, key) && line.matches(".*: ignored; .+"));
    }
  }

  @Test
  void everyRefusedKeyIsNamedInAnErrorWithAWayOut() throws IOException {
    for (String key : keys(Treatment.REFUSED)) {
      String yaml = withNonsenseAt(key);

      assertThat(errors(() -> project.load(yaml)))
          .as(key)
          .singleElement()
          .matches(line -> names(line, key) && line.matches(".*: not supported; .+"));
    }
  }

  @Test
  void aKeyWithoutEffectChangesNothing() throws Exception {
    for (String key : keys(Treatment.NO_EFFECT)) {
      assertThat(project.load(withNonsenseAt(key)))
          .as(key)
          .isEqualTo(project.load(StackFolderFixture.resource("every-key.yaml")));
    }
  }

  private List<String> loadOrBuildErrors(String yaml) throws Exception {
    try {
      return project.load(yaml).builds().values().stream()
          .flatMap(build -> build.errors().stream())
          .toList();
    } catch (LoadException refused) {
      return String.valueOf(refused.getMessage()).lines().toList();
    }
  }

  private static List<String> keys(Treatment treatment) {
    return ComposeSchema.all().entrySet().stream()
        .filter(key -> key.getValue().treatment() == treatment && !key.getKey().endsWith("*"))
        .map(Map.Entry::getKey)
        .toList();
  }

  private static boolean names(String line, String key) {
    String path = key.replace(".", "(\\[\\d])?\\.").replace("*", "\\w+");
    return line.matches(".*1\\.yaml:\\d+: " + path + "(\\[\\d])*: .*");
  }

  private static String withNonsenseAt(String key) throws IOException {
    Object tree =
        new Load(LoadSettings.builder().setSchema(new CoreSchema()).build())
            .loadFromString(
                StackFolderFixture.resource("every-key.yaml").replace("0700", "'0700'"));
    assertThat(plant(tree, Splitter.on('.').splitToList(key))).as("a place for " + key).isTrue();
    return new Dump(DumpSettings.builder().build()).dumpToString(tree);
  }

  /** Changes the first mapping that the path leads to. */
  @SuppressWarnings("unchecked")
  private static boolean plant(Object tree, List<String> path) {
    if (tree instanceof List<?> items) {
      Stream<?> usingTheKey =
          items.stream()
              .filter(item -> item instanceof Map<?, ?> keys && keys.containsKey(path.get(0)));
      return Stream.concat(usingTheKey, items.stream()).anyMatch(item -> plant(item, path));
    }
    if (!(tree instanceof Map)) return false;
    var mapping = (Map<String, Object>) tree;
    String next = path.get(0);
    List<String> rest = path.subList(1, path.size());
    if (next.equals("*")) return plant(new ArrayList<>(mapping.values()), rest);
    if (!rest.isEmpty()) return plant(mapping.get(next), rest);
    mapping.put(next, List.of(List.of("nonsense")));
    return true;
  }
}
