package dev.muster.rules;

import static dev.muster.api.v1.Protocol.PROTOCOL_TCP;
import static dev.muster.api.v1.Protocol.PROTOCOL_UDP;
import static dev.muster.api.v1.PublishMode.PUBLISH_MODE_HOST;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Port;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PublishedPortsTest {
  @Test
  void defaultsAreSpelledOut() {
    assertThat(PublishedPorts.describe(Port.newBuilder().setTarget(80).build()))
        .isEqualTo("auto->80/tcp");
  }

  @Test
  void eachSpellingShowsItsOwnParts() {
    Port port =
        port("::1", 53)
            .setPublishedEnd(55)
            .setProtocol(PROTOCOL_UDP)
            .setMode(PUBLISH_MODE_HOST)
            .build();

    assertThat(PublishedPorts.name(port)).isEqualTo("53/udp");
    assertThat(PublishedPorts.address(port)).isEqualTo("[::1]:53/udp");
    assertThat(PublishedPorts.describe(port)).isEqualTo("[::1]:53-55->80/udp (host)");
  }

  @ParameterizedTest
  @CsvSource({
    "'', 81, '', 81, true",
    "'', 81, 127.0.0.1, 81, true",
    "127.0.0.1, 81, 127.0.0.1, 81, true",
    "127.0.0.1, 81, 127.0.0.2, 81, false",
    "'', 81, '', 82, false",
    "'', 0, '', 0, false"
  })
  void portsOverlapWhenOneHostCannotBindBoth(
      String host, int number, String otherHost, int otherNumber, boolean overlap) {
    Port one = port(host, number).build();
    Port other = port(otherHost, otherNumber).build();

    assertThat(PublishedPorts.overlap(one, other)).isEqualTo(overlap);
    assertThat(PublishedPorts.overlap(other, one)).isEqualTo(overlap);
  }

  @Test
  void tcpAndUdpDoNotOverlap() {
    assertThat(
            PublishedPorts.overlap(
                port("", 53).build(), port("", 53).setProtocol(PROTOCOL_UDP).build()))
        .isFalse();
  }

  private static Port.Builder port(String host, int published) {
    return Port.newBuilder()
        .setHostIp(host)
        .setPublished(published)
        .setTarget(80)
        .setProtocol(PROTOCOL_TCP);
  }
}
