package dev.muster.benchmark;

import static com.google.common.collect.Iterables.getOnlyElement;
import static dev.muster.benchmark.TrafficPath.BULK_PORT;
import static dev.muster.benchmark.TrafficPath.REQUEST_PORT;

import dev.muster.lab.Engine;
import dev.muster.lab.Host;
import dev.muster.lab.RunningCommand;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.util.List;

/**
 * Measures traffic that enters at one worker and crosses a stack's network to a task on the other.
 * Swarm is left out because its ingress needs IPVS, which the lab does not require, and Nomad has
 * no ingress.
 */
final class IngressBenchmark {
  private static final String HAPROXY =
      """
      defaults
        mode tcp
        timeout connect 5s
        timeout client 1m
        timeout server 1m
      listen requests
        bind :%1$d
        server task %2$s:%3$d
      listen bulk
        bind :%4$d
        server task %2$s:%5$d
      """;

  private IngressBenchmark() {}

  static List<ResultTable> measure(BenchmarkEnvironment arena, int rounds) {
    Host door = arena.worker();
    int requestPort = arena.lab().newPort();
    int bulkPort = arena.lab().newPort();
    Workload workload = arena.newWorkload(1).on(arena.otherWorker()).unwatched();
    String task =
        publish(
            arena, workload, List.of(requestPort + ":" + REQUEST_PORT, bulkPort + ":" + BULK_PORT));

    var direct = new TrafficPath("direct over the overlay", door, task, REQUEST_PORT, BULK_PORT);
    var kernel = new TrafficPath("kernel path", door, door.address(), requestPort, bulkPort);
    var outside =
        new TrafficPath(
            "kernel path, from a third host",
            arena.managerHost(),
            door.address(),
            requestPort,
            bulkPort);
    var proxy = new TrafficPath("Muster's proxy", door, "127.0.0.1", requestPort, bulkPort);
    var peer =
        new TrafficPath("HAProxy", door, "127.0.0.1", arena.lab().newPort(), arena.lab().newPort());
    List<TrafficPath> ways = List.of(direct, kernel, outside, proxy, peer);
    var requests = new ResultTable("Ingress, keep-alive requests a second");
    var bulk = new ResultTable("Ingress, one bulk stream, Mbit/s");
    for (ResultTable table : List.of(requests, bulk))
      table.against(direct.name()).target(kernel.name(), PerformanceTarget.ratioAtLeast(0.85));

    RunningCommand haproxy = startHaproxy(peer, task);
    ways.forEach(way -> BenchmarkWaits.until(way.name(), way::answers));
    for (int round = 0; round < rounds; round++) {
      ways.forEach(way -> requests.add(way.name(), way.requestsPerSecond()));
      ways.forEach(way -> bulk.add(way.name(), way.megabitsPerSecond()));
    }
    haproxy.kill();
    arena.clear(List.of(new ContestantWorkload(arena.muster(), workload)));
    return List.of(requests, bulk);
  }

  /** Runs the server on its stack's own network, and returns its address there. */
  static String publish(BenchmarkEnvironment arena, Workload workload, List<String> ports) {
    MusterContestant muster = arena.muster();
    String image = arena.lab().registry().push("benchmark/traffic:1", TrafficPath.image());
    JsonObject service =
        muster.serviceOnItsStacksNetwork(workload).put("image", image).put("ports", ports);
    muster.awaitNodes();
    muster.deploy(workload, JsonObject.of("web", service));
    muster.awaitSettled(workload);
    Engine engine = workload.host().orElseThrow().engine();
    // The engine's name for the network depends on whether Swarm runs there.
    JsonObject networks =
        engine
            .inspect(engine.container(workload.name() + "_web."))
            .getJsonObject("NetworkSettings")
            .getJsonObject("Networks");
    return networks.getJsonObject(getOnlyElement(networks.fieldNames())).getString("IPAddress");
  }

  private static RunningCommand startHaproxy(TrafficPath way, String task) {
    Host host = way.client();
    Path config =
        host.write(
            "haproxy.cfg",
            HAPROXY.formatted(way.requestPort(), task, REQUEST_PORT, way.bulkPort(), BULK_PORT));
    return host.serve("haproxy", host.command("haproxy", "-f", config.toString()));
  }
}
