package dev.muster.dockerapi.mapper;

import static java.util.stream.Collectors.toCollection;

import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.model.access.CallerScope;
import dev.muster.model.command.SingleServicePlanner;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.SwarmNetwork;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Converts a network to the Docker API's JSON. */
public final class DockerNetworkMapper {
  private DockerNetworkMapper() {}

  public static String id(NetworkRecord network) {
    return DockerIds.ofNetwork(network.getSpec().getName());
  }

  public static Map<String, String> labels(NetworkRecord network) {
    return SwarmSpecWriter.withStack(network.getStack(), network.getSpec().getLabelsMap());
  }

  public static String driver(NetworkRecord network) {
    return network.getSent().getDriver().isEmpty() ? "overlay" : network.getSent().getDriver();
  }

  public static boolean isIngress(NetworkRecord network) {
    return network.getSpec().getName().equals(SingleServicePlanner.INGRESS_NETWORK);
  }

  public static JsonObject json(NetworkRecord network) {
    SwarmNetwork sent = network.getSent();
    String ipamDriver =
        sent.getIpam().getDriver().isEmpty() ? "default" : sent.getIpam().getDriver();
    JsonObject ipamOptions = DockerJsonWriter.labels(sent.getIpam().getOptionsMap());
    return baseJson(network.getSpec().getName(), driver(network))
        .put("Created", DockerJsonWriter.time(network.getCreateTime()))
        .put("EnableIPv6", sent.getEnableIpv6())
        .put(
            "IPAM",
            JsonObject.of("Driver", ipamDriver, "Options", ipamOptions, "Config", pools(network)))
        .put("Internal", network.getSpec().getInternal())
        .put("Attachable", NetworkMembership.isAttachable(network))
        .put("Ingress", isIngress(network))
        .put("Options", DockerJsonWriter.labels(sent.getOptionsMap()))
        .put("Labels", DockerJsonWriter.labels(labels(network)));
  }

  /** Also lists the network's services and their tasks, for the "verbose" parameter. */
  public static JsonObject verbose(CallerScope caller, NetworkRecord network) {
    ClusterView view = caller.view();
    String name = network.getSpec().getName();
    var services = new JsonObject();
    for (String service : network.getServicesList()) {
      if (!view.hasService(service, caller::sees)) continue;
      List<JsonObject> tasks =
          view.tasksOf(service).stream()
              .filter(task -> !task.finished() && task.record().containsAddresses(name))
              .map(task -> endpoint(task, name))
              .toList();
      if (!tasks.isEmpty())
        services.put(
            service,
            JsonObject.of("VIP", network.getVirtualIpsOrDefault(service, ""), "Tasks", tasks));
    }
    return json(network).put("Services", services);
  }

  private static JsonObject endpoint(TaskView task, String network) {
    String address = task.record().getAddressesOrThrow(network);
    return JsonObject.of("Name", task.name(), "EndpointIP", address);
  }

  /** Describes a network that is local to each engine, such as "host", for services that use it. */
  public static JsonObject ofEngineNetwork(String name) {
    return baseJson(name, name.equals("host") ? "host" : name.equals("none") ? "null" : "bridge");
  }

  static String withPrefix(NetworkRecord network, String address) {
    return address + "/" + Subnet.parse(network.getSubnet()).prefix();
  }

  /** A task's attachment to a network. The network has a different JSON form here. */
  static JsonObject attachment(ClusterView view, NetworkRecord network, String address) {
    String name = network.getSpec().getName();
    Instant created = ProtoTimes.instant(network.getCreateTime());
    JsonObject driver = JsonObject.of("Name", driver(network));
    JsonObject addresses =
        JsonObject.of("Driver", JsonObject.of("Name", "default"), "Configs", pools(network));
    JsonObject spec =
        JsonObject.of(
            "Name", name,
            "Labels", DockerJsonWriter.labels(labels(network)),
            "DriverConfiguration", driver,
            "Internal", network.getSpec().getInternal(),
            "Attachable", NetworkMembership.isAttachable(network),
            "Ingress", isIngress(network),
            "Scope", "swarm");
    long version = view.version(RecordKind.NETWORK.key(name));
    JsonObject json =
        DockerJsonWriter.objectHeader(id(network), version, created, created)
            .put("Spec", spec)
            .put("DriverState", driver)
            .put("IPAMOptions", addresses);
    return JsonObject.of("Network", json, "Addresses", List.of(withPrefix(network, address)));
  }

  private static List<JsonObject> pools(NetworkRecord network) {
    List<SwarmNetwork.Pool> sent = network.getSent().getIpam().getConfigList();
    List<JsonObject> pools =
        sent.stream().map(DockerJsonWriter::of).collect(toCollection(ArrayList::new));
    if (network.getSpec().getSubnet().isEmpty() || sent.isEmpty())
      pools.add(
          0,
          DockerJsonWriter.of(
              SwarmNetwork.Pool.newBuilder()
                  .setSubnet(network.getSubnet())
                  .setGateway(network.getSpec().getGateway())
                  .setIpRange(network.getSpec().getIpRange())
                  .build()));
    return pools;
  }

  private static JsonObject baseJson(String name, String driver) {
    return new JsonObject()
        .put("Name", name)
        .put("Id", DockerIds.ofNetwork(name))
        .put("Created", DockerJsonWriter.time(Instant.EPOCH))
        .put("Scope", "swarm")
        .put("Driver", driver)
        .put("EnableIPv4", true)
        .put("EnableIPv6", false)
        .put("IPAM", JsonObject.of("Driver", "default", "Config", List.of()))
        .put("Internal", false)
        .put("Attachable", false)
        .put("Ingress", false)
        .put("ConfigFrom", JsonObject.of("Network", ""))
        .put("ConfigOnly", false)
        .put("Containers", new JsonObject())
        .put("Options", new JsonObject())
        .put("Labels", new JsonObject());
  }
}
