package dev.muster.agent.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.agent.network.plan.FirewallTable;
import dev.muster.agent.network.plan.FirewallTable.Insert;
import dev.muster.agent.network.plan.FirewallTable.Rule;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Which tables Muster edits and where, given what `nft --json` prints. */
class NftablesEditorTest {
  private static final String BANNED =
      "{'match': {'op': '==', 'left': {'payload': {'protocol': 'ip', 'field': 'saddr'}},"
          + " 'right': '@banned'}}, {'drop': null}";
  private static final String RESET_TCP =
      "{'match': {'op': '==', 'left': {'meta': {'key': 'l4proto'}}, 'right': 'tcp'}},"
          + " {'reject': {'type': 'tcp reset'}}";

  @Test
  void tablesOfIptablesFirewalldAndClustersAreLeftAlone() throws IOException {
    String listing =
        listing(
            chain("ip", "filter", "FORWARD", "drop"),
            chain("inet", "firewalld", "forward", "accept"),
            chain("ip", "muster_b", "forward", "accept"),
            chain("ip6", "filter", "forward", "drop"),
            chain("inet", "filter", "forward", "drop"));

    assertThat(NftablesEditor.tables(listing, true))
        .containsExactly(new NftablesEditor("inet", "filter", false));
  }

  @Test
  void forwardedTrafficIsAcceptedAfterSpecificRulesAndBeforeTheDefaultRefusal() throws IOException {
    FirewallTable table =
        table("filter", "accept", rule(1, BANNED), rule(2, RESET_TCP), rule(3, "{'drop': null}"));

    assertThat(insertions(table)).containsExactlyInAnyOrder("REDIRECTED 2", "BETWEEN_TASKS 2");
  }

  @Test
  void aDroppingPolicyGetsItsRulesAtTheEnd() throws IOException {
    assertThat(insertions(table("filter", "drop", rule(1, BANNED))))
        .containsExactlyInAnyOrder("REDIRECTED end", "BETWEEN_TASKS end");
  }

  @Test
  void aBlockListIsNotEdited() throws IOException {
    assertThat(insertions(table("bans", "accept", rule(1, BANNED)))).isEmpty();
  }

  @Test
  void theEnginesOwnTableLetsOnlyRedirectedConnectionsThrough() throws IOException {
    String jumps = "{'vmap': {'key': {'meta': {'key': 'oifname'}}, 'data': '@jumps'}}";
    FirewallTable table = table("docker-bridges", "accept", rule(1, jumps));

    assertThat(table.isEngineTable()).isTrue();
    assertThat(insertions(table)).containsExactly("REDIRECTED 1");
  }

  /** Each opening, with the handle of the rule that it goes ahead of. */
  private static List<String> insertions(FirewallTable table) {
    return table.edits("muster_a", true).stream()
        .map(Insert.class::cast)
        .map(insert -> insert.traffic() + " " + insert.next().map(Rule::id).orElse("end"))
        .toList();
  }

  private static FirewallTable table(String name, String policy, String... rules)
      throws IOException {
    return new NftablesEditor("inet", name, false)
        .parse(listing(chain("inet", name, "forward", policy), String.join(",", rules)));
  }

  private static String chain(String family, String table, String name, String policy) {
    return ("{'chain': {'family': '%s', 'table': '%s', 'name': '%s', 'type': 'filter',"
            + " 'hook': 'forward', 'policy': '%s'}}")
        .formatted(family, table, name, policy);
  }

  private static String rule(int handle, String statements) {
    return "{'rule': {'chain': 'forward', 'handle': %d, 'expr': [%s]}}"
        .formatted(handle, statements);
  }

  private static String listing(String... objects) {
    return ("{'nftables': [" + String.join(",", objects) + "]}").replace('\'', '"');
  }
}
