package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.web;
import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ComposeConfigRendererTest {
  private static final Path SAMPLES = Path.of("src/test/resources/compose").toAbsolutePath();

  /** Each expected.json is what docker-compose printed, with ROOT for the path of the samples. */
  @ParameterizedTest
  @CsvSource({"forms, compose.yaml", "layers, 1.yaml 2.yaml", "projects, compose.yaml"})
  void theJsonIsComposes(String sample, String names) throws Exception {
    Path folder = SAMPLES.resolve(sample);
    String expected =
        Files.readString(folder.resolve("expected.json")).replace("ROOT", SAMPLES.toString());

    RenderedComposeFile stack =
        StackFolderFixture.render(
            Arrays.stream(names.split(" ")).map(folder::resolve).toArray(Path[]::new));

    assertThat(new JsonObject(new JsonObject(stack.json()).encode()).getMap())
        .usingRecursiveComparison()
        .isEqualTo(new JsonObject(expected).getMap());
  }

  @Test
  void theYamlIsAStackFileThatSaysTheSame(@TempDir Path folder) throws Exception {
    RenderedComposeFile stack = StackFolderFixture.render(SAMPLES.resolve("forms/compose.yaml"));

    assertThat(
            StackFolderFixture.render(new StackFolderFixture(folder).write("a.yaml", stack.yaml()))
                .json())
        .isEqualTo(stack.json());
  }

  @Test
  void whatADeployRefusesIsShown(@TempDir Path folder) throws Exception {
    String yaml =
        web("secrets: [gone]")
            + "secrets: {gone: {file: gone}}\nnetworks: {default: {driver: macvlan}}";

    RenderedComposeFile stack =
        StackFolderFixture.render(new StackFolderFixture(folder).write("My Shop/a.yaml", yaml));

    assertThat(stack.yaml()).startsWith("name: myshop\n").contains("driver: macvlan");
    assertThat(stack.warnings()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "networks: [a]",
        "volumes: ['aa:/a']",
        "depends_on: [a]",
        "links: [web]",
        "tty: a",
        "usr: a"
      })
  void whatComposeRefusesIsAnError(String line, @TempDir Path folder) throws IOException {
    Path file = new StackFolderFixture(folder).write("a.yaml", web(line));

    assertThat(errors(() -> StackFolderFixture.render(file)))
        .singleElement()
        .asString()
        .startsWith(file + ":");
  }
}
