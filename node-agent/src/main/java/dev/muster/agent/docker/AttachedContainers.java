package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNullElse;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.Attachment;
import dev.muster.store.v1.AttachmentList;
import io.vertx.core.json.JsonObject;
import java.util.Base64;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads and edits Docker's JSON for containers that are no tasks, and join attachable networks. A
 * label records their attachments, so the engine's list is all that the agent needs to remember.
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
    JsonObject endpoint = objectAt(endpoints(request), given);
    Stream<String> names =
        Stream.concat(
            Stream.ofNullable(request.getString("Hostname")), stringsAt(endpoint, "Aliases"));
    return Attachment.newBuilder()
        .setAddress(
            requireNonNullElse(objectAt(endpoint, "IPAMConfig").getString("IPv4Address"), ""))
        .addAllNames(names.filter(name -> !name.isEmpty()).distinct().toList())
        .addAllNameServers(stringsAt(objectAt(request, "HostConfig"), "Dns").toList());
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
          JsonObject endpoint = objectAt(endpoints, network);
          Stream.of("Aliases", "NetworkID").forEach(endpoint::remove);
          endpoint.put("IPAMConfig", JsonObject.of("IPv4Address", lease.getAddress()));
          if (requireNonNullElse(endpoint.getString("MacAddress"), "").isEmpty())
            endpoint.put("MacAddress", DesiredKernelNetwork.hardwareAddress(lease.getAddress()));
          endpoints.remove(network);
          endpoints.put(lease.getNetwork(), endpoint);
          if (network.equals(hostConfig.getString("NetworkMode")))
            hostConfig.put("NetworkMode", lease.getNetwork());
        });
    hostConfig.put(
        "Dns",
        Stream.concat(Stream.of(nameServer), stringsAt(hostConfig, "Dns")).distinct().toList());
    AttachmentList.Builder recorded = AttachmentList.newBuilder();
    leases
        .values()
        .forEach(
            lease -> recorded.addAttachments(lease.toBuilder().clearLeaseTime().clearNodeId()));
    String encoded = Base64.getEncoder().encodeToString(recorded.build().toByteArray());
    return request
        .put("HostConfig", hostConfig)
        .put("NetworkingConfig", JsonObject.of("EndpointsConfig", endpoints))
        .put("Labels", objectAt(request, "Labels").put(label(), encoded));
  }

  /** The attachments of the engine's containers. Blocks. */
  List<Attachment> list(EngineConnection docker) {
    String filters = JsonObject.of("label", List.of(label())).encode();
    return docker
        .list("/containers/json?all=true&filters=" + EngineConnection.escape(filters))
        .flatMap(this::attachments)
        // If a container was copied with its labels, the one that runs comes last, and so counts.
        .sorted(comparing(Attachment::getId).thenComparing(Attachment::getRunning))
        .toList();
  }

  /**
   * The label alone proves nothing: a container may have left the network, or have it from its
   * image.
   */
  Stream<Attachment> attachments(JsonObject listed) {
    JsonObject networks = objectAt(listed, "NetworkSettings", "Networks");
    List<String> name =
        stringsAt(listed, "Names")
            .map(each -> each.substring(1))
            .filter(each -> !each.contains("/"))
            .toList();
    boolean running = Set.of("running", "paused").contains(listed.getString("State", ""));
    return recorded(objectAt(listed, "Labels").getString(label(), "")).stream()
        .filter(
            lease ->
                lease
                    .getAddress()
                    .equals(
                        objectAt(networks, lease.getNetwork(), "IPAMConfig")
                            .getString("IPv4Address")))
        .map(
            lease ->
                lease.toBuilder()
                    .setRunning(running)
                    .clearNames()
                    .addAllNames(name)
                    .addAllNames(lease.getNamesList())
                    .build());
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
