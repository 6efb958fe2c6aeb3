package dev.muster.cli.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostChecksTest {
  private static final Instant NOW = Instant.ofEpochSecond(2_000_000_000);
  private static final String FIT =
      """
      Welcome, from a login script.
      ::: time
      2000000000
      ::: system
      Linux
      ::: machine
      x86_64
      ::: uid
      0
      ::: programs
      apt-get
      ip
      ::: systemd
      yes
      ::: wireguard
      yes
      ::: engine
      version 28.1.1
      ::: disks
      /dev/vda 90000000 1000 80000000 1% /
      ::: listeners
      tcp LISTEN 0 128 0.0.0.0:17377 0.0.0.0:* users:(("other",pid=7,fd=3))
      udp UNCONN 0 0 0.0.0.0:7377 0.0.0.0:*
      """;

  @Test
  void aFitHostHasNothingToMend() {
    assertThat(complaints(true, "", List.of())).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          system       | Darwin                                       | problem system: it runs Darwin
          systemd      | ''                                           | problem system: systemd does not run
          engine       | Cannot connect to the Docker daemon          | problem engine: no Docker engine answers (Cannot connect
          programs     | ip                                           | problem tools: install nftables, wireguard-tools
          wireguard    | ''                                           | problem tools: install wireguard-go
          listeners    | tcp LISTEN 0 9 [::]:7378 [::]:* users:(("nginx",pid=1,fd=3)) | problem ports: 7378/tcp is taken by nginx
          listeners    | udp UNCONN 0 0 *:7388 *:*                    | problem ports: 7388/udp is taken by another
          iptables     | :INPUT DROP [0:0]                            | problem firewall: it closes 7377/tcp, 7378/tcp, 7379/tcp, 7388/udp
          uid          | 1000                                         | warning firewall: not checked
          gateways     | 192.0.2.10:7377 closed                       | problem managers: it cannot connect to 192.0.2.10:7377
          time         | 2000000300                                   | problem clock: it is 300s ahead
          time         | 1999999700                                   | problem clock: it is 300s behind
          synchronized | no                                           | warning clock: nothing keeps it right
          disks        | /dev/vdb 9000000 8795200 204800 98% /var/my data | problem disk: only 200 MiB are free on /var/my data
          disks        | ''                                           | warning disk: it could not be read
          """)
  void eachFaultIsNamedAlone(String fact, String value, String complaint) {
    assertThat(complaints(true, "::: " + fact + "\n" + value, List.of()))
        .singleElement()
        .asString()
        .startsWith(complaint);
  }

  @Test
  void onlyThePortsOfItsRoleAndSettingsCount() {
    String taken = "::: listeners\ntcp LISTEN 0 9 *:7377 *:*";

    assertThat(complaints(false, taken, List.of())).isEmpty();
    assertThat(complaints(true, taken, List.of("MUSTER_PORT=8377"))).isEmpty();
    assertThat(complaints(true, taken + "\n::: service\nactive", List.of())).isEmpty();
  }

  @Test
  void aUserOfUfwIsToldTheCommand() {
    assertThat(
            complaints(
                false, "::: iptables\n:INPUT DROP [0:0]\n:ufw-user-input - [0:0]", List.of()))
        .containsExactly("problem firewall: it closes 7388/udp. Run: ufw allow 7388/udp");
  }

  private static List<String> complaints(boolean manager, String changes, List<String> settings) {
    HostFacts facts = HostFacts.parse(FIT + changes, NOW, NOW);
    return new HostChecks(
            facts, manager, new ServiceSettings(settings), HostChecks.likelyNetwork(facts))
        .all().stream()
            .filter(finding -> finding.level() != CheckFinding.Level.OK)
            .map(finding -> finding.level() + " " + finding.check() + ": " + finding.message())
            .toList();
  }
}
