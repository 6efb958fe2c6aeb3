package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.load;
import static dev.muster.loader.InlineStacks.web;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class VariableInterpolatorTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      $SET/${SET}x               | v/vx
      ${EMPTY:-d},${EMPTY-d}.    | d,.
      ${NONE:-d},${NONE-d}       | d,d
      ${EMPTY:+r},${EMPTY+r}     | ,r
      ${SET:+r},${NONE+r}.       | r,.
      ${SET:?why}${EMPTY?why}    | v
      ${NONE:-${ALSO:-$SET}}     | v
      ${SET:-${NONE:?unused}}    | v
      ${NONE:-{a}}}              | {a}}
      $$SET $${SET} $1 $         | $SET ${SET} $1 $
      $DOLLARS                   | ${SET}: [x
      $COMPOSE_PROJECT_NAME      | shop
      """)
  void anExpressionExpands(String written, String meant) throws LoadException {
    LoadedStack stack =
        StackLoader.fromText(
            "shop",
            web("environment: {A: '" + written + "'}"),
            Map.of("SET", "v", "EMPTY", "", "DOLLARS", "${SET}: [x"));

    assertThat(environment(stack)).isEqualTo(Map.of("A", meant));
    assertThat(stack.warnings()).isEmpty();
  }

  @Test
  void aVariableThatIsNotSetIsEmptyWithAWarning() {
    LoadedStack stack = load(web("environment: {A: x$NONE}"));

    assertThat(environment(stack)).isEqualTo(Map.of("A", "x"));
    assertThat(stack.warnings())
        .containsExactly("stack.yaml:4: the variable NONE is not set, so it is empty");
  }

  @Test
  void aMissingVariableIsOneErrorThatNamesItsKey() {
    assertThat(errors(web("ports:", "- target: ${PORT:?see the wiki}")))
        .containsExactly(
            "stack.yaml:5: services.web.ports.target: the variable PORT needs a value: see the wiki");
  }

  @ParameterizedTest
  @ValueSource(strings = {"${", "${}", "${A/b/c}", "${1}"})
  void aBrokenExpressionIsToldHowToWriteADollar(String written) {
    assertThat(errors(web("command: '" + written + "'")))
        .singleElement()
        .asString()
        .endsWith("write $$ for a dollar sign");
  }

  @Test
  void theEnvironmentWinsOverDotEnv() throws Exception {
    var project = new StackFolderFixture(folder);
    project.write(".env", "A=file\nB=file\nC=${A}");
    Path file = project.write("stack.yaml", web("environment: [A, B, C]"));

    assertThat(environment(StackFolderFixture.load(List.of(file), List.of(), Map.of("A", "shell"))))
        .isEqualTo(Map.of("A", "shell", "B", "file", "C", "shell"));
  }

  @Test
  void namedEnvFilesReplaceDotEnvAndTheLaterWins() throws Exception {
    var project = new StackFolderFixture(folder);
    project.write(".env", "C=default");
    List<Path> envFiles =
        List.of(project.write("one.env", "A=1\nB=1"), project.write("two.env", "B=${B}2"));
    Path file = project.write("stack.yaml", web("environment: [A, B, C]"));

    assertThat(environment(StackFolderFixture.load(List.of(file), envFiles, Map.of())))
        .isEqualTo(Map.of("A", "1", "B", "12"));
  }

  @Test
  void aFolderNamedDotEnvIsPassedOver() throws Exception {
    Files.createDirectory(folder.resolve(".env"));

    assertThat(new StackFolderFixture(folder).load(web())).isEqualTo(load(web()));
  }

  @Test
  void anEnvFileIsReadInComposesDialect() throws Exception {
    var project = new StackFolderFixture(folder);
    project.write(
        "web.env",
        """
        # A comment.
          export PLAIN = a b # another
        HASH=a#b
        COLON: c
        SINGLE='$PLAIN\\n\\''
        DOUBLE="$PLAIN\\t\\"\\$\\0101" # more
        LINES="one
        two"
        NOT_SET
        ŽLUŤ=日本
        """);

    assertThat(environment(project.load(web("env_file: web.env"))))
        .isEqualTo(
            Map.of(
                "PLAIN",
                "a b",
                "HASH",
                "a#b",
                "COLON",
                "c",
                "SINGLE",
                "$PLAIN\\n'",
                "DOUBLE",
                "a b\t\"$A",
                "LINES",
                "one\ntwo",
                "ŽLUŤ",
                "日本"));
  }

  @Test
  void anEnvFilesErrorsGiveTheLineAndKeepTheValueSecret() throws IOException {
    var project = new StackFolderFixture(folder);
    Path file = project.write("web.env", "A='1\n2'\nB secret\nC=\"a\"secret\nD='secret\n");

    assertThat(errors(() -> project.load(web("env_file: web.env"))))
        .containsExactly(
            file + ":3: expected NAME=value",
            file + ":4: text follows the closing quote; quote the whole value",
            file + ":5: the quote is never closed");
  }

  @Test
  void anEnvFileMustExistUnlessItIsOptional() throws Exception {
    var project = new StackFolderFixture(folder);

    assertThat(errors(() -> project.load(web("env_file: gone.env"))))
        .singleElement()
        .asString()
        .endsWith("there is no file " + folder.resolve("gone.env"));
    assertThat(environment(project.load(web("env_file: [{path: gone.env, required: false}]"))))
        .isEmpty();
  }

  private static Map<String, String> environment(LoadedStack stack) {
    return stack.spec().getServices(0).getTemplate().getEnvironmentMap();
  }
}
