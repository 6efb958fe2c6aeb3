package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class IpAddressesTest {
  @ParameterizedTest
  @CsvSource({
    "0.0.0.0, 0.0.0.0",
    "255.1.2.3, 255.1.2.3",
    "::, 0:0:0:0:0:0:0:0",
    "FD00::1, fd00:0:0:0:0:0:0:1",
    "::ffff:10.0.0.1, 10.0.0.1"
  })
  void parsesBothFamilies(String text, String address) {
    assertThat(IpAddresses.parse(text).map(InetAddress::getHostAddress)).contains(address);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        ":::::",
        "1:2",
        "1::2::3",
        "[::1]",
        "fe80::1%lo",
        "1.2.3",
        "1.2.3.4.",
        "1.2.3.256",
        "01.2.3.4",
        "1.2.3.4\n",
        "１.2.3.4",
        "localhost"
      })
  void refusesAllElse(String text) {
    assertThat(IpAddresses.parse(text)).isEmpty();
  }

  @Test
  void aSubnetTakesOnlyIpv4() {
    assertThat(Subnet.address("255.0.0.1")).contains(0xff000001L);
    assertThat(Subnet.address("::ffff:10.0.0.1")).isEmpty();
  }
}
