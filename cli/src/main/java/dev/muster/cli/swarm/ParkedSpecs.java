package dev.muster.cli.swarm;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.objectsAt;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static dev.muster.cli.CommandException.failure;
import static java.util.stream.Collectors.toSet;

import dev.muster.cli.swarm.plan.ServiceMove;
import dev.muster.cli.swarm.plan.ServiceMovePlanner;
import dev.muster.cli.swarm.plan.SourceSlot;
import dev.muster.cli.swarm.plan.SwarmInventory.Member;
import dev.muster.cli.swarm.plan.SwarmInventory.Parking;
import dev.muster.dockerapi.http.DockerJsonWriter;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Edits the JSON of Swarm's service specs to stop their tasks, and to undo that. A constraint that
 * no node meets stops global services too. Unlike scaling to zero it keeps the stopped containers,
 * whose removal would delete their anonymous volumes. A label holds all that is needed to go back.
 */
final class ParkedSpecs {
  static final String LABEL = "muster.import";
  static final String CONSTRAINT = "node.id==moved-to-muster";

  private ParkedSpecs() {}

  static JsonObject park(JsonObject given, String cluster, List<SourceSlot> slots) {
    JsonObject spec = restore(given);
    var saved =
        new JsonObject()
            .put("Cluster", cluster)
            .put("Placement", objectAt(spec, "TaskTemplate").getJsonObject("Placement"))
            .put("UpdateConfig", spec.getJsonObject("UpdateConfig"))
            .put("Slots", new JsonArray(slots.stream().map(ParkedSpecs::toJson).toList()));
    spec.put("Labels", objectAt(spec, "Labels").put(LABEL, saved.encode()));
    // The service's own policy might stop one task at a time, wait for a successor, or roll back.
    spec.put(
        "UpdateConfig",
        JsonObject.of("Parallelism", 0, "Order", "stop-first", "FailureAction", "continue"));
    constrain(spec, saved, List.of(CONSTRAINT));
    return spec;
  }

  /** Lets the tasks run again. Swarm does not know where data is, so they are held to its nodes. */
  static JsonObject unpark(JsonObject given, ServiceMove move, List<Member> nodes) {
    JsonObject spec = given.copy();
    Set<String> used = move.slots().stream().map(SourceSlot::nodeId).collect(toSet());
    boolean pinned =
        move.method() != ServiceMove.Method.START_FIRST
            || move.spec().getTaskTemplate().getContainerSpec().getMountsCount() > 0;
    constrain(
        spec,
        saved(spec).orElseThrow(),
        nodes.stream()
            .filter(node -> pinned && !used.contains(node.id()))
            .map(node -> "node.id!=" + node.id())
            .toList());
    if (move.slots().size() == 1 && !move.data().isEmpty())
      move.slots().get(0).unnamedVolumes().forEach((path, name) -> mountByName(spec, path, name));
    return spec;
  }

  /** The spec without the import's edits. Swarm replaces no running task for this change. */
  static JsonObject restore(JsonObject given) {
    JsonObject spec = given.copy();
    saved(spec)
        .ifPresent(
            saved -> {
              objectAt(spec, "Labels").remove(LABEL);
              // Never null: the leader of Docker 20.10 reads its constraints without a check.
              objectAt(spec, "TaskTemplate").put("Placement", objectAt(saved, "Placement"));
              spec.put("UpdateConfig", saved.getJsonObject("UpdateConfig"));
            });
    return spec;
  }

  static Optional<Parking> parking(JsonObject spec) {
    return saved(spec)
        .map(
            saved ->
                new Parking(
                    saved.getString("Cluster", ""),
                    !isParked(objectAt(spec, "TaskTemplate")),
                    objectsAt(saved, "Slots").map(ParkedSpecs::toSlot).toList()));
  }

  static boolean isParked(JsonObject taskTemplate) {
    return stringsAt(objectAt(taskTemplate, "Placement"), "Constraints")
        .anyMatch(CONSTRAINT::equals);
  }

  private static Optional<JsonObject> saved(JsonObject spec) {
    try {
      return Optional.ofNullable(objectAt(spec, "Labels").getString(LABEL)).map(JsonObject::new);
    } catch (DecodeException edited) {
      throw failure(spec.getString("Name") + ": its label " + LABEL + " is not an import's");
    }
  }

  private static void constrain(JsonObject spec, JsonObject saved, List<String> added) {
    JsonObject placement = objectAt(saved, "Placement").copy();
    List<String> all = Stream.concat(stringsAt(placement, "Constraints"), added.stream()).toList();
    objectAt(spec, "TaskTemplate").put("Placement", placement.put("Constraints", all));
  }

  /** Left alone, Swarm would give the next task a new and empty volume. */
  private static void mountByName(JsonObject spec, String path, String volume) {
    JsonObject container = objectAt(spec, "TaskTemplate", "ContainerSpec");
    List<JsonObject> mounts = new ArrayList<>(objectsAt(container, "Mounts").toList());
    Optional<JsonObject> listed =
        mounts.stream()
            .filter(mount -> mount.getString("Target", "").replaceFirst("/+$", "").equals(path))
            .findFirst();
    if (listed.filter(mount -> !mount.getString("Source", "").isEmpty()).isPresent()) return;
    JsonObject mount = listed.orElseGet(() -> JsonObject.of("Type", "volume", "Target", path));
    if (listed.isEmpty()) mounts.add(mount);
    JsonObject options = objectAt(mount, "VolumeOptions");
    JsonObject labels = objectAt(options, "Labels");
    labels.put(ServiceMovePlanner.UNNAMED_LABEL, listed.isPresent() ? "spec" : "image");
    mount.put("Source", volume).put("VolumeOptions", options.put("Labels", labels));
    container.put("Mounts", new JsonArray(mounts));
  }

  private static JsonObject toJson(SourceSlot slot) {
    return new JsonObject()
        .put("Slot", slot.slot())
        .put("NodeID", slot.nodeId())
        .put("TaskID", slot.taskId())
        .put("Volumes", DockerJsonWriter.labels(slot.unnamedVolumes()))
        .put("Completed", slot.completed());
  }

  private static SourceSlot toSlot(JsonObject slot) {
    return new SourceSlot(
        slot.getInteger("Slot"),
        slot.getString("NodeID"),
        slot.getString("TaskID"),
        SwarmReader.strings(objectAt(slot, "Volumes")),
        slot.getBoolean("Completed"));
  }
}
