package dev.muster.agent.network;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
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
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Reads and edits another program's nftables table. All commands are JSON, so that the operator's
 * table and chain names are never parsed as syntax.
 *
 * @param sharedWithIptables whether iptables keeps chains in this table. iptables stops working on
 *     the table if nft changes one of those chains.
 */
record NftablesEditor(String family, String name, boolean sharedWithIptables) {
  private static final String ENGINE_TABLE = "docker-bridges";
  private static final Set<String> IPTABLES_TABLES = Set.of("filter", "mangle", "raw", "security");
  private static final Set<String> WITHOUT_VERDICT = Set.of("match", "counter", "limit", "log");
  private static final Set<String> KINDS_OF_PACKET =
      Set.of("l4proto", "nfproto", "pkttype", "protocol");

  /**
   * The tables that filter IPv4, except firewalld's. Firewalld accepts redirected connections and
   * the engine's bridges by itself, and its current releases let no other program edit its table.
   */
  static List<NftablesEditor> tables(boolean withIptables) throws IOException {
    return tables(run(command("list", "chains", new JsonObject())), withIptables);
  }

  static List<NftablesEditor> tables(String listing, boolean withIptables) throws IOException {
    Set<NftablesEditor> tables = new LinkedHashSet<>();
    for (JsonObject chain : objects(parseListing(listing), "chain").toList()) {
      String family = chain.getString("family");
      String name = chain.getString("table");
      if (!family.equals("ip") && !family.equals("inet")) continue;
      if (name.equals("firewalld") || name.startsWith(FirewallTable.PREFIX)) continue;
      boolean shared = withIptables && family.equals("ip") && IPTABLES_TABLES.contains(name);
      var table = new NftablesEditor(family, name, shared);
      if (table.role(chain) != Role.NONE) tables.add(table);
    }
    return List.copyOf(tables);
  }

  FirewallTable read() throws IOException {
    return parse(run(command("list", "table", JsonObject.of("family", family, "name", name))));
  }

  /** Applies the edits in one transaction. */
  void apply(List<Edit> edits, String owner) throws IOException {
    if (!edits.isEmpty())
      run(edits.stream().map(edit -> command(edit, owner)).toArray(JsonObject[]::new));
  }

  FirewallTable parse(String listing) throws IOException {
    JsonArray all = parseListing(listing);
    Map<String, List<Rule>> rules =
        objects(all, "rule")
            .collect(
                groupingBy(one -> one.getString("chain"), mapping(one -> rule(one), toList())));
    List<Chain> chains = new ArrayList<>();
    for (JsonObject chain : objects(all, "chain").filter(one -> !belongsToIptables(one)).toList()) {
      String chainName = chain.getString("name");
      boolean drops = chain.getString("policy", "").equals("drop");
      chains.add(
          new Chain(chainName, role(chain), drops, rules.getOrDefault(chainName, List.of())));
    }
    return new FirewallTable(chains);
  }

  private JsonObject command(Edit edit, String owner) {
    JsonObject rule = JsonObject.of("family", family, "table", name);
    if (edit instanceof Delete delete) {
      rule.put("chain", delete.chain()).put("handle", Long.parseLong(delete.rule().id()));
      return command("delete", "rule", rule);
    }
    var insert = (Insert) edit;
    rule.put("chain", insert.chain())
        .put("comment", insert.traffic().comment(owner))
        .put("expr", matches(insert.traffic()).add(new JsonObject().putNull("accept")));
    insert.next().ifPresent(next -> rule.put("handle", Long.parseLong(next.id())));
    return command(insert.next().isPresent() ? "insert" : "add", "rule", rule);
  }

  private static JsonObject command(String verb, String kind, JsonObject object) {
    return JsonObject.of(verb, JsonObject.of(kind, object));
  }

  private static JsonArray matches(AllowedTraffic traffic) {
    int mark = Integer.decode(DesiredKernelNetwork.MARK);
    JsonObject marked = equal(JsonObject.of("&", JsonArray.of(key("ct", "mark"), mark)), mark);
    JsonObject fromTask = equal(key("meta", "iifname"), DesiredKernelNetwork.BRIDGE_PREFIX + "*");
    JsonObject toTask = equal(key("meta", "oifname"), DesiredKernelNetwork.BRIDGE_PREFIX + "*");
    return switch (traffic) {
      case REDIRECTED -> JsonArray.of(marked);
      case TO_HOST -> JsonArray.of(fromTask, marked);
      case BETWEEN_TASKS -> JsonArray.of(fromTask, toTask);
      case HOST_TO_TASKS -> JsonArray.of(toTask);
    };
  }

  private static JsonObject key(String kind, String key) {
    return JsonObject.of(kind, JsonObject.of("key", key));
  }

  private static JsonObject equal(JsonObject left, Object right) {
    return JsonObject.of("match", JsonObject.of("op", "==", "left", left, "right", right));
  }

  private Role role(JsonObject chain) {
    if (!chain.getString("type", "").equals("filter") || belongsToIptables(chain)) return Role.NONE;
    return switch (chain.getString("hook", "")) {
      case "input" -> Role.INPUT;
      case "forward" -> name.equals(ENGINE_TABLE) ? Role.ENGINE : Role.FORWARD;
      case "output" -> Role.OUTPUT;
      default -> Role.NONE;
    };
  }

  private boolean belongsToIptables(JsonObject chain) {
    String chainName = chain.getString("name");
    return sharedWithIptables
        && (chainName.equals(chain.getString("hook", "").toUpperCase(Locale.ROOT))
            || chainName.startsWith("DOCKER"));
  }

  private static Rule rule(JsonObject rule) {
    List<JsonObject> statements = objects(rule.getJsonArray("expr", new JsonArray())).toList();
    String target =
        statements.stream()
            .flatMap(one -> Stream.of(one.getValue("jump"), one.getValue("goto")))
            .filter(JsonObject.class::isInstance)
            .map(jump -> ((JsonObject) jump).getString("target"))
            .findFirst()
            .orElse("");
    Effect effect = effect(statements);
    String handle = Long.toString(rule.getLong("handle"));
    return new Rule(
        handle, rule.getString("comment", ""), effect, effect == Effect.JUMPS_ALL ? target : "");
  }

  private static Effect effect(List<JsonObject> statements) {
    List<String> kinds = statements.stream().flatMap(one -> one.fieldNames().stream()).toList();
    boolean forAll = !kinds.contains("match") && !kinds.contains("limit");
    List<String> actions = kinds.stream().filter(kind -> !WITHOUT_VERDICT.contains(kind)).toList();
    if (actions.isEmpty()) return Effect.GENERAL;
    return switch (actions.get(actions.size() - 1)) {
      case "jump", "goto" -> forAll ? Effect.JUMPS_ALL : Effect.SPECIFIC;
      case "return" -> forAll ? Effect.RETURNS_ALL : Effect.SPECIFIC;
      case "drop", "reject" -> {
        if (forAll) yield Effect.REFUSES_ALL;
        yield actions.size() == 1 && statements.stream().allMatch(NftablesEditor::isGeneral)
            ? Effect.GENERAL
            : Effect.SPECIFIC;
      }
      default -> Effect.SPECIFIC;
    };
  }

  /** Whether the statement matches on nothing but the kind of packet, such as its protocol. */
  private static boolean isGeneral(JsonObject statement) {
    if (!(statement.getValue("match") instanceof JsonObject match)) return true;
    if (!(match.getValue("left") instanceof JsonObject left)) return false;
    return left.getValue("meta") instanceof JsonObject meta
        ? KINDS_OF_PACKET.contains(meta.getString("key", ""))
        : left.getValue("payload") instanceof JsonObject payload
            && KINDS_OF_PACKET.contains(payload.getString("field", ""));
  }

  /** Runs nft. The output omits the elements of sets, since a block list can have millions. */
  @CanIgnoreReturnValue
  private static String run(JsonObject... commands) throws IOException {
    return NetworkToolRunner.run(
        "nft --json --terse", JsonObject.of("nftables", List.of(commands)).encode());
  }

  private static JsonArray parseListing(String listing) throws IOException {
    try {
      return new JsonObject(listing).getJsonArray("nftables", new JsonArray());
    } catch (DecodeException broken) {
      throw new IOException("nft printed broken JSON", broken);
    }
  }

  private static Stream<JsonObject> objects(JsonArray all, String kind) {
    return objects(all).flatMap(one -> Stream.ofNullable(one.getJsonObject(kind)));
  }

  private static Stream<JsonObject> objects(JsonArray all) {
    return all.stream().filter(JsonObject.class::isInstance).map(JsonObject.class::cast);
  }
}
