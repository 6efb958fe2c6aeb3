package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SubnetTest {
  @Test
  void aSubnetKnowsItsHosts() {
    Subnet subnet = Subnet.parse("192.168.7.8/29");

    assertThat(
            LongStream.range(subnet.first() - 1, subnet.first() + 9)
                .filter(subnet::isHostAddress)
                .mapToObj(Subnet::text))
        .hasSize(6)
        .startsWith("192.168.7.9")
        .endsWith("192.168.7.14");
    assertThat(subnet.overlaps(Subnet.parse("192.168.0.0/16"))).isTrue();
    assertThat(subnet.overlaps(Subnet.parse("192.168.7.16/29"))).isFalse();
  }

  @ParameterizedTest
  @CsvSource({
    "10.0.0.1/24,10.0.0.0/24 is",
    "10.0.0.0/30,needs a prefix",
    "10.0.0.0,needs a prefix",
    "127.0.0.0/24,reserved",
    "10.0.0/24,not an IPv4 range",
    "010.0.0.0/24,not an IPv4 range",
    "fd00::/64,not an IPv4 range",
    "10.0.0.0/33,not an IPv4 range"
  })
  void whatNoNetworkCanHaveIsRefused(String text, String fault) {
    assertThatThrownBy(() -> Subnet.parse(text)).hasMessageContaining(fault);
  }
}
