package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static java.util.Objects.requireNonNullElse;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.rules.EngineNetworkNames;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.Attachment;
import dev.muster.store.v1.AttachmentList;
import io.vertx.core.json.JsonObject;
import java.util.Base64;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads and edits Docker's JSON for containers that are no tasks, and join attachable networks. A
 * label records the attachments that they were created with, and an option of the endpoint each
 * later one, so the agent needs to remember nothing.
 */
public record AttachedContainers(String clusterId) {
  private static final Logger LOG = LoggerFactory.getLogger(AttachedContainers.class);

  /** The label's name. It is not the tasks' label, so Muster never touches such a container. */
  String label() {
    return "muster.attachments." + clusterId;
  }

  /** The names or ids of the networks that a create call asks for, the first being the primary. */
  public static List<String> networks(JsonObject request) {
    Set<String> names = new LinkedHashSet<>();
    names.add(requireNonNullElse(objectAt(request, "HostConfig").getString("NetworkMode"), ""));
    names.addAll(endpoints(request).fieldNames());
    return names.stream()
        .filter(name -> ObjectNames.isValid(name) || isId(name))
        .filter(name -> !name.equals("default") && !ObjectNames.ENGINE_NETWORKS.contains(name))
        .toList();
  }

  public static boolean isId(String network) {
    return network.matches("\\p{XDigit}{12,64}");
  }

  /** What the create call asks of the network that it knows by the given name or id. */
  public static Attachment.Builder wanted(JsonObject request, String given) {
    return wanted(
        objectAt(endpoints(request), given),
        request.getString("Hostname"),
        stringsAt(objectAt(request, "HostConfig"), "Dns").toList());
  }

  /**
   * Returns the create call with its addresses, and with the node's DNS server first. As with a
   * task, the engine gets no aliases, since it would resolve them on this node only.
   *
   * @param leases by the name or id under which the call knows each network
   */
  public JsonObject attach(JsonObject given, Map<String, Attachment> leases, String nameServer) {
    JsonObject request = given.copy();
    JsonObject endpoints = endpoints(request);
    JsonObject hostConfig = objectAt(request, "HostConfig");
    leases.forEach(
        (network, lease) -> {
          JsonObject endpoint = leased(objectAt(endpoints, network), lease);
          endpoints.remove(network);
          endpoints.put(lease.getNetwork(), endpoint);
          if (network.equals(hostConfig.getString("NetworkMode")))
            hostConfig.put("NetworkMode", lease.getNetwork());
        });
    hostConfig.put(
        "Dns",
        Stream.concat(Stream.of(nameServer), stringsAt(hostConfig, "Dns")).distinct().toList());
    return request
        .put("HostConfig", hostConfig)
        .put("NetworkingConfig", JsonObject.of("EndpointsConfig", endpoints))
        .put("Labels", objectAt(request, "Labels").put(label(), encode(leases.values())));
  }

  /** The inspected container's attachment whose network has its DNS server, if it has one. */
  public Optional<Attachment> first(JsonObject inspected) {
    return recorded(objectAt(inspected, "Config", "Labels").getString(label(), "")).stream()
        .findFirst();
  }

  /**
   * What a connect call asks of a network, for an inspected container that has a first attachment.
   */
  public static Attachment.Builder wanted(
      JsonObject request, JsonObject inspected, Attachment first) {
    String hostname = objectAt(inspected, "Config").getString("Hostname");
    return wanted(objectAt(request, "EndpointConfig"), hostname, first.getNameServersList())
        .setFirstId(first.getId());
  }

  /** Returns the connect call with its address. */
  public JsonObject connect(JsonObject given, Attachment lease) {
    JsonObject request = given.copy();
    JsonObject endpoint = leased(objectAt(request, "EndpointConfig"), lease);
    endpoint.put(
        "DriverOpts", objectAt(endpoint, "DriverOpts").put(label(), encode(List.of(lease))));
    return request.put("EndpointConfig", endpoint);
  }

  /** Edits a create call so that it has the engine's own names for its networks. */
  public static void renameNetworks(JsonObject request, UnaryOperator<String> engineName) {
    objectAt(request, "HostConfig")
        .getMap()
        .computeIfPresent("NetworkMode", (key, name) -> engineName.apply((String) name));
    Map<String, Object> endpoints = endpoints(request).getMap();
    for (String name : List.copyOf(endpoints.keySet()))
      endpoints.put(engineName.apply(name), endpoints.remove(name));
  }

  /**
   * The label alone proves nothing: a container may have left the network, or have it from its
   * image.
   *
   * @param networks the container's endpoints as an inspection gives them, since the list has no
   *     options
   */
  Stream<Attachment> attachments(JsonObject listed, JsonObject networks) {
    List<String> name =
        stringsAt(listed, "Names")
            .map(each -> each.substring(1))
            .filter(each -> !each.contains("/"))
            .toList();
    boolean running = Set.of("running", "paused").contains(listed.getString("State", ""));
    String label = objectAt(listed, "Labels").getString(label(), "");
    return networks.fieldNames().stream()
        .flatMap(on -> leaseOf(EngineNetworkNames.inCluster(on), objectAt(networks, on), label))
        .map(
            lease ->
                lease.toBuilder()
                    .setRunning(running)
                    .clearNames()
                    .addAllNames(name)
                    .addAllNames(lease.getNamesList())
                    .build());
  }

  private Stream<Attachment> leaseOf(String network, JsonObject endpoint, String label) {
    String address = objectAt(endpoint, "IPAMConfig").getString("IPv4Address");
    return recorded(objectAt(endpoint, "DriverOpts").getString(label(), label)).stream()
        .filter(lease -> lease.getNetwork().equals(network) && lease.getAddress().equals(address));
  }

  private static Attachment.Builder wanted(
      JsonObject endpoint, @Nullable String hostname, List<String> nameServers) {
    Stream<String> names =
        Stream.concat(Stream.ofNullable(hostname), stringsAt(endpoint, "Aliases"));
    return Attachment.newBuilder()
        .setAddress(
            requireNonNullElse(objectAt(endpoint, "IPAMConfig").getString("IPv4Address"), ""))
        .addAllNames(names.filter(name -> !name.isEmpty()).distinct().toList())
        .addAllNameServers(nameServers);
  }

  private JsonObject leased(JsonObject endpoint, Attachment lease) {
    Stream.of("Aliases", "NetworkID").forEach(endpoint::remove);
    // A tool that clones a container copies the endpoint with the original's lease.
    objectAt(endpoint, "DriverOpts").remove(label());
    if (requireNonNullElse(endpoint.getString("MacAddress"), "").isEmpty())
      endpoint.put("MacAddress", DesiredKernelNetwork.hardwareAddress(lease.getAddress()));
    return endpoint.put("IPAMConfig", JsonObject.of("IPv4Address", lease.getAddress()));
  }

  private static String encode(Collection<Attachment> leases) {
    AttachmentList.Builder recorded = AttachmentList.newBuilder();
    leases.forEach(
        lease -> recorded.addAttachments(lease.toBuilder().clearLeaseTime().clearNodeId()));
    return Base64.getEncoder().encodeToString(recorded.build().toByteArray());
  }

  private static List<Attachment> recorded(String label) {
    try {
      return AttachmentList.parseFrom(Base64.getDecoder().decode(label)).getAttachmentsList();
    } catch (InvalidProtocolBufferException | IllegalArgumentException edited) {
      LOG.debug("A container's attachments cannot be read: {}", edited.toString());
      return List.of();
    }
  }

  private static JsonObject endpoints(JsonObject request) {
    return objectAt(request, "NetworkingConfig", "EndpointsConfig");
  }
}
