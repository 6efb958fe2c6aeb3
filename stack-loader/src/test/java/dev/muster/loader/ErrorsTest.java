package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.load;
import static dev.muster.loader.InlineStacks.web;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ErrorsTest {
  @Test
  void allErrorsComeAtOnceInTheOrderOfTheirLines() {
    assertThat(
            errors(web("stop_grace_period: 10", "enviroment: {}", "replicas: 2", "image: again")))
        .containsExactly(
            "stack.yaml:4: services.web.stop_grace_period: '10' is not a duration such as 10s or 1m30s",
            "stack.yaml:5: services.web.enviroment: unknown key; did you mean 'environment'?",
            "stack.yaml:6: services.web.replicas: unknown key; it belongs under services.*.deploy",
            "stack.yaml:7: 'image' is already set on line 3");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      command: "open                    | not valid YAML
      command: a 'b                     | a closing ' is missing
      command: !secret a                | unknown tag '!secret'
      command: &a [*a]                  | within its own anchor
      command: *nowhere                 | nowhere
      command: ["a\\0"]                 | NUL character
      command: ["\\ud800"]              | half of a surrogate pair
      environment: [A: 1]               | quote it if it holds ': '
      environment: ['A = 1']            | cannot be a variable's name
      labels: {muster.cluster: x}       | 'muster.cluster' is reserved
      labels: {muster.drain: long}      | 'muster.drain' is not a duration
      labels: {a: {{.Node.ID}}}         | quote a value that begins with '{'
      healthcheck: {test: [curl, x]}    | write [CMD, program, ...]
      stop_signal: a b                  | is not a signal
      cap_add: [NET_ADMN]               | 'NET_ADMN' is not a capability
      dns: dns.example.test             | is not an IP address
      pid: service:db                   | may run on different nodes
      ulimits: {nofile: {soft: -1, hard: 2}} | is above its hard limit
      memswap_limit: 1g                 | needs a memory limit
      hostname: '{{.Node.Name}}'        | {{.Node.Name}} cannot be filled in
      environment: ['A={{.Task.slot}}'] | {{.Task.slot}} cannot be filled in
      security_opt: [seccomp=/etc/passwd] | a stack sent as text cannot read
      extends: {file: /etc/passwd, service: a} | a stack sent as text cannot read
      extends: webb                      | did you mean 'web'?
      extends: web                      | extends this service in turn
      deploy: {placement: {constraints: [node.rol==worker]}} | is not something that a node has
      scale: -1                         | '-1' is not a whole number
      deploy: {update_config: {max_failure_ratio: NaN}}      | is not a number from 0 to 1
      deploy: {rollback_config: {failure_action: rollback}}  | cannot be rolled back
      """)
  void aMistakeIsOneErrorWithItsLine(String line, String cause) {
    assertThat(errors(web(line)))
        .singleElement()
        .asString()
        .startsWith("stack.yaml:")
        .contains(cause)
        .containsPattern(":4: |from line 4");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      ``                                | the file is empty
      just words                        | expected a mapping with keys such as 'services'
      include: [/etc/passwd]            | a stack sent as text cannot read
      include: ['oci://example.test/a'] | Muster fetches no stack files
      services: {}                      | there are no services to run
      services: {web: }                 | 'image' is missing
      services: {a b: {image: x}}       | cannot be a service's name
      services: {a: {image: x, scale: 1, deploy: {replicas: 2}}} | 'scale' says 1
      """)
  void aFileThatHoldsNoStackSaysWhy(String yaml, String cause) {
    assertThat(errors(yaml))
        .singleElement()
        .asString()
        .startsWith("stack.yaml:1: ")
        .contains(cause);
  }

  @Test
  void aNoBreakSpaceIsPointedOut() {
    assertThat(errors(web("command:\u00a0run", "scale: 2")))
        .singleElement()
        .asString()
        .contains("line 4 has a no-break space");
  }

  @Test
  void theStacksNameIsChecked() {
    assertThat(errors(() -> StackLoader.fromText("../up", web(), Map.of())))
        .singleElement()
        .asString()
        .startsWith("'../up': not a stack's name");
  }

  @Test
  void extensionsAreLeftAlone() {
    assertThat(load(web("x-note: {any: [thing]}") + "x-more: 1")).isEqualTo(load(web()));
  }

  @Test
  void aFilesTextCannotSteerTheTerminalOrForgeALine() {
    assertThat(errors(web("\"\\e[2J\\nok\": 1")))
        .containsExactly("stack.yaml:4: services.web.\\u001b[2J\\u" + "000aok: unknown key");
  }

  @Test
  void aDamagedFileEitherLoadsOrGetsErrorsWithAPlace(@TempDir Path folder) throws IOException {
    var project = StackFolderFixture.forEveryKey(folder);
    String sound = StackFolderFixture.resource("every-key.yaml");
    List<String> pieces =
        List.of(
            "",
            "\n",
            "\t",
            ": ",
            "- ",
            "[",
            "}",
            "\"",
            "'",
            "\\",
            "${",
            "$",
            "&a ",
            "*a",
            "!reset ",
            "!override ",
            "!!",
            "<<: ",
            "---\n",
            "~",
            "? ",
            "%",
            "|",
            "-1",
            "99999999999",
            "😀");
    var random = new Random(1);
    for (int round = 0; round < 1_000; round++) {
      int at = random.nextInt(sound.length() - 8);
      String damaged =
          sound.substring(0, at)
              + pieces.get(random.nextInt(pieces.size()))
              + sound.substring(at + random.nextInt(8));

      assertThat(assertDoesNotThrow(() -> findings(project, sound, damaged), damaged))
          .as(damaged)
          .allMatch(line -> line.matches(".*\\.yaml:\\d+: .+"));
    }
  }

  private static List<String> findings(StackFolderFixture project, String... texts)
      throws IOException {
    try {
      return project.load(texts).warnings();
    } catch (LoadException e) {
      return e.getMessage().lines().toList();
    }
  }
}
