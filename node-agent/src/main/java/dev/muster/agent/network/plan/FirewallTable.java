package dev.muster.agent.network.plan;

import static dev.muster.agent.network.plan.FirewallTable.AllowedTraffic.BETWEEN_TASKS;
import static dev.muster.agent.network.plan.FirewallTable.AllowedTraffic.HOST_TO_TASKS;
import static dev.muster.agent.network.plan.FirewallTable.AllowedTraffic.REDIRECTED;
import static dev.muster.agent.network.plan.FirewallTable.AllowedTraffic.TO_HOST;
import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * One table of the host's or the engine's firewall, and the edits that let a cluster's traffic
 * through it. A packet must pass every table, so accepting it in Muster's own table is not enough.
 *
 * <p>Forwarded traffic is accepted just before the table's default drop or reject, so that the
 * operator's own rules for an address, a port or a device still apply.
 */
public final class FirewallTable {
  /**
   * The prefix of every cluster's table names, and of the comments on its rules in other tables.
   */
  public static final String PREFIX = "muster_";

  /**
   * A kind of traffic that Muster adds an accept rule for. Its own table still isolates networks.
   */
  public enum AllowedTraffic {
    /** Connections to published ports and virtual IPs. */
    REDIRECTED(""),
    /**
     * Tasks' DNS queries, and the VXLAN that comes out of WireGuard. Hosts have rules with this
     * suffix from the last release.
     */
    TO_HOST("-names"),
    BETWEEN_TASKS("-tasks"),
    /**
     * The proxy's connections, the DNS server's answers, and the VXLAN that goes into WireGuard.
     */
    HOST_TO_TASKS("-host");

    private final String suffix;

    AllowedTraffic(String suffix) {
      this.suffix = suffix;
    }

    /** The comment that identifies this cluster's rule for this traffic. */
    public String comment(String owner) {
      return owner + suffix;
    }
  }

  /** Which packets a chain sees. */
  public enum Role {
    INPUT,
    FORWARD,
    OUTPUT,
    /** DOCKER-USER, which the engine's iptables rules consult first. */
    BEFORE_ENGINE,
    /** The chain in which the engine's nftables backend drops all that it has not published. */
    ENGINE,
    /** Only the packets that another chain sends to this one. */
    NONE
  }

  /** What a rule does, as far as that decides where Muster's accept rules go. */
  public enum Effect {
    /** The rule decides for some addresses, ports, devices or states, or is not understood. */
    SPECIFIC,
    /** The rule counts or logs, or chooses how to reject by protocol or rate. */
    GENERAL,
    REFUSES_ALL,
    RETURNS_ALL,
    JUMPS_ALL
  }

  /**
   * An existing rule, whether Muster's or not.
   *
   * @param id identifies the rule in a deletion
   * @param target the chain that the rule jumps to, or empty
   */
  public record Rule(String id, String comment, Effect effect, String target) {
    boolean foreign() {
      return !comment.startsWith(PREFIX);
    }
  }

  /** A chain, whose policy either drops or accepts. */
  public record Chain(String name, Role role, boolean dropPolicy, List<Rule> rules) {
    List<Rule> foreign() {
      return rules.stream().filter(Rule::foreign).toList();
    }
  }

  /** One change. Applied in order, edits never interrupt traffic that was accepted before. */
  public sealed interface Edit {}

  /** Removes one of the cluster's rules. */
  public record Delete(String chain, Rule rule) implements Edit {}

  /** Inserts an accept rule at a zero-based index: before the next rule, or else at the end. */
  public record Insert(String chain, AllowedTraffic traffic, int index, Optional<Rule> next)
      implements Edit {}

  private final Map<String, Chain> chains = new TreeMap<>();

  public FirewallTable(List<Chain> found) {
    found.forEach(chain -> chains.put(chain.name(), chain));
  }

  /** Whether the engine filters its bridges in this table. */
  public boolean isEngineTable() {
    return chains.values().stream()
        .anyMatch(chain -> chain.role() == Role.BEFORE_ENGINE || chain.role() == Role.ENGINE);
  }

  /** The edits that add the owner's accept rules where they are needed, or else remove them all. */
  public List<Edit> edits(String owner, boolean open) {
    Map<String, Set<AllowedTraffic>> wanted = new HashMap<>();
    for (Chain chain : chains.values()) {
      if (!open) break;
      Chain place = refuses(chain) && acceptsAtEnd(chain) ? rejectingChain(chain) : chain;
      wanted
          .computeIfAbsent(place.name(), first -> EnumSet.noneOf(AllowedTraffic.class))
          .addAll(allowedTraffic(chain));
    }
    return chains.values().stream()
        .flatMap(chain -> edits(chain, owner, wanted.getOrDefault(chain.name(), Set.of())).stream())
        .toList();
  }

  private List<Edit> edits(Chain chain, String owner, Set<AllowedTraffic> wanted) {
    Set<String> comments = comments(owner, EnumSet.allOf(AllowedTraffic.class));
    List<Rule> rules = chain.rules();
    List<Rule> ours = rules.stream().filter(rule -> comments.contains(rule.comment())).toList();
    if (ours.isEmpty() && wanted.isEmpty()) return List.of();
    List<Rule> foreign = chain.foreign();
    int ahead = place(chain);
    Optional<Rule> next = foreign.stream().skip(ahead).findFirst();
    int index = indexOfForeign(rules, ahead);
    int earliest = ahead == 0 ? 0 : indexOfForeign(rules, ahead - 1);
    // In an input chain, any position will do: a rule put ahead of the DNS rule is meant to win.
    List<Rule> inPlace = chain.role() == Role.INPUT ? rules : rules.subList(earliest, index);
    if (ours.size() == wanted.size()
        && inPlace.stream().map(Rule::comment).toList().containsAll(comments(owner, wanted)))
      return List.of();

    List<Edit> edits = new ArrayList<>();
    rules.subList(index, rules.size()).stream()
        .filter(ours::contains)
        .forEach(rule -> edits.add(new Delete(chain.name(), rule)));
    wanted.forEach(traffic -> edits.add(new Insert(chain.name(), traffic, index, next)));
    rules.subList(0, index).stream()
        .filter(ours::contains)
        .forEach(rule -> edits.add(new Delete(chain.name(), rule)));
    return edits;
  }

  private Set<AllowedTraffic> allowedTraffic(Chain chain) {
    return switch (chain.role()) {
      case INPUT -> chain.dropPolicy() || !chain.foreign().isEmpty() ? Set.of(TO_HOST) : Set.of();
      case FORWARD -> blocksByDefault(chain) ? Set.of(REDIRECTED, BETWEEN_TASKS) : Set.of();
      case OUTPUT -> blocksByDefault(chain) ? Set.of(HOST_TO_TASKS) : Set.of();
      case BEFORE_ENGINE, ENGINE -> Set.of(REDIRECTED);
      case NONE -> Set.of();
    };
  }

  /** How many of the chain's foreign (not Muster's) rules come before the accept rules. */
  private int place(Chain chain) {
    if (chain.role() == Role.INPUT || chain.role() == Role.ENGINE) return 0;
    List<Rule> reachable = reachableRules(chain);
    if (chain.role() == Role.BEFORE_ENGINE) return reachable.size();
    int place = reachable.size();
    while (place > 0 && isGeneral(reachable.get(place - 1))) place--;
    return place;
  }

  /** The chain's foreign rules before the first one that no packet gets past. */
  private List<Rule> reachableRules(Chain chain) {
    return chain.foreign().stream()
        .takeWhile(
            rule ->
                rule.effect() != Effect.RETURNS_ALL
                    && (chain.role() == Role.BEFORE_ENGINE || !refuses(rule)))
        .toList();
  }

  private Optional<Rule> terminalRule(Chain chain) {
    return chain.foreign().stream().skip(reachableRules(chain).size()).findFirst();
  }

  /** The chain to insert into. Follows a final jump to a chain with specific rules of its own. */
  private Chain rejectingChain(Chain chain) {
    return terminalRule(chain)
        .filter(rule -> !isGeneral(rule))
        .flatMap(this::target)
        .map(this::rejectingChain)
        .orElse(chain);
  }

  private boolean blocksByDefault(Chain chain) {
    return chain.dropPolicy() || refuses(chain);
  }

  private boolean refuses(Chain chain) {
    return terminalRule(chain).filter(rule -> rule.effect() != Effect.RETURNS_ALL).isPresent();
  }

  private boolean refuses(Rule rule) {
    return rule.effect() == Effect.REFUSES_ALL || target(rule).filter(this::refuses).isPresent();
  }

  /** The recursion ends, because the kernel allows only a few levels of jumps and no loops. */
  private boolean isGeneral(Rule rule) {
    return rule.effect() != Effect.SPECIFIC
        && target(rule).stream()
            .flatMap(chain -> chain.foreign().stream())
            .allMatch(this::isGeneral);
  }

  private Optional<Chain> target(Rule rule) {
    return Optional.ofNullable(chains.get(rule.target()));
  }

  private static boolean acceptsAtEnd(Chain chain) {
    return chain.role() == Role.FORWARD || chain.role() == Role.OUTPUT;
  }

  /** The index of the foreign rule that follows this many other foreign rules, or else the end. */
  private static int indexOfForeign(List<Rule> rules, int before) {
    int left = before;
    for (int index = 0; index < rules.size(); index++) {
      if (rules.get(index).foreign() && left-- == 0) return index;
    }
    return rules.size();
  }

  private static Set<String> comments(String owner, Set<AllowedTraffic> allowedTraffic) {
    return allowedTraffic.stream().map(traffic -> traffic.comment(owner)).collect(toSet());
  }
}
