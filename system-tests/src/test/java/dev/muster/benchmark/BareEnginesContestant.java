package dev.muster.benchmark;

import dev.muster.lab.Host;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The baseline with no orchestrator: it creates and starts all containers at once, directly on the
 * engines.
 */
record BareEnginesContestant(
    EngineEventRecorder engines, List<Host> hosts, String image, WorkloadNetwork network)
    implements Contestant {
  @Override
  public String name() {
    return "bare engines";
  }

  @Override
  public void awaitNodes() {
    hosts.forEach(host -> engines.api(host).get("/_ping"));
  }

  @Override
  public void deploy(Workload workload) {
    Future.all(IntStream.range(0, workload.replicas()).mapToObj(n -> run(workload, n)).toList())
        .await();
  }

  private Future<?> run(Workload workload, int replica) {
    UnixSocketHttpClient api =
        engines.api(workload.host().orElse(hosts.get(replica % hosts.size())));
    var container =
        JsonObject.of(
            "Image",
            image,
            "Labels",
            JsonObject.of(Workload.LABEL, workload.name()),
            "HostConfig",
            JsonObject.of("NetworkMode", network.bridge()));
    return api.post("/containers/create", container)
        .map(made -> made.toJsonObject().getString("Id"))
        .compose(id -> api.post("/containers/" + id + "/start", JsonObject.of()));
  }

  /** What Muster has an engine do within a deploy's call, and the peers leave to their callers. */
  double millisToResolve(Host host) {
    WallClockTime asked = WallClockTime.now();
    engines.api(host).get("/distribution/" + image + "/json");
    return asked.millisTo(WallClockTime.now());
  }

  @Override
  public void awaitSettled(Workload workload) {}

  @Override
  public void remove(Workload workload) {
    Future.all(
            engines.events(workload, "create").stream()
                .map(
                    made ->
                        engines
                            .api(made.host())
                            .delete("/containers/" + made.container() + "?force=true"))
                .toList())
        .await();
  }
}
