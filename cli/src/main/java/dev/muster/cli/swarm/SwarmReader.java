package dev.muster.cli.swarm;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.objectsAt;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.FileKind;
import dev.muster.cli.client.DockerApiClient;
import dev.muster.cli.swarm.plan.SwarmInventory;
import dev.muster.cli.swarm.plan.SwarmInventory.Member;
import dev.muster.cli.swarm.plan.SwarmInventory.Source;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceFile;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceTask;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.model.ApiException;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.SwarmFile;
import dev.muster.store.v1.SwarmNetwork;
import dev.muster.store.v1.SwarmService;
import dev.muster.store.v1.SwarmTask;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a swarm through one of its managers. It changes nothing. */
final class SwarmReader {
  /** An option that Swarm adds to every overlay. */
  private static final String VXLAN_IDS = "com.docker.network.driver.overlay.vxlanid_list";

  private final DockerApiClient docker;
  private final Map<String, String> networkNames = new HashMap<>();

  SwarmReader(DockerApiClient docker) {
    this.docker = docker;
  }

  SwarmInventory read() {
    JsonObject version = docker.get("/version").object();
    if (Stream.concat(Stream.of(objectAt(version, "Platform")), objectsAt(version, "Components"))
        .anyMatch(part -> "Muster".equals(part.getString("Name"))))
      throw usageError(
          "`docker` talks to Muster: point DOCKER_HOST at the engine of a Swarm manager");
    JsonObject info = objectAt(docker.get("/info").object(), "Swarm");
    if (!info.getBoolean("ControlAvailable", false))
      throw usageError(
          "the engine that `docker` talks to is no Swarm manager: point DOCKER_HOST or `docker context` at one");
    JsonObject cluster = objectAt(info, "Cluster");
    List<JsonObject> attachments =
        docker.get("/tasks" + DockerApiClient.filter("runtime", "attachment")).objects();
    List<JsonObject> tasks = docker.get("/tasks").objects();
    List<SwarmNetwork> networks = new ArrayList<>();
    for (JsonObject network :
        docker.get("/networks" + DockerApiClient.filter("scope", "swarm")).objects()) {
      networkNames.put(network.getString("Id"), network.getString("Name"));
      if (!network.getBoolean("Ingress", false)) networks.add(network(network, tasks, cluster));
    }
    networks.sort(comparing(SwarmNetwork::getName));
    return refresh(
        new SwarmInventory(
            info.getString("NodeID"),
            objectAt(cluster, "Spec", "Orchestration").getLong("TaskHistoryRetentionLimit", 0L),
            List.of(),
            List.of(),
            List.of(),
            networks,
            attachments.stream()
                .filter(task -> "running".equals(task.getString("DesiredState")))
                .flatMap(SwarmReader::networksOf)
                .map(network -> objectAt(network, "Spec").getString("Name"))
                .collect(toSet()),
            Stream.concat(files(FILE_KIND_SECRET), files(FILE_KIND_CONFIG)).toList()));
  }

  /** Reads again what changes during a move. Tasks come after services, and so are no older. */
  SwarmInventory refresh(SwarmInventory known) {
    List<JsonObject> services =
        docker.get("/services").objects().stream()
            .filter(service -> !objectAt(service, "Spec", "Labels").containsKey(SecretReader.LABEL))
            .toList();
    Map<String, JsonObject> iterations =
        services.stream()
            .collect(
                toMap(
                    service -> service.getString("ID"),
                    service -> objectAt(service, "JobStatus", "JobIteration")));
    List<SourceTask> tasks =
        docker.get("/tasks").objects().stream()
            .filter(task -> isOfRun(task, iterations.get(task.getString("ServiceID"))))
            .map(SwarmReader::task)
            .toList();
    return new SwarmInventory(
        known.managerId(),
        known.taskHistory(),
        docker.get("/nodes").objects().stream()
            .map(SwarmReader::node)
            .sorted(comparing(Member::hostname))
            .toList(),
        services.stream().map(this::service).toList(),
        tasks,
        known.networks(),
        known.attachedNetworks(),
        known.files());
  }

  static String collection(FileKind kind) {
    return "/" + ObjectNames.kindName(kind) + "s";
  }

  static Map<String, String> strings(JsonObject object) {
    Map<String, String> strings = new TreeMap<>();
    object.forEach(entry -> strings.put(entry.getKey(), String.valueOf(entry.getValue())));
    return strings;
  }

  private static boolean isOfRun(JsonObject task, @Nullable JsonObject iteration) {
    return iteration != null
        && iteration
            .getLong("Index", 0L)
            .equals(objectAt(task, "JobIteration").getLong("Index", 0L));
  }

  private Source service(JsonObject service) {
    JsonObject stored = objectAt(service, "Spec");
    List<String> unknown = new ArrayList<>();
    SwarmService.Builder spec;
    try {
      spec =
          DockerJsonReader.read(
              ParkedSpecs.restore(stored).encode(), SwarmService.newBuilder(), unknown::add);
    } catch (ApiException unreadable) {
      throw failure(
          "cannot read the service " + stored.getString("Name") + ": " + unreadable.getMessage());
    }
    SwarmTask.Builder task = spec.getTaskTemplateBuilder();
    // Parking leaves an empty placement where there was none, which must not count as a change.
    if (!task.hasPlacement()) task.setPlacement(SwarmTask.Placement.getDefaultInstance());
    if (task.getNetworksCount() == 0) task.addAllNetworks(spec.getNetworksList());
    task.getNetworksBuilderList().forEach(on -> on.setTarget(networkName(on.getTarget())));
    String endpoint = objectAt(service, "Endpoint").encode();
    String update = objectAt(service, "UpdateStatus").getString("State", "");
    return new Source(
        service.getString("ID"),
        spec.clearNetworks().build(),
        unknown,
        DockerJsonReader.read(endpoint, SwarmService.Endpoint.newBuilder()).getPortsList(),
        Set.of("updating", "paused", "rollback_started", "rollback_paused").contains(update),
        ParkedSpecs.parking(stored));
  }

  /** The list leaves out Swarm's stand-ins for "host" and "bridge". */
  private String networkName(String id) {
    return networkNames.computeIfAbsent(
        id, unlisted -> docker.get("/networks/" + id).object().getString("Name"));
  }

  private static SourceTask task(JsonObject task) {
    JsonObject status = objectAt(task, "Status");
    return new SourceTask(
        task.getString("ID"),
        task.getString("ServiceID"),
        task.getInteger("Slot", 0),
        task.getString("NodeID", ""),
        task.getString("DesiredState", ""),
        status.getString("State", ""),
        Instant.parse(task.getString("CreatedAt")),
        !objectAt(status, "ContainerStatus").getString("ContainerID", "").isEmpty(),
        ParkedSpecs.isParked(objectAt(task, "Spec")));
  }

  private static Member node(JsonObject node) {
    return new Member(
        node.getString("ID"),
        objectAt(node, "Description").getString("Hostname", node.getString("ID")),
        "ready".equals(objectAt(node, "Status").getString("State")),
        objectAt(node, "Spec").getString("Availability", "active"),
        strings(objectAt(node, "Spec", "Labels")));
  }

  private Stream<SourceFile> files(FileKind kind) {
    return docker.get(collection(kind)).objects().stream()
        .map(
            file ->
                new SourceFile(
                    kind,
                    file.getString("ID"),
                    DockerJsonReader.read(objectAt(file, "Spec").encode(), SwarmFile.newBuilder())
                        .build()))
        .sorted(comparing(SourceFile::key));
  }

  /**
   * A listed network has the addresses that Swarm allocated, whoever chose them. Only a task's copy
   * of it shows what the user asked for. Failing that, a subnet like those of Swarm's pool is
   * Swarm's.
   */
  private static SwarmNetwork network(
      JsonObject listed, List<JsonObject> tasks, JsonObject cluster) {
    SwarmNetwork.Builder network =
        DockerJsonReader.read(listed.encode(), SwarmNetwork.newBuilder())
            .clearEnableIpv4()
            .removeOptions(VXLAN_IDS);
    List<SwarmNetwork.Pool> chosen =
        tasks.stream()
            .flatMap(SwarmReader::networksOf)
            .filter(copy -> copy.getString("ID", "").equals(listed.getString("Id")))
            .findFirst()
            .map(
                copy ->
                    objectsAt(objectAt(copy, "Spec", "IPAMOptions"), "Configs")
                        .map(SwarmReader::pool))
            .orElseGet(
                () ->
                    network.getIpam().getConfigList().stream()
                        .filter(pool -> !isFromPool(pool, cluster)))
            .toList();
    network.getIpamBuilder().clearConfig().addAllConfig(chosen);
    return network.build();
  }

  private static SwarmNetwork.Pool pool(JsonObject config) {
    return SwarmNetwork.Pool.newBuilder()
        .setSubnet(config.getString("Subnet", ""))
        .setIpRange(config.getString("Range", ""))
        .setGateway(config.getString("Gateway", ""))
        .build();
  }

  private static boolean isFromPool(SwarmNetwork.Pool pool, JsonObject cluster) {
    if (!pool.getSubnet().endsWith("/" + cluster.getInteger("SubnetSize", 24))) return false;
    List<String> pools = stringsAt(cluster, "DefaultAddrPool").toList();
    return !pool.getSubnet().contains(":")
        && (pools.isEmpty() ? List.of("10.0.0.0/8") : pools)
            .stream()
                .anyMatch(
                    range -> Subnet.ofRange(range).overlaps(Subnet.ofRange(pool.getSubnet())));
  }

  private static Stream<JsonObject> networksOf(JsonObject task) {
    return objectsAt(task, "NetworksAttachments").map(on -> objectAt(on, "Network"));
  }
}
