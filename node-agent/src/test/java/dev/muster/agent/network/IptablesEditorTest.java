package dev.muster.agent.network;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** Where Muster's rules go, given what `iptables --list-rules` prints. */
class IptablesEditorTest {
  private static final String OWNER = "muster_a";
  private static final String MARKED = "-m connmark --mark 0x100000/0x100000";
  private static final String REDIRECTED = MARKED + " -m comment --comment muster_a -j ACCEPT";
  private static final String TO_HOST =
      "-i mub+ " + MARKED + " -m comment --comment muster_a-names -j ACCEPT";
  private static final String TASKS =
      "-i mub+ -o mub+ -m comment --comment muster_a-tasks -j ACCEPT";
  private static final String ENGINE =
      """
      -P FORWARD DROP
      -N DOCKER-FORWARD
      -N DOCKER-USER
      -A FORWARD -j DOCKER-USER
      -A FORWARD -j DOCKER-FORWARD
      """;

  @Test
  void aHostWithoutAFirewallGetsOneRuleAfterTheOperatorsOwn() {
    String listing =
        "-P INPUT ACCEPT\n-P OUTPUT ACCEPT\n"
            + ENGINE
            + "-A DOCKER-USER -s 192.0.2.1/32 -j DROP\n-A DOCKER-USER -j RETURN\n";

    assertThat(commands(listing, true)).containsExactly("-I DOCKER-USER 2 " + REDIRECTED);
    assertThat(IptablesEditor.parse(listing).isEngineTable()).isTrue();
  }

  @Test
  void namesGoAheadOfAFinalRejectAndAnEarlierReleasesRuleIsRemoved() {
    String listing = "-P INPUT ACCEPT\n-A INPUT -j REJECT\n-A INPUT " + REDIRECTED;

    assertThat(commands(listing, true))
        .containsExactly("-D INPUT " + REDIRECTED, "-I INPUT 1 " + TO_HOST);
  }

  @Test
  void aLeftoverUserChainIsNotTheEnginesAndTrafficIsAcceptedAheadOfUfwsLogAndReject() {
    String listing =
        """
        -P FORWARD DROP
        -N DOCKER-USER
        -N ufw-before-forward
        -N ufw-after-logging-forward
        -N ufw-reject-forward
        -A FORWARD -j DOCKER-USER
        -A FORWARD -j ufw-before-forward
        -A FORWARD -j ufw-after-logging-forward
        -A FORWARD -j ufw-reject-forward
        -A ufw-before-forward -s 192.0.2.1/32 -m comment --comment "not -j LOG" -j DROP
        -A ufw-after-logging-forward -m limit --limit 3/min -j LOG --log-prefix "[UFW BLOCK] "
        -A ufw-reject-forward -j REJECT --reject-with icmp-port-unreachable
        """;

    assertThat(IptablesEditor.parse(listing).isEngineTable()).isFalse();
    assertThat(commands(listing, true))
        .containsExactlyInAnyOrder("-I FORWARD 3 " + REDIRECTED, "-I FORWARD 3 " + TASKS);
  }

  @Test
  void theOperatorsRulesCountInAChainThatRefusesForAnother() {
    String listing =
        """
        -P OUTPUT ACCEPT
        -N wall
        -A OUTPUT -j wall
        -A wall -d 192.0.2.1/32 -j DROP
        -A wall -p tcp -j REJECT --reject-with tcp-reset
        -A wall -j DROP
        """;

    assertThat(commands(listing, true))
        .containsExactly("-I wall 2 -o mub+ -m comment --comment muster_a-host -j ACCEPT");
  }

  @Test
  void aRuleMovesBehindANewOneOfTheOperatorsWithoutAGap() {
    String listing = ENGINE + "-A DOCKER-USER " + REDIRECTED + "\n-A DOCKER-USER -i eth1 -j DROP";

    assertThat(commands(listing, true))
        .containsExactly("-I DOCKER-USER 3 " + REDIRECTED, "-D DOCKER-USER " + REDIRECTED);
  }

  @Test
  void rulesInPlaceStayBesideAnotherClustersUntilTheLastNetworkGoes() {
    String listing =
        String.join(
            "\n",
            "-P INPUT DROP",
            ENGINE,
            "-A INPUT -s 192.0.2.1/32 -j DROP",
            "-A INPUT " + TO_HOST,
            "-A DOCKER-USER " + REDIRECTED,
            "-A DOCKER-USER " + REDIRECTED.replace(OWNER, "muster_b"));

    assertThat(commands(listing, true)).isEmpty();
    assertThat(commands(listing, false))
        .containsExactly("-D DOCKER-USER " + REDIRECTED, "-D INPUT " + TO_HOST);
  }

  private static List<String> commands(String listing, boolean open) {
    return IptablesEditor.parse(listing).edits(OWNER, open).stream()
        .map(edit -> IptablesEditor.command(edit, OWNER))
        .toList();
  }
}
