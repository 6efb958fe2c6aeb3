package dev.muster.benchmark;

import dev.muster.lab.Host;
import dev.muster.lab.RunningCommand;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One server and three clients. */
final class NomadContestant implements Contestant {
  private final Map<Host, RunningCommand> agents = new HashMap<>();
  private final PeerSettings settings;
  private final String image;
  private final WorkloadNetwork network;
  private final UnixSocketHttpClient api;

  NomadContestant(
      Vertx vertx, List<Host> hosts, String image, WorkloadNetwork network, PeerSettings settings) {
    this.network = network;
    this.settings = settings;
    this.image = image;
    var agent = new NomadAgentLauncher(settings, hosts.get(0));
    api =
        UnixSocketHttpClient.relayed(
            vertx, agent.server(), agent.name(), "TCP:127.0.0.1:" + agent.httpPort());
    agents.put(agent.server(), agent.start(agent.server()));
    // A client that comes before the server has its keys waits long before it asks again.
    BenchmarkWaits.until(
        "the keys of " + name(), () -> !api.list("/v1/operator/keyring/keys").isEmpty());
    hosts.forEach(host -> agents.computeIfAbsent(host, agent::start));
  }

  @Override
  public String name() {
    return settings.label("Nomad");
  }

  RunningCommand process(Host host) {
    return agents.get(host);
  }

  @Override
  public void awaitNodes() {
    BenchmarkWaits.until(
        "the nodes of " + name(),
        () ->
            api.list("/v1/nodes").stream().filter(NomadContestant::usable).count()
                == agents.size());
  }

  private static boolean usable(JsonObject node) {
    return node.getString("Status").equals("ready")
        && node.getJsonObject("Drivers").getJsonObject("docker").getBoolean("Healthy");
  }

  @Override
  public void deploy(Workload workload) {
    var job = JsonObject.of("ID", workload.name(), "TaskGroups", List.of(group(workload)));
    api.post("/v1/jobs", JsonObject.of("Job", job)).await();
  }

  private JsonObject group(Workload workload) {
    var group =
        JsonObject.of(
            "Name", "web", "Count", workload.replicas(), "Tasks", List.of(task(workload)));
    String hostName = "${attr.unique.hostname}";
    // The others spread by default, and a cut must find a task on its host.
    group.put("Spreads", List.of(JsonObject.of("Attribute", hostName, "Weight", 100)));
    workload
        .host()
        .map(host -> JsonObject.of("LTarget", hostName, "Operand", "=", "RTarget", host.name()))
        .ifPresent(constraint -> group.put("Constraints", List.of(constraint)));
    if (settings == PeerSettings.TUNED) group.put("RestartPolicy", JsonObject.of("Delay", 0));
    if (!workload.watched()) group.put("Update", JsonObject.of("MinHealthyTime", 0));
    return group;
  }

  private JsonObject task(Workload workload) {
    var labels = List.of(JsonObject.of(Workload.LABEL, workload.name()));
    return JsonObject.of(
        "Name", "web",
        "Driver", "docker",
        "Config", JsonObject.of("image", image, "labels", labels, "network_mode", network.bridge()),
        "Env", JsonObject.of("VERSION", Integer.toString(workload.version())),
        "Resources", JsonObject.of("CPU", 20, "MemoryMB", 32),
        // Muster leaves logs with the engine. Nomad copies them, with processes for each task.
        "LogConfig", JsonObject.of("Disabled", settings == PeerSettings.TUNED));
  }

  @Override
  public void awaitSettled(Workload workload) {
    BenchmarkWaits.until(
        workload + " of " + name(),
        () -> {
          JsonObject latest = api.get("/v1/job/" + workload.name() + "/deployment").toJsonObject();
          return latest.getInteger("JobVersion") == workload.version() - 1
              && latest.getString("Status").equals("successful");
        });
  }

  @Override
  public void remove(Workload workload) {
    api.delete("/v1/job/" + workload.name() + "?purge=true").await();
  }
}
