package dev.muster.benchmark;

import dev.muster.lab.Host;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.List;

/**
 * The engines' own swarm mode.
 *
 * @param image with its digest, as the docker client sends it; by a tag alone, each task would pull
 */
record SwarmContestant(
    Host manager,
    UnixSocketHttpClient api,
    String image,
    WorkloadNetwork network,
    PeerSettings settings)
    implements Contestant {
  private static final String OVERLAY = "benchmark-swarm";
  private static final Duration DEFAULT_HEARTBEAT = Duration.ofSeconds(5);

  /** Three missed beats make a node down, which then takes about as long as Muster's limit. */
  private static final Duration TUNED_HEARTBEAT = Duration.ofMillis(1800);

  /** Swarm takes a zero for its default. */
  private static final Duration NO_MONITOR = Duration.ofMillis(1);

  static SwarmContestant found(
      EngineEventRecorder engines, List<Host> hosts, String image, WorkloadNetwork network) {
    Host manager = hosts.get(0);
    // Muster's networks have the usual VXLAN port.
    manager
        .engine()
        .docker("swarm", "init", "--advertise-addr", manager.address(), "--data-path-port", "4790");
    String token = manager.engine().docker("swarm", "join-token", "-q", "worker").stdout().strip();
    for (Host worker : hosts.subList(1, hosts.size()))
      worker.engine().docker("swarm", "join", "--token", token, manager.address());
    if (network == WorkloadNetwork.OWN) createOverlay(manager, image);
    return new SwarmContestant(manager, engines.api(manager), image, network, PeerSettings.DEFAULT);
  }

  /** A task on each host keeps the overlay there. A virtual IP would need IPVS. */
  private static void createOverlay(Host manager, String image) {
    manager.engine().docker("network", "create", "--driver", "overlay", OVERLAY);
    manager
        .engine()
        .docker(
            "service",
            "create",
            "--mode=global",
            "--endpoint-mode=dnsrr",
            "--network",
            OVERLAY,
            image);
  }

  SwarmContestant with(PeerSettings other) {
    return new SwarmContestant(manager, api, image, network, other);
  }

  /** The one setting that the whole swarm shares. Returns when every node follows it. */
  void setHeartbeat() {
    Duration wanted = settings == PeerSettings.TUNED ? TUNED_HEARTBEAT : DEFAULT_HEARTBEAT;
    JsonObject spec = api.get("/swarm").toJsonObject().getJsonObject("Spec");
    Duration old = Duration.ofNanos(spec.getJsonObject("Dispatcher").getLong("HeartbeatPeriod"));
    if (old.equals(wanted)) return;
    manager.engine().docker("swarm", "update", "--dispatcher-heartbeat", wanted.toMillis() + "ms");
    // A node hears of it with its next beat.
    BenchmarkWaits.pause(old.plusSeconds(1));
  }

  @Override
  public String name() {
    return settings.label("Swarm");
  }

  @Override
  public void awaitNodes() {
    BenchmarkWaits.until(
        "Swarm's nodes",
        () -> api.list("/nodes").stream().allMatch(node -> state(node).equals("ready")));
  }

  @Override
  public void deploy(Workload workload) {
    String path =
        workload.version() == 1
            ? "/services/create"
            : "/services/%s/update?version=%d"
                .formatted(
                    workload.name(), inspect(workload).getJsonObject("Version").getLong("Index"));
    api.post(path, spec(workload)).await();
  }

  private JsonObject spec(Workload workload) {
    var container =
        JsonObject.of(
            "Image", image,
            "Env", List.of("VERSION=" + workload.version()),
            "Labels", JsonObject.of(Workload.LABEL, workload.name()));
    var task = JsonObject.of("ContainerSpec", container);
    workload
        .host()
        .map(host -> JsonObject.of("Constraints", List.of("node.hostname==" + host.name())))
        .ifPresent(placement -> task.put("Placement", placement));
    if (settings == PeerSettings.TUNED) task.put("RestartPolicy", JsonObject.of("Delay", 0));
    var spec =
        JsonObject.of(
            "Name", workload.name(),
            "TaskTemplate", task,
            "Mode", JsonObject.of("Replicated", JsonObject.of("Replicas", workload.replicas())));
    if (network == WorkloadNetwork.OWN) {
      task.put("Networks", List.of(JsonObject.of("Target", OVERLAY)));
      spec.put("EndpointSpec", JsonObject.of("Mode", "dnsrr"));
    }
    if (!workload.watched())
      spec.put("UpdateConfig", JsonObject.of("Parallelism", 1, "Monitor", NO_MONITOR.toNanos()));
    return spec;
  }

  @Override
  public void awaitSettled(Workload workload) {
    BenchmarkWaits.until(
        "Swarm's " + workload,
        () -> {
          JsonObject service = inspect(workload);
          JsonObject update = service.getJsonObject("UpdateStatus", JsonObject.of());
          long running =
              api.list("/tasks").stream()
                  .filter(task -> task.getString("ServiceID").equals(service.getString("ID")))
                  .filter(task -> state(task).equals("running"))
                  .count();
          return running == workload.replicas()
              && update.getString("State", "completed").equals("completed");
        });
  }

  @Override
  public void remove(Workload workload) {
    api.delete("/services/" + workload.name()).await();
  }

  private JsonObject inspect(Workload workload) {
    return api.get("/services/" + workload.name()).toJsonObject();
  }

  private static String state(JsonObject nodeOrTask) {
    return nodeOrTask.getJsonObject("Status").getString("State");
  }
}
