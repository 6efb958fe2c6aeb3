package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.load;
import static dev.muster.loader.InlineStacks.service;
import static dev.muster.loader.InlineStacks.web;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.rules.PublishedPorts;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PortReaderTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      80                             | auto->80/tcp
      22:22                          | 22->22/tcp
      0:80/                          | auto->80/tcp
      53:53/UDP                      | 53->53/udp
      3000-3001                      | auto->3000/tcp auto->3001/tcp
      80-81:90-91                    | 80->90/tcp 81->91/tcp
      8000-8010:80                   | 8000-8010->80/tcp
      127.0.0.1::80                  | 127.0.0.1:auto->80/tcp
      '[0:0::1]:81:80'               | [::1]:81->80/tcp
      '::1:81:80'                    | [::1]:81->80/tcp
      {target: 80}                   | auto->80/tcp
      {target: '80', published: 81}  | 81->80/tcp
      {target: 80, protocol: ''}     | auto->80/tcp
      """)
  void anEntryPublishes(String entry, String ports) {
    assertThat(
            service("ports:", "- " + entry).getPortsList().stream()
                .map(PublishedPorts::describe)
                .collect(joining(" ")))
        .isEqualTo(ports);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      80:0              | '0' is not a port
      65536:80          | '65536' is not a port
      90-80:80          | '90-80' is not a port
      80-82:90-91       | differ in length
      80:80/sctp        | 'sctp' is not one of tcp, udp
      localhost:80:80   | 'localhost' is not an IP address
      {published: 80}   | 'target' is missing
      {target: 80-81}   | only the short form
      """)
  void aWrongEntryIsNamed(String entry, String cause) {
    assertThat(errors(web("ports:", "- " + entry)))
        .singleElement()
        .asString()
        .startsWith("stack.yaml:5: services.web.ports[0]")
        .contains(cause);
  }

  @Test
  void aPortThatIsSpelledTwiceIsPublishedOnce() {
    assertThat(
            service("ports: ['80:80', '0.0.0.0:80:80/tcp', {target: 80, published: 80}]")
                .getPortsList())
        .hasSize(1);
  }

  @Test
  void aPortInBothModesKeepsTheLaterOneWithAWarning() {
    assertThat(
            load(web("ports:", "- {target: 80, published: 80, mode: host}", "- 80:80")).warnings())
        .containsExactly(
            "stack.yaml:6: services.web.ports[1]: replaces 80->80/tcp (host) on line 5");
  }
}
