package dev.muster.agent.network;

import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.agent.network.plan.FirewallTable;
import dev.muster.agent.network.plan.FirewallTable.AllowedTraffic;
import dev.muster.agent.network.plan.FirewallTable.Chain;
import dev.muster.agent.network.plan.FirewallTable.Delete;
import dev.muster.agent.network.plan.FirewallTable.Edit;
import dev.muster.agent.network.plan.FirewallTable.Effect;
import dev.muster.agent.network.plan.FirewallTable.Insert;
import dev.muster.agent.network.plan.FirewallTable.Role;
import dev.muster.agent.network.plan.FirewallTable.Rule;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and edits iptables' filter table, which ufw and the engine's default backend use. */
final class IptablesEditor {
  private static final Pattern COMMENT =
      Pattern.compile("-m comment --comment (?:\"((?:[^\"\\\\]|\\\\.)*+)\"|(\\S+)) ?");
  private static final Pattern TARGET = Pattern.compile("(?:^| )-[jg] (\\S+)");
  private static final Pattern ONLY_PROTOCOL_OR_RATE =
      Pattern.compile("(-p \\S+ ?)?(-m (tcp|udp) ?)?(-m limit( --limit\\S* \\S+){0,2})?");

  private IptablesEditor() {}

  static FirewallTable read() throws IOException {
    return parse(NetworkToolRunner.run("iptables --wait --list-rules"));
  }

  static void apply(List<Edit> edits, String owner) throws IOException {
    for (Edit edit : edits) {
      // Splitting is safe: no argument of Muster's rules contains a space.
      NetworkToolRunner.run("iptables --wait " + command(edit, owner));
    }
  }

  static FirewallTable parse(String listing) {
    List<String> lines = listing.lines().toList();
    // An engine that has switched to nftables leaves DOCKER-USER behind, but not its own jumps.
    boolean engine =
        lines.contains("-A FORWARD -j DOCKER-USER")
            && (lines.contains("-A FORWARD -j DOCKER-FORWARD")
                || lines.contains("-A FORWARD -j DOCKER-ISOLATION-STAGE-1"));
    Map<String, Chain> chains = new LinkedHashMap<>();
    for (String line : lines) {
      String[] words = line.split(" ", 3);
      if (words.length < 2) continue;
      String name = words[1];
      String rest = words.length > 2 ? words[2] : "";
      Chain chain = chains.get(name);
      if (words[0].equals("-P") || words[0].equals("-N"))
        chains.put(
            name, new Chain(name, role(name, engine), rest.equals("DROP"), new ArrayList<>()));
      else if (chain != null) chain.rules().add(rule(rest, chains.keySet()));
    }
    return new FirewallTable(List.copyOf(chains.values()));
  }

  static String command(Edit edit, String owner) {
    if (edit instanceof Delete delete)
      return "-D " + delete.chain() + " " + delete.rule().id().replace("\"", "");
    var insert = (Insert) edit;
    return "-I %s %d %s -m comment --comment %s -j ACCEPT"
        .formatted(
            insert.chain(),
            insert.index() + 1,
            match(insert.traffic()),
            insert.traffic().comment(owner));
  }

  private static String match(AllowedTraffic traffic) {
    String marked =
        "-m connmark --mark " + DesiredKernelNetwork.MARK + "/" + DesiredKernelNetwork.MARK;
    String bridges = DesiredKernelNetwork.BRIDGE_PREFIX + "+";
    return switch (traffic) {
      case REDIRECTED -> marked;
      case TO_HOST -> "-i " + bridges + " " + marked;
      case BETWEEN_TASKS -> "-i " + bridges + " -o " + bridges;
      case HOST_TO_TASKS -> "-o " + bridges;
    };
  }

  private static Role role(String chain, boolean engine) {
    return switch (chain) {
      case "INPUT" -> Role.INPUT;
      case "OUTPUT" -> Role.OUTPUT;
      // The engine's rules come first in this chain, and accept traffic within a bridge.
      case "FORWARD" -> engine ? Role.NONE : Role.FORWARD;
      case "DOCKER-USER" -> engine ? Role.BEFORE_ENGINE : Role.NONE;
      default -> Role.NONE;
    };
  }

  private static Rule rule(String text, Set<String> chains) {
    Matcher commented = COMMENT.matcher(text);
    String comment = commented.find() ? commented.group(commented.group(1) == null ? 2 : 1) : "";
    String withoutComment = commented.replaceAll("");
    Matcher action = TARGET.matcher(withoutComment);
    if (!action.find()) return new Rule(text, comment, Effect.GENERAL, "");
    String target = action.group(1);
    String matches = withoutComment.substring(0, action.start()).strip();
    if (matches.isEmpty() && chains.contains(target))
      return new Rule(text, comment, Effect.JUMPS_ALL, target);
    Effect effect =
        switch (target) {
          case "LOG", "NFLOG" -> Effect.GENERAL;
          case "RETURN" -> matches.isEmpty() ? Effect.RETURNS_ALL : Effect.SPECIFIC;
          case "DROP", "REJECT" -> rejectEffect(matches);
          default -> Effect.SPECIFIC;
        };
    return new Rule(text, comment, effect, "");
  }

  private static Effect rejectEffect(String matches) {
    if (matches.isEmpty()) return Effect.REFUSES_ALL;
    return ONLY_PROTOCOL_OR_RATE.matcher(matches).matches() ? Effect.GENERAL : Effect.SPECIFIC;
  }
}
