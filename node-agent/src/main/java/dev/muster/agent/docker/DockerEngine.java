package dev.muster.agent.docker;

import com.github.dockerjava.api.DockerClient;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.ContainerPlan;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.agent.engine.ExecSession;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.PathKind;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.store.v1.NodeFacts;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/** Implements {@link ContainerEngine} for Docker, by running blocking API calls under deadlines. */
public final class DockerEngine implements ContainerEngine {
  private static final Duration READ_DEADLINE = Duration.ofSeconds(20);
  private static final Duration STOP_DEADLINE = Duration.ofMinutes(1);

  /** Long, because a first create copies the image's files into new volumes. */
  private static final Duration LAUNCH_DEADLINE = Duration.ofMinutes(2);

  private final Context context;
  private final DockerConnection docker;
  private final DockerInfoReader infoReader;
  private final DockerHttpRequests requests;
  private final DockerContainers containers;
  private final DockerNetworks networks;
  private final DockerStreams streams;
  private final BlockingCallExecutor executor;
  private final BlockingCallExecutor.Lane reads;
  private final BlockingCallExecutor.Lane launches;
  private final BlockingCallExecutor.Lane stops;

  /**
   * The caller remains responsible for closing the connection.
   *
   * @param claimBridge is called with a bridge's name and its network's name before the engine
   *     removes the network. It may block.
   */
  public DockerEngine(
      Context context,
      DockerConnection docker,
      String clusterId,
      String nodeId,
      GatewayApiSocket api,
      UnnamedVolumes unnamedVolumes,
      BiConsumer<String, String> claimBridge) {
    var labels = new OwnershipLabels(clusterId, nodeId);
    DockerClient client = docker.client();
    this.context = context;
    this.docker = docker;
    this.requests = new DockerHttpRequests(docker.http());
    this.infoReader = new DockerInfoReader(requests, docker.host());
    this.containers =
        new DockerContainers(
            client, requests, labels, new DockerSocketRedirect(api), unnamedVolumes);
    this.networks = new DockerNetworks(client, requests, labels, claimBridge);
    this.streams = new DockerStreams(context, requests, labels);
    this.executor = new BlockingCallExecutor(context, docker.host());
    this.reads = executor.lane(READ_DEADLINE);
    this.launches = executor.lane(LAUNCH_DEADLINE).allowIdleTimeout();
    this.stops = executor.lane(STOP_DEADLINE).allowIdleTimeout();
  }

  @Override
  public Future<NodeFacts> info() {
    return reads.call("describe itself", infoReader::facts);
  }

  /**
   * The API has no start time. But the engine recreates its default bridge whenever it starts with
   * no running containers, so the bridge's creation time serves.
   */
  @Override
  public Future<Optional<Instant>> startTime() {
    return reads.call(
        "describe its bridge",
        () ->
            requests
                .get("/networks/bridge")
                .map(bridge -> ContainerInspectParser.parseTime(bridge.getString("Created"))));
  }

  @Override
  public Future<EngineInventory> list() {
    return reads.call(
        "list its containers",
        () -> {
          List<EngineInventory.ListedContainer> found = containers.list();
          DockerNetworks.Listing listing = networks.list();
          return new EngineInventory(
              found, listing.ours(), new DockerVolumes(requests).list(), listing.foreign());
        });
  }

  @Override
  public Future<Optional<ObservedContainer>> inspect(String idOrName, boolean withSockets) {
    return reads.call(
        "describe " + idOrName,
        () ->
            containers
                .inspect(idOrName)
                .map(found -> ContainerInspectParser.parse(found, withSockets)));
  }

  @Override
  public Future<PathKind> inspectPath(String path) {
    return reads.call("look at " + path, () -> new HostPathInspector(requests).kind(path));
  }

  @Override
  public Future<Void> create(ContainerPlan plan, String image, int attempt) {
    return launches.run(
        "create " + plan.name(),
        () -> {
          for (NetworkAttachment network : plan.template().getTask().getNetworksList()) {
            if (network.getExternal()) networks.requireExternal(network.getNetwork());
          }
          containers.create(plan, image, attempt);
        });
  }

  @Override
  public Future<Void> start(ContainerPlan plan, ObservedContainer container) {
    return launches.run("start " + plan.name(), () -> containers.start(plan, container));
  }

  @Override
  public Future<Void> signal(String containerId, String signal) {
    return stops.run("signal " + containerId, () -> containers.signal(containerId, signal));
  }

  @Override
  public Future<Void> remove(String containerId) {
    return stops.run("remove " + containerId, () -> containers.remove(containerId));
  }

  @Override
  public Future<Void> ensureNetwork(NetworkAssignment network, OptionalInt mtu) {
    return launches.run(
        "create " + network.getSpec().getName(), () -> networks.ensure(network, mtu));
  }

  @Override
  public Future<Void> removeNetwork(String networkId) {
    return stops.run("remove " + networkId, () -> networks.remove(networkId));
  }

  @Override
  public EngineStream events(Consumer<String> taskChanged) {
    return executor.stream(() -> streams.events(taskChanged));
  }

  @Override
  public EngineStream logs(
      String containerId, LogQuery query, Function<List<LogLine>, Future<Void>> sink) {
    return executor.stream(() -> streams.logs(containerId, query, sink));
  }

  @Override
  public ExecSession exec(
      String containerId, ExecStart start, Function<ExecResponse, Future<Void>> sink) {
    return new DockerExecSession(
        context, executor, launches, new DockerExecClient(docker, containerId, start), sink);
  }

  @Override
  public void close() {
    executor.close();
  }
}
