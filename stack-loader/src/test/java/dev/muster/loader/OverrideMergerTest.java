package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.load;
import static dev.muster.loader.InlineStacks.web;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ServiceSpec;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OverrideMergerTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      command: [a, b]               | command: [c]                  | command: [c]
      command: [a]                  | command:                      | command:
      command: [a]                  | command: !reset x             | command:
      scale: 2                      | scale:                        | scale: 2
      environment: [A=1, B=1]       | environment: {B: 2}           | environment: [A=1, B=2]
      environment: [A=1, B=1]       | environment: {A: !reset null} | environment: [B=1]
      labels: {a: 1}                | labels: !override [b=2]       | labels: [b=2]
      ports: [80, 81]               | ports: [81, 82]               | ports: [80, 81, 82]
      ports: [80]                   | ports: !override [82]         | ports: [82]
      ports: [80]                   | ports: [{target: 80, mode: host}] | ports: [{target: 80, mode: host}]
      volumes: ['/a:/t:ro', /u]     | volumes: ['/b:/t']            | volumes: ['/b:/t', /u]
      logging: {driver: a, options: {b: c}} | logging: {driver: d}  | logging: {driver: d}
      logging: {options: {b: c}}    | logging: {driver: d}          | logging: {driver: d, options: {b: c}}
      extra_hosts: ['a:10.0.0.1']   | extra_hosts: {b: 10.0.0.2}    | extra_hosts: [b=10.0.0.2, a=10.0.0.1]
      devices: ['/a:/t']            | devices: ['/b:/t']            | devices: ['/b:/t:mwr']
      tmpfs: /a                     | tmpfs: /b                     | tmpfs: [/a, /b]
      networks: {default: {aliases: [a]}} | networks: [default]     | networks: {default: {aliases: [a]}}
      healthcheck: {test: [CMD, a], retries: 2} | healthcheck: {test: [CMD, b]} | healthcheck: {test: [CMD, b], retries: 2}
      """)
  void aLaterFileIsLaidOverAnEarlierOne(String earlier, String later, String merged)
      throws Exception {
    assertThat(new StackFolderFixture(folder).load(web(earlier), web(later)))
        .isEqualTo(load(web(merged)));
  }

  @Test
  void aLaterFileAddsAndRemovesServices() throws Exception {
    LoadedStack stack =
        new StackFolderFixture(folder).load(web(), "services: {web: !reset null, db: {image: db}}");

    assertThat(stack.spec().getServicesList())
        .extracting(ServiceSpec::getName)
        .containsExactly("shop_db");
  }

  @Test
  void documentsInOneFileMergeAsFilesDo() {
    assertThat(load(web() + "---\nservices: {web: {scale: 2}}\n---\n"))
        .isEqualTo(load(web("scale: 2")));
  }

  @Test
  void anErrorNamesTheFileThatHoldsIt() {
    assertThat(
            errors(
                () ->
                    new StackFolderFixture(folder).load(web("ports: [x]"), web("", "ports: [y]"))))
        .satisfiesExactly(
            first -> assertThat(first).startsWith(folder + "/1.yaml:4: ").contains("'x'"),
            second -> assertThat(second).startsWith(folder + "/2.yaml:5: ").contains("'y'"));
  }

  @Test
  void aKeyOfItsOwnWinsOverAnchorsAndTheFirstAnchorOverTheSecond() {
    String yaml =
        """
        x-first: &first {image: other, scale: 2}
        x-second: &second {scale: 3, command: run}
        services:
          web:
            image: web
            <<: [*first, *second]
        """;

    assertThat(load(yaml)).isEqualTo(load(web("scale: 2", "command: run")));
  }
}
