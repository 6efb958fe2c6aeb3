package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.load;
import static dev.muster.loader.InlineStacks.template;
import static dev.muster.loader.InlineStacks.web;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.TaskTemplate;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SourceFileTest {
  private static final String STACK = web("command:", "- |", "  žluť", "  日本 😀");

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void filesReadTheSameHoweverTheyWereSaved(Charset charset) throws Exception {
    boolean needsMark = !charset.equals(StandardCharsets.UTF_8);
    for (String mark : needsMark ? List.of("\uFEFF") : List.of("", "\uFEFF")) {
      for (String lineEnd : List.of("\n", "\r\n", "\r")) {
        String yaml = STACK + "    environment: [A, B]\n";
        Path file =
            Files.writeString(
                folder.resolve("stack.yaml"), mark + yaml.replace("\n", lineEnd), charset);
        Files.writeString(folder.resolve(".env"), mark + "A=é  " + lineEnd + "B=2", charset);

        assertThat(StackFolderFixture.load(List.of(file), List.of(), Map.of()))
            .isEqualTo(StackLoader.fromText("shop", yaml, Map.of("A", "é", "B", "2")));
      }
    }
  }

  @Test
  void anotherEncodingIsNotGuessedAt() throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("stack.yaml"),
            web("command: café au lait"),
            StandardCharsets.ISO_8859_1);

    assertThat(errors(() -> StackFolderFixture.load(List.of(file), List.of(), Map.of())))
        .containsExactly(file + ":4: the text is not UTF-8; save the file as UTF-8");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16LE", "UTF-16BE"})
  void utf16WithoutAMarkIsRefusedWithAdvice(Charset charset) throws IOException {
    Path file = Files.writeString(folder.resolve("stack.yaml"), web("user: me"), charset);

    assertThat(errors(() -> StackFolderFixture.load(List.of(file), List.of(), Map.of())))
        .containsExactly(file + ":1: there is a NUL byte; save the file as UTF-8");
  }

  @Test
  void utf16ThatIsCutShortNamesItsLastLine() throws IOException {
    byte[] whole = "\uFEFFservices:\r\n  web: {}".getBytes(StandardCharsets.UTF_16LE);
    Path file = Files.write(folder.resolve("stack.yaml"), Arrays.copyOf(whole, whole.length - 1));

    assertThat(errors(() -> StackFolderFixture.load(List.of(file), List.of(), Map.of())))
        .containsExactly(file + ":2: the text is not UTF-16LE; save the file as UTF-8");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void anEnvFileWithOnlyAMarkIsEmpty(Charset charset) throws Exception {
    Files.writeString(folder.resolve(".env"), "\uFEFF", charset);

    assertThat(new StackFolderFixture(folder).load(STACK)).isEqualTo(load(STACK));
  }

  @Test
  void anotherSyntaxErrorAtAColonIsReportedAsWritten() {
    assertThat(errors(web("labels: {a: \"b\" :c}")))
        .singleElement()
        .asString()
        .contains("not valid YAML")
        .doesNotContain("scalar");
  }

  @Test
  void aDashIsStandardInput() throws LoadException {
    var stdin = new ByteArrayInputStream(STACK.getBytes(StandardCharsets.UTF_8));

    assertThat(StackLoader.fromFiles("shop", List.of(Path.of("-")), List.of(), Map.of(), stdin))
        .isEqualTo(load(STACK));
  }

  @Test
  void everyFileThatCannotBeReadIsNamed() {
    Path gone = folder.resolve("gone.yaml");
    Path variables = folder.resolve("gone.env");

    assertThat(
            errors(
                () -> StackFolderFixture.load(List.of(gone, folder), List.of(variables), Map.of())))
        .satisfiesExactly(
            line -> assertThat(line).startsWith(folder + ": cannot read"),
            line -> assertThat(line).isEqualTo(variables + ": there is no such file"),
            line -> assertThat(line).isEqualTo(gone + ": there is no such file"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"env_file", "label_file"})
  void textCannotReadAFileNorLearnWhetherItExists(String key) throws IOException {
    Path file = new StackFolderFixture(folder).write("private", "A=1");
    String yaml = web(key + ": " + file);
    List<String> whileItExists = errors(yaml);
    Files.delete(file);

    assertThat(whileItExists)
        .isEqualTo(errors(yaml))
        .singleElement()
        .asString()
        .contains("a stack sent as text cannot read");
  }

  @ParameterizedTest
  @ValueSource(strings = {".", "./site", "~"})
  void textCannotLearnTheWorkingFolderOrTheHome(String path) {
    assertThat(errors(web("volumes: ['" + path + ":/t']")))
        .singleElement()
        .asString()
        .contains("has no folder or home");
  }

  @Test
  void textCannotSeeTheProcesssEnvironment() {
    assertThat(System.getenv()).containsKey("PATH");
    assertThat(template("environment: [PATH, 'A=${PATH-unseen}']").getEnvironmentMap())
        .isEqualTo(Map.of("A", "unseen"));
  }

  @Test
  void whatOnlyComposesParserAllowsIsRead() {
    TaskTemplate task =
        InlineStacks.template("# 😀", "user: &a.b/c \"it\\'s\"", "command: [*a.b/c, :8080]");

    assertThat(task.getCommand().getValuesList()).containsExactly("it's", ":8080");
  }
}
