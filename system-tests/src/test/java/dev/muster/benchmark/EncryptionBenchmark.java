package dev.muster.benchmark;

import static dev.muster.benchmark.TrafficPath.BULK_PORT;
import static dev.muster.benchmark.TrafficPath.REQUEST_PORT;

import dev.muster.lab.Engine;
import dev.muster.lab.Host;
import dev.muster.lab.RunningCommand;
import java.util.List;

/**
 * Measures a stack's encrypted network, from one worker to a task on the other, beside a bare
 * WireGuard link between the same two hosts. A container that the engine publishes on that link
 * shows what any container pays for its bridge and for the firewall.
 */
final class EncryptionBenchmark {
  private static final String SERVER_ADDRESS = "10.79.0.2";
  private static final String CREATE_DEVICE =
      """
      ip link add bare type wireguard 2>/dev/null || wireguard-go bare >/dev/null 2>&1
      wg genkey | wg set bare listen-port 51820 private-key /dev/stdin
      ip address add %s/24 dev bare
      ip link set bare up mtu 1440
      wg show bare public-key
      """;
  private static final String ADD_PEER =
      "wg set bare peer %s endpoint %s:51820 allowed-ips 10.79.0.0/24";

  private EncryptionBenchmark() {}

  static List<ResultTable> measure(BenchmarkEnvironment arena, int rounds) {
    Host client = arena.worker();
    Host server = arena.otherWorker();
    Workload workload = arena.newWorkload(1).on(server).unwatched();
    // A published port makes the client's host a member of the network.
    String task =
        IngressBenchmark.publish(
            arena, workload, List.of(arena.lab().newPort() + ":" + REQUEST_PORT));
    List<RunningCommand> servers = startBareLink(client, server);
    var bare = new TrafficPath("plain WireGuard", client, SERVER_ADDRESS, REQUEST_PORT, BULK_PORT);
    var overlay = new TrafficPath("Muster's network", client, task, REQUEST_PORT, BULK_PORT);
    var published =
        new TrafficPath(
            "the same, to a docker run -p",
            client,
            SERVER_ADDRESS,
            arena.lab().newPort(),
            arena.lab().newPort());
    String container = runPublished(server, workload, published);
    List<TrafficPath> ways = List.of(bare, published, overlay);

    var requests = new ResultTable("Encryption, keep-alive requests a second");
    var bulk = new ResultTable("Encryption, one bulk stream, Mbit/s");
    for (ResultTable table : List.of(requests, bulk))
      table.against(bare.name()).target(overlay.name(), PerformanceTarget.ratioAtLeast(0.9));
    ways.forEach(way -> BenchmarkWaits.until(way.name(), way::answers));
    for (int round = 0; round < rounds; round++) {
      ways.forEach(way -> requests.add(way.name(), way.requestsPerSecond()));
      ways.forEach(way -> bulk.add(way.name(), way.megabitsPerSecond()));
    }

    servers.forEach(RunningCommand::kill);
    server.engine().docker("rm", "--force", container);
    List.of(client, server).forEach(host -> host.shell("ip link delete bare"));
    arena.clear(List.of(new ContestantWorkload(arena.muster(), workload)));
    return List.of(requests, bulk);
  }

  /** Joins the hosts, and starts the task's two servers on the second host itself. */
  private static List<RunningCommand> startBareLink(Host client, Host server) {
    String clientKey = client.shell(CREATE_DEVICE.formatted("10.79.0.1"));
    String serverKey = server.shell(CREATE_DEVICE.formatted(SERVER_ADDRESS));
    client.shell(ADD_PEER.formatted(serverKey, server.address()));
    server.shell(ADD_PEER.formatted(clientKey, client.address()));
    String config = server.write("server.cfg", TrafficPath.SERVER).toString();
    return List.of(
        server.serve("iperf3", server.command("iperf3", "--server")),
        server.serve("haproxy", server.command("haproxy", "-f", config)));
  }

  /** Runs a copy of the task on the engine's own bridge, and returns its name. */
  private static String runPublished(Host server, Workload workload, TrafficPath way) {
    Engine engine = server.engine();
    String image = engine.inspect(engine.container(workload.name() + "_web.")).getString("Image");
    String name = "published";
    engine.docker(
        "run",
        "--detach",
        "--name=" + name,
        "--publish=" + way.requestPort() + ":" + REQUEST_PORT,
        "--publish=" + way.bulkPort() + ":" + BULK_PORT,
        image);
    return name;
  }
}
