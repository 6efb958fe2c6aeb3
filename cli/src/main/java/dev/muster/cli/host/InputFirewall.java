package dev.muster.cli.host;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Follows a new IPv4 connection from another host through the rules that nft and iptables-save
 * print. A condition that it cannot judge, such as a source address, may or may not hold. A port
 * counts as blocked only if it is blocked either way, so an unusual rule set is never accused.
 */
final class InputFirewall {
  private static final int MAX_JUMPS = 16;
  private static final Pattern NFT_VERDICT =
      Pattern.compile("(?:^| )(accept|drop|return|reject|(?:jump|goto) \\S+)(?: with .*)?$");
  private static final Pattern IPTABLES_RULE = Pattern.compile("-A (\\S+)(.*?) -([jg]) (\\S+).*");

  // Both syntaxes. Each pattern leaves out a negated condition, which then cannot be judged.
  private static final Pattern PORTS =
      Pattern.compile("(?:(?<!! )--dports?|(?:(tcp|udp)|th) dport) (\\{[\\d, -]+\\}|\\d[\\d,:-]*)");
  private static final Pattern PROTOCOL =
      Pattern.compile("(?:(?<!! )-p|meta l4proto|ip protocol|ip6 nexthdr) ([a-z][\\w-]*)");
  private static final Pattern STATES =
      Pattern.compile("(?:(?<!! )--(?:ct)?state|ct state(?: vmap)?) (\\{[^}]*\\}|[A-Za-z,]+)");
  private static final Pattern NEVER =
      Pattern.compile(
          "(?<!! )(?:-i|iif|iifname) \"?(?:lo|docker0|mu[bx][^ ]*)\"?(?: |$)|\\b(?:icmp|icmpv6|ip6) |ct status dnat|l4proto \\{ icmp, ipv6-icmp \\}");
  private static final Pattern NO_CONDITION =
      Pattern.compile(
          "counter(?: packets \\d+ bytes \\d+)?|-m (?:tcp|udp|multiport|conntrack|state|comment)");
  private static final Pattern COMMENT = Pattern.compile(" (?:--)?comment (\"[^\"]*\"|\\S+)");

  private enum Action {
    ACCEPT,
    DROP,
    RETURN,
    JUMP,
    GOTO
  }

  private enum Match {
    NO,
    MAYBE,
    YES
  }

  private record Rule(String conditions, Action action, String target) {}

  /** What can become of a packet in a chain, if it is not dropped. */
  private record Fate(boolean mayBeAccepted, boolean mayReturn) {}

  /** A chain's key begins with its table's. Each input chain has whether its policy drops. */
  private final Map<String, List<Rule>> chains = new HashMap<>();

  private final Map<String, Boolean> inputChains = new HashMap<>();

  private InputFirewall() {}

  static InputFirewall parse(List<String> nftables, List<String> iptables) {
    var firewall = new InputFirewall();
    firewall.readNftables(nftables);
    firewall.readIptables(iptables);
    return firewall;
  }

  /** A packet has to pass every input chain. */
  boolean blocks(String protocol, int port) {
    Map<String, Fate> known = new HashMap<>();
    for (var input : inputChains.entrySet()) {
      Fate fate = follow(input.getKey(), protocol, port, 0, known);
      if (!fate.mayBeAccepted() && (input.getValue() || !fate.mayReturn())) return true;
    }
    return false;
  }

  private Fate follow(String chain, String protocol, int port, int depth, Map<String, Fate> known) {
    if (depth > MAX_JUMPS) return new Fate(true, true);
    boolean mayReturn = false;
    for (Rule rule : chains.getOrDefault(chain, List.of())) {
      Match match = match(rule.conditions(), protocol, port);
      if (match == Match.NO) continue;
      Fate fate =
          switch (rule.action()) {
            case ACCEPT -> new Fate(true, false);
            case DROP -> new Fate(false, false);
            case RETURN -> new Fate(false, true);
            case JUMP, GOTO -> {
              Fate inner = known.get(rule.target());
              if (inner == null) inner = follow(rule.target(), protocol, port, depth + 1, known);
              known.put(rule.target(), inner);
              yield inner;
            }
          };
      if (fate.mayBeAccepted()) return fate;
      if (rule.action() == Action.JUMP && fate.mayReturn()) continue;
      mayReturn |= fate.mayReturn();
      if (match == Match.YES) return new Fate(false, mayReturn);
    }
    return new Fate(false, true);
  }

  private static Match match(String conditions, String protocol, int port) {
    if (NEVER.matcher(conditions + " ").find()) return Match.NO;
    Matcher ports = PORTS.matcher(conditions);
    if (ports.find()) {
      if (ports.group(1) != null && !ports.group(1).equals(protocol)) return Match.NO;
      if (!covers(ports.group(2), port)) return Match.NO;
    }
    Matcher named = PROTOCOL.matcher(conditions);
    if (named.find() && !named.group(1).equals(protocol)) return Match.NO;
    Matcher states = STATES.matcher(conditions);
    if (states.find() && !states.group(1).toLowerCase(Locale.ROOT).contains("new")) return Match.NO;
    String rest = conditions;
    for (Pattern judged : List.of(PORTS, PROTOCOL, STATES, NO_CONDITION))
      rest = judged.matcher(rest).replaceFirst("");
    return NO_CONDITION.matcher(rest).replaceAll("").isBlank() ? Match.YES : Match.MAYBE;
  }

  private static boolean covers(String list, int port) {
    return Pattern.compile("(\\d{1,5})(?:[:-](\\d{1,5}))?")
        .matcher(list)
        .results()
        .anyMatch(
            range ->
                Integer.parseInt(range.group(1)) <= port
                    && port
                        <= Integer.parseInt(requireNonNullElse(range.group(2), range.group(1))));
  }

  private void readNftables(List<String> lines) {
    // nft cannot print all of the rules of iptables, whose own account is read instead.
    boolean ofIptables = lines.contains("\tchain INPUT {");
    String table = "";
    String chain = "";
    for (String raw : lines) {
      String line = COMMENT.matcher(raw).replaceAll("").strip();
      if (line.startsWith("table ")) table = line;
      if (!table.matches("table (ip|inet) (?!muster_).*")) continue;
      if (ofIptables && table.equals("table ip filter {")) continue;
      if (line.startsWith("chain ")) chain = table + line.split(" ", -1)[1];
      else if (line.startsWith("type filter hook input "))
        inputChains.put(chain, line.contains("policy drop"));
      else readNftRule(table, chain, line);
    }
  }

  private void readNftRule(String table, String chain, String line) {
    Matcher verdict = NFT_VERDICT.matcher(line);
    if (line.contains("vmap ")) {
      // A map of verdicts may hold any.
      add(chain, new Rule(line, Action.ACCEPT, ""));
    } else if (verdict.find()) {
      String[] words = (verdict.group(1) + " ").split(" ", -1);
      add(chain, new Rule(line.substring(0, verdict.start()), action(words[0]), table + words[1]));
    }
  }

  private void readIptables(List<String> lines) {
    // A host can have the rules of both of iptables' back ends.
    int dumps = 0;
    for (String raw : lines) {
      String line = COMMENT.matcher(raw.replace(" -m comment", "")).replaceAll("");
      if (line.startsWith("*")) dumps++;
      String table = "iptables " + dumps + " ";
      if (line.startsWith(":INPUT ")) inputChains.put(table + "INPUT", line.contains(" DROP"));
      Matcher rule = IPTABLES_RULE.matcher(line);
      if (!rule.matches()) continue;
      Action action = rule.group(3).equals("g") ? Action.GOTO : action(rule.group(4));
      add(table + rule.group(1), new Rule(rule.group(2), action, table + rule.group(4)));
    }
  }

  /** Any other target is a chain, or behaves like an empty one, as LOG does. */
  private static Action action(String word) {
    return switch (word) {
      case "accept", "ACCEPT", "NFQUEUE" -> Action.ACCEPT;
      case "drop", "DROP", "reject", "REJECT" -> Action.DROP;
      case "return", "RETURN" -> Action.RETURN;
      case "goto" -> Action.GOTO;
      default -> Action.JUMP;
    };
  }

  private void add(String chain, Rule rule) {
    chains.computeIfAbsent(chain, key -> new ArrayList<>()).add(rule);
  }
}
