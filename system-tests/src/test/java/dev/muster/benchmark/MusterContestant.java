package dev.muster.benchmark;

import dev.muster.lab.Cluster;
import dev.muster.lab.Host;
import dev.muster.lab.RunningCommand;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One manager and two workers, with every setting at its default. */
final class MusterContestant implements Contestant {
  /** A new leader waits longer for silent nodes, as docs/nodes.md says. */
  private static final Duration NEW_LEADER = Duration.ofSeconds(20);

  private static final String OVERLAY = "standing_default";

  private final Map<Host, Cluster> nodes = new HashMap<>();
  private final Cluster manager;
  private final Instant founded;
  private final String image;
  private final WorkloadNetwork network;
  private final UnixSocketHttpClient api;

  MusterContestant(Vertx vertx, List<Host> hosts, String image, WorkloadNetwork network) {
    this.network = network;
    this.image = image;
    manager = Cluster.up(hosts.get(0));
    founded = Instant.now();
    for (Host host : hosts) nodes.put(host, host == manager.host() ? manager : manager.join(host));
    Path tls = manager.host().home().resolve("tls");
    String gateway =
        "OPENSSL:127.0.0.1:7377,cafile=%1$s/ca.pem,cert=%1$s/admin.pem,key=%1$s/admin.key";
    api = UnixSocketHttpClient.relayed(vertx, manager.host(), "muster", gateway.formatted(tls));
    if (network == WorkloadNetwork.OWN) createOverlay();
  }

  /** A task on each host keeps the overlay there. */
  private void createOverlay() {
    var keeper = JsonObject.of("image", image, "deploy", JsonObject.of("mode", "global"));
    var standing = Workload.of("standing", nodes.size());
    awaitNodes();
    deploy(standing, JsonObject.of("keeper", keeper));
    awaitSettled(standing);
  }

  @Override
  public String name() {
    return "Muster";
  }

  Cluster manager() {
    return manager;
  }

  RunningCommand process(Host host) {
    return nodes.get(host).server();
  }

  void awaitSeasonedLeader() {
    BenchmarkWaits.pause(Duration.between(Instant.now(), founded.plus(NEW_LEADER)));
  }

  @Override
  public void awaitNodes() {
    BenchmarkWaits.until(
        "Muster's nodes",
        () ->
            api.get("/v1/cluster").toJsonObject().getJsonArray("nodes").stream()
                .allMatch(node -> ((JsonObject) node).getBoolean("ready")));
  }

  @Override
  public void deploy(Workload workload) {
    deploy(workload, JsonObject.of("web", service(workload)));
  }

  /** Deploys these services in place of the workload's own. */
  void deploy(Workload workload, JsonObject services) {
    String file = file(services).encode();
    api.send(HttpMethod.POST, stack(workload) + "/deploy", "application/yaml", file).await();
  }

  JsonObject file(JsonObject services) {
    var file = JsonObject.of("services", services);
    if (services.stream().anyMatch(each -> ((JsonObject) each.getValue()).containsKey("networks")))
      file.put("networks", JsonObject.of(OVERLAY, JsonObject.of("external", true)));
    return file;
  }

  /** As a stack file spells it, on the workloads' network. */
  JsonObject service(Workload workload) {
    JsonObject service = serviceOnItsStacksNetwork(workload);
    return network == WorkloadNetwork.OWN
        ? service.put("networks", List.of(OVERLAY))
        : service.put("network_mode", network.bridge());
  }

  JsonObject serviceOnItsStacksNetwork(Workload workload) {
    var deploy = JsonObject.of("replicas", workload.replicas());
    workload
        .host()
        .map(host -> JsonObject.of("constraints", List.of("node.hostname==" + host.name())))
        .ifPresent(placement -> deploy.put("placement", placement));
    if (!workload.watched()) deploy.put("update_config", JsonObject.of("monitor", "0s"));
    return JsonObject.of(
        "image",
        image,
        "environment",
        List.of("VERSION=" + workload.version()),
        "labels",
        JsonObject.of(Workload.LABEL, workload.name()),
        "deploy",
        deploy);
  }

  @Override
  public void awaitSettled(Workload workload) {
    // A wait also ends, with no result, when a busy node misses its heartbeats.
    BenchmarkWaits.until(
        "Muster's " + workload,
        () -> {
          List<String> progress = api.get(stack(workload) + "/wait").toString().lines().toList();
          var last = new JsonObject(progress.get(progress.size() - 1));
          return last.getString("outcome").equals("OUTCOME_DONE");
        });
  }

  @Override
  public void remove(Workload workload) {
    api.delete(stack(workload)).await();
  }

  private static String stack(Workload workload) {
    return "/v1/stacks/" + workload.name();
  }
}
