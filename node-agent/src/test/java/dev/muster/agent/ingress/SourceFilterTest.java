package dev.muster.agent.ingress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.rules.AllowedSources;
import java.net.InetSocketAddress;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SourceFilterTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      192.0.2.0/24, 2001:db8::/32 | 192.0.2.200  | true
      192.0.2.0/24, 2001:db8::/32 | 2001:db8::7  | true
      192.0.2.0/24, 2001:db8::/32 | 192.0.3.1    | false
      192.0.2.0/24, 2001:db8::/32 | 2001:db9::7  | false
      192.0.2.7                   | 192.0.2.6    | false
      0.0.0.0/0                   | 198.51.100.9 | true
      0.0.0.0/0                   | 2001:db8::7  | false
      ::/0                        | 2001:db8::7  | true
      ::/0                        | 198.51.100.9 | false
      192.0.2.7                   | ::1          | true
      192.0.2.7                   | 203.0.113.1  | true
      192.0.2.7                   | 242.0.0.2    | true
      """)
  void aPortAdmitsItsListItsOwnHostAndOtherNodes(String list, String client, boolean admitted) {
    var filter = new SourceFilter(AllowedSources.parse(list), "242.0.0.2"::equals);

    assertThat(filter.admits(at(client), at("203.0.113.1"))).isEqualTo(admitted);
  }

  private static InetSocketAddress at(String ip) {
    return new InetSocketAddress(ListenAddress.parseIp(ip), 1);
  }
}
