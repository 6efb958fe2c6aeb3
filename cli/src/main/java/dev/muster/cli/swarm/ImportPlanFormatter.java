package dev.muster.cli.swarm;

import dev.muster.cli.format.TextTable;
import dev.muster.cli.swarm.plan.ImportPlan;
import dev.muster.cli.swarm.plan.MoveGroup;
import dev.muster.cli.swarm.plan.ServiceMove;
import dev.muster.cli.swarm.plan.SwarmInventory;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceFile;
import dev.muster.store.v1.SwarmNetwork;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Shows an import's plan, as text or as JSON. Neither holds a file's content or a variable. */
record ImportPlanFormatter(ImportPlan plan, SwarmInventory swarm) {
  String text() {
    List<String> parts = new ArrayList<>();
    plan.groups().forEach(group -> parts.add(text(group)));
    List<String> others = new ArrayList<>();
    plan.nodeLabels()
        .forEach((node, labels) -> others.add("node " + node + " gets the labels " + labels));
    addList(others, "unused, and copied too: ", objects(plan.spareNetworks(), plan.spareFiles()));
    plan.notes().forEach(note -> others.add("note: " + note));
    if (!others.isEmpty()) parts.add(String.join("\n", others));
    if (plan.groups().isEmpty()) parts.add("Swarm has no service left to import");
    return String.join("\n\n", parts);
  }

  /** The outcomes are by group's name, for those that an import has tried. */
  JsonObject json(Map<String, JsonObject> outcomes) {
    var groups = new JsonArray();
    for (MoveGroup group : plan.groups())
      groups.add(
          new JsonObject()
              .put("names", group.names())
              .put("services", group.services().stream().map(this::json).toList())
              .put("uses", objects(group.networks(), group.files()))
              .put("notes", group.notes())
              .put("obstacles", group.blocked() ? group.obstacles() : List.of())
              .put("resumed", group.underWay())
              .put("outcome", group.blocked() ? "blocked" : "planned")
              .mergeIn(outcomes.getOrDefault(group.name(), new JsonObject())));
    return new JsonObject()
        .put("groups", groups)
        .put("nodeLabels", new JsonObject(new TreeMap<>(plan.nodeLabels())))
        .put("unused", objects(plan.spareNetworks(), plan.spareFiles()))
        .put("notes", plan.notes());
  }

  private JsonObject json(ServiceMove move) {
    return new JsonObject()
        .put("name", move.name())
        .put("image", image(move))
        .put("method", move.method().name().toLowerCase(Locale.ROOT).replace('_', '-'))
        .put("nodes", nodes(move))
        .put("data", move.data());
  }

  private String text(MoveGroup group) {
    String state = group.underWay() ? "resumes" : "moves";
    List<String> lines = new ArrayList<>();
    new TextTable<>(group.services())
        .column("SERVICE", ServiceMove::name)
        .column("HOW", ImportPlanFormatter::how)
        .column("NODES", move -> String.join(", ", nodes(move)))
        .column("DATA", move -> String.join(", ", move.data()))
        .column("IMAGE", move -> image(move).replaceFirst("(@sha256:.{12}).*", "$1"))
        .toString()
        .lines()
        .forEach(lines::add);
    addList(lines, "with: ", objects(group.networks(), group.files()));
    group.notes().forEach(note -> lines.add("note: " + note));
    if (group.blocked())
      group.obstacles().forEach(obstacle -> lines.add("cannot move: " + obstacle));
    return group.name()
        + " "
        + (group.blocked() ? "stays in Swarm" : state)
        + "\n  "
        + String.join("\n  ", lines);
  }

  private static String how(ServiceMove move) {
    return switch (move.method()) {
      case IDLE -> move.slots().isEmpty() ? "has no tasks" : "is not run again";
      case STOP_FIRST -> "stops, then starts";
      case START_FIRST -> "starts, then stops";
      case SWAP -> "swaps on its host ports";
    };
  }

  private List<String> nodes(ServiceMove move) {
    return move.slots().stream()
        .map(slot -> swarm.hostname(slot.nodeId()))
        .distinct()
        .sorted()
        .toList();
  }

  private static String image(ServiceMove move) {
    return move.spec().getTaskTemplate().getContainerSpec().getImage();
  }

  private static List<String> objects(List<SwarmNetwork> networks, List<SourceFile> files) {
    return Stream.concat(
            networks.stream().map(network -> "network " + network.getName()),
            files.stream().map(SourceFile::toString))
        .toList();
  }

  private static void addList(List<String> lines, String heading, List<String> items) {
    if (!items.isEmpty()) lines.add(heading + String.join(", ", items));
  }
}
