package dev.muster.cli.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InputFirewallTest {
  /** In the shape of ufw's rules. */
  private static final String IPTABLES =
      """
      *filter
      :INPUT DROP [0:0]
      -A INPUT -j before
      -A before -i lo -j ACCEPT
      -A before -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
      -A before -m conntrack --ctstate INVALID -j DROP
      -A before -p icmp -m icmp --icmp-type 8 -j ACCEPT
      -A before -j not-local
      -A before -d 224.0.0.251/32 -p udp -m udp --dport 5353 -j ACCEPT
      -A before -j user
      -A not-local -m addrtype --dst-type LOCAL -j RETURN
      -A not-local -j DROP
      -A user -m limit --limit 3/min -j LOG --log-prefix "[BLOCK] "
      -A user -p tcp -m tcp --dport 22 -j ACCEPT
      %s
      COMMIT
      """;

  /** In the shape of firewalld's. */
  private static final String NFTABLES =
      """
      table ip6 other {
        chain input {
          type filter hook input priority filter; policy drop;
        }
      }
      table inet wall {
        chain input {
          type filter hook input priority filter + 10; policy accept;
          ct state vmap { invalid : drop, established : accept, related : accept }
          ct status dnat accept
          iifname "lo" accept
          jump zones
          reject with icmpx admin-prohibited
        }
        chain zones {
          iifname "eth0" goto public
          goto public
        }
        chain public {
          meta l4proto { icmp, ipv6-icmp } accept
          ip6 daddr fe80::/64 udp dport 546 accept
          tcp dport 22 ct state { new, untracked } accept
          %s
        }
      }
      """;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                                                              | true
          -A user -p udp -m udp --dport 7388 -j ACCEPT                    | false
          -A user -p tcp -m tcp --dport 7388 -j ACCEPT                    | true
          -A user -p udp -m udp --dport 738 -j ACCEPT                     | true
          -A user -p udp -m multiport --dports 53,7000:7400 -j ACCEPT     | false
          -A user -s 10.0.0.0/8 -j ACCEPT                                 | false
          -A user -i eth1 -j ACCEPT                                       | false
          -A user ! -i lo -j ACCEPT                                       | false
          -A user -p udp -m udp ! --dport 53 -j ACCEPT                    | false
          -A user -m comment --comment "-j ACCEPT" -j DROP                | true
          -A user -j user                                                 | false
          """)
  void iptables(String rule, boolean blocked) {
    var firewall = InputFirewall.parse(List.of(), IPTABLES.formatted(rule).lines().toList());

    assertThat(firewall.blocks("udp", 7388)).isEqualTo(blocked);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                                                              | true
          udp dport 7388 accept                                           | false
          udp dport 7388 counter packets 0 bytes 0 accept comment "nodes" | false
          tcp dport 7388 accept                                           | true
          udp dport { 53, 7380-7390 } accept                              | false
          meta l4proto { tcp, udp } th dport 7388 accept                  | false
          udp dport @ports accept                                         | false
          udp dport != 53 accept                                          | false
          ip saddr 192.0.2.0/24 accept                                    | false
          iifname vmap { "eth1" : jump trusted }                          | false
          """)
  void nftables(String rule, boolean blocked) {
    var firewall = InputFirewall.parse(NFTABLES.formatted(rule).lines().toList(), List.of());

    assertThat(firewall.blocks("udp", 7388)).isEqualTo(blocked);
  }

  @Test
  void anOpenHostIsBlockedOnlyByARuleThatHoldsForEveryone() {
    String open = ":INPUT ACCEPT [0:0]";
    String drop = "-p udp -m udp --dport 7388 -j DROP";

    assertThat(
            InputFirewall.parse(List.of(), List.of(open, "-A INPUT " + drop)).blocks("udp", 7388))
        .isTrue();
    assertThat(
            InputFirewall.parse(List.of(), List.of(open, "-A INPUT ! -s 10.0.0.0/8 " + drop))
                .blocks("udp", 7388))
        .isFalse();
  }
}
