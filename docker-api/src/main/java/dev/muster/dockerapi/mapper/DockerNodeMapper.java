package dev.muster.dockerapi.mapper;

import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEADER;

import dev.muster.api.v1.Availability;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Resources;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.spec.DockerEnumNames;
import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.query.ApiNodeAndNetworkMapper;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.CpuArchitectures;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.SwarmTask;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;

/** Converts a node to the Docker API's JSON. */
public final class DockerNodeMapper {
  private DockerNodeMapper() {}

  public static NodeView find(ClusterView view, String idOrName) {
    return DockerIds.find("node", idOrName, view.nodes(), NodeView::id, NodeView::name)
        .orElseThrow(() -> DockerIds.notFound("node", idOrName));
  }

  public static long version(ClusterView view, NodeView node) {
    return view.version(RecordKind.NODE.key(node.id()));
  }

  public static String role(NodeView node) {
    return node.record().getManager() ? "manager" : "worker";
  }

  /** Docker's clients know no maintenance, and a drain is the nearest that they have. */
  public static Availability availability(NodeView node) {
    return node.inMaintenance() ? Availability.AVAILABILITY_DRAIN : node.record().getAvailability();
  }

  public static JsonObject json(ClusterView view, NodeView node) {
    Node apiNode = ApiNodeAndNetworkMapper.of(view, node);
    JsonObject status =
        JsonObject.of("State", apiNode.getReady() ? "ready" : "down", "Addr", apiNode.getAddress());
    if (!apiNode.getReady()) status.put("Message", apiNode.getReason());
    else if (node.inMaintenance()) status.put("Message", NodeMaintenance.REJECTION);
    JsonObject spec =
        JsonObject.of("Labels", DockerJsonWriter.labels(apiNode.getLabelsMap()))
            .put("Role", role(node))
            .put("Availability", DockerEnumNames.of(availability(node)));
    Instant created = ProtoTimes.instant(node.record().getCreateTime());
    Instant updated = ProtoTimes.instant(node.record().getDownTime());
    JsonObject json =
        DockerJsonWriter.objectHeader(node.id(), version(view, node), created, updated);
    json.put("Spec", spec)
        .put("Description", description(apiNode, node.facts()))
        .put("Status", status);
    return apiNode.getManager() ? json.put("ManagerStatus", managerStatus(apiNode)) : json;
  }

  private static JsonObject managerStatus(Node node) {
    String reachability =
        switch (node.getManagerState()) {
          case MANAGER_STATE_LEADER, MANAGER_STATE_REACHABLE, MANAGER_STATE_LEAVING -> "reachable";
          case MANAGER_STATE_UNREACHABLE -> "unreachable";
          case MANAGER_STATE_JOINING, MANAGER_STATE_UNSPECIFIED, UNRECOGNIZED -> "unknown";
        };
    boolean leader = node.getManagerState() == MANAGER_STATE_LEADER;
    return JsonObject.of(
        "Leader", leader, "Reachability", reachability, "Addr", node.getManagerAddress());
  }

  private static JsonObject description(Node node, NodeFacts facts) {
    SwarmTask.Platform platform = SwarmSpecWriter.platform(node.getPlatform());
    JsonObject engine = JsonObject.of("EngineVersion", node.getEngineVersion());
    if (node.getEngineLabelsCount() > 0)
      engine.put("Labels", DockerJsonWriter.labels(node.getEngineLabelsMap()));
    String architecture = CpuArchitectures.kernelName(platform.getArchitecture());
    Resources capacity = node.getCapacity();
    JsonObject resources =
        JsonObject.of("NanoCPUs", capacity.getNanoCpus(), "MemoryBytes", capacity.getMemoryBytes());
    if (capacity.getGenericCount() > 0) resources.put("GenericResources", genericResources(facts));
    return JsonObject.of("Hostname", node.getName())
        .put("Platform", JsonObject.of("Architecture", architecture, "OS", platform.getOs()))
        .put("Resources", resources)
        .put("Engine", engine)
        .put("TLSInfo", new JsonObject());
  }

  private static List<JsonObject> genericResources(NodeFacts facts) {
    List<JsonObject> resources = new ArrayList<>();
    for (var counted : new TreeMap<>(facts.getCapacity().getGenericMap()).entrySet()) {
      String kind = counted.getKey();
      if (facts.containsGenericUnits(kind)) {
        for (String unit : facts.getGenericUnitsOrThrow(kind).getNamesList())
          resources.add(
              JsonObject.of("NamedResourceSpec", JsonObject.of("Kind", kind, "Value", unit)));
      } else {
        resources.add(
            JsonObject.of(
                "DiscreteResourceSpec", JsonObject.of("Kind", kind, "Value", counted.getValue())));
      }
    }
    return resources;
  }
}
