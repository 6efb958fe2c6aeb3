package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineConnection.escape;
import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.engine.EngineException.tolerate;
import static java.net.HttpURLConnection.HTTP_CONFLICT;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;

import com.github.dockerjava.transport.DockerHttpClient.Request.Method;
import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.ContainerEngine.AttachedStreams;
import dev.muster.agent.engine.ContainerEngine.EngineStream;
import dev.muster.agent.engine.ContainerEngine.LogQuery;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.agent.engine.ExecSession;
import dev.muster.agent.engine.UsageReading;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.FileCopy;
import dev.muster.api.v1.Hook;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.PathKind;
import dev.muster.api.v1.SwarmEngine;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.rules.HookKind;
import dev.muster.store.v1.NodeFacts;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/** Implements {@link ContainerEngine} for Docker, by running blocking API calls under deadlines. */
public final class DockerEngine implements ContainerEngine {
  // "create" is not needed: the runner inspects after each create, and a poll finds a late one.
  private static final List<String> WATCHED_EVENTS =
      List.of("start", "die", "destroy", "health_status");

  private final Context context;
  private final EngineConnection docker;
  private final FileCopyLimiter copies;

  private final EngineContainerClient containers;
  private final EngineNetworkClient networks;
  private final EngineVolumeClient volumes;
  private final EngineUsageReader usage;
  private final OwnershipLabels labels;
  private final String nodeId;
  private final AttachmentLister attached;
  private final BlockingCallExecutor executor;
  private final BlockingCallExecutor.Lane reads;
  private final BlockingCallExecutor.Lane samples;
  private final BlockingCallExecutor.Lane launches;
  private final BlockingCallExecutor.Lane stops;

  /**
   * The caller remains responsible for closing the connection.
   *
   * @param spoolFolder where an archive for a container is kept until all of it has arrived
   * @param claimBridge is called with a bridge's name and its network's name before the engine
   *     removes the network. It may block.
   */
  public DockerEngine(
      Context context,
      EngineConnection docker,
      String clusterId,
      String nodeId,
      GatewayApiSocket api,
      UnnamedVolumeNamer unnamedVolumes,
      Path spoolFolder,
      BiConsumer<String, String> claimBridge) {
    labels = new OwnershipLabels(clusterId, nodeId);
    this.nodeId = nodeId;
    attached = new AttachmentLister(docker, clusterId);
    this.context = context;
    this.docker = docker;
    networks = new EngineNetworkClient(docker, labels, claimBridge, new ConcurrentHashMap<>());
    containers =
        new EngineContainerClient(
            docker,
            labels,
            new DockerSocketMountRedirect(api),
            unnamedVolumes,
            networks::engineName);
    volumes = new EngineVolumeClient(docker);
    usage = new EngineUsageReader(docker);
    executor = new BlockingCallExecutor(context, docker);
    copies = new FileCopyLimiter(context, executor, spoolFolder, FileCopyLimiter.Limits.DEFAULT);

    reads = executor.lane(BlockingCallExecutor.READ_DEADLINE);
    samples = executor.lane(BlockingCallExecutor.READ_DEADLINE).allowIdleTimeout();
    launches = executor.lane(BlockingCallExecutor.LAUNCH_DEADLINE).allowIdleTimeout();
    stops = executor.lane(BlockingCallExecutor.STOP_DEADLINE).allowIdleTimeout();
  }

  @Override
  public Future<NodeFacts> info() {
    return reads.call("describe itself", new EngineInfoReader(docker)::facts);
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
            docker
                .find("/networks/bridge")
                .map(bridge -> ContainerInspectParser.parseTime(bridge.getString("Created"))));
  }

  @Override
  public Future<EngineInventory> list() {
    return reads.call(
        "list its containers",
        () -> {
          var found = containers.list();
          EngineNetworkClient.Listing listing = networks.list();
          EngineVolumeClient.Listing stored = volumes.list();
          return new EngineInventory(
              found,
              listing.ours(),
              stored.named(),
              stored.tombstones(),
              listing.foreign(),
              attached.list());
        });
  }

  @Override
  public Future<Optional<ObservedContainer>> inspect(String idOrName, boolean withSockets) {
    return reads.call("describe " + idOrName, () -> containers.observe(idOrName, withSockets));
  }

  @Override
  public Future<Map<String, UsageReading>> readUsageFromCgroups(Set<String> containerIds) {
    // On a thread of its own, since the lane may be full of calls to an engine that hangs.
    return executor.call(
        BlockingCallExecutor.READ_DEADLINE, unused -> usage.readLocated(containerIds));
  }

  @Override
  public Future<UsageReading> readUsage(String containerId) {
    return samples.call("measure the container", () -> usage.read(containerId));
  }

  @Override
  public Future<PathKind> inspectPath(String path) {
    return reads.call("look at " + path, () -> volumes.pathKind(path));
  }

  public EngineVolumeAdmin volumeAdmin() {
    return new EngineVolumeAdmin(context, docker, launches);
  }

  @Override
  public Future<SwarmEngine> inspectSwarm() {
    return reads.call("list Swarm's containers", new SwarmEngineReader(docker)::read);
  }

  @Override
  public String networkName(String network) {
    return networks.engineName(network);
  }

  @Override
  public Future<Void> create(ContainerCreateSpec plan, String image, int attempt) {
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
  public Future<Void> start(ContainerCreateSpec plan, ObservedContainer container) {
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
    JsonObject filters = JsonObject.of("type", List.of("container")).put("event", WATCHED_EVENTS);

    return executor.stream(
        EngineConnection.request(Method.GET, "/events?filters=" + escape(filters.encode())),
        body ->
            EngineJson.lines(body)
                .map(event -> objectAt(event, "Actor", "Attributes"))
                // The engine's own filter cannot ask for one label or another.
                .filter(
                    attributes ->
                        attributes.containsKey(OwnershipLabels.TASK)
                            || attributes.containsKey(attached.label()))
                .map(attributes -> attributes.getString(OwnershipLabels.TASK, ""))
                .forEach(taskId -> context.runOnContext(turn -> taskChanged.accept(taskId))));
  }

  @Override
  public EngineStream logs(
      String containerId, LogQuery query, Function<List<LogLine>, Future<Void>> sink) {
    String path =
        "/containers/%s/logs?stdout=1&stderr=1&timestamps=1&follow=%s&since=%s&tail=%s"
            .formatted(
                containerId,
                query.follow(),
                Math.max(0, query.after().getEpochSecond()),
                query.tail().isPresent() ? query.tail().getAsInt() : "all");
    var queue = new LogLineQueue(context, sink);
    EngineStream stream =
        executor.stream(
            EngineConnection.request(Method.GET, path),
            body -> queue.addAll(new LogLineReader(body), query.after()));
    // These statuses mean that the container has been removed, or is being removed.
    return new EngineStream(
        tolerate(stream.ended(), HTTP_NOT_FOUND, HTTP_CONFLICT), stream.cancel());
  }

  @Override
  public ExecSession exec(
      String containerId, ExecStart start, Function<ExecResponse, Future<Void>> sink) {
    if (!start.getHangUp()) return startExec(containerId, start, sink);
    return new HangUpExecSession(
        context.owner(), start, sink, (command, output) -> startExec(containerId, command, output));
  }

  private DockerExecSession startExec(
      String containerId, ExecStart start, Function<ExecResponse, Future<Void>> sink) {
    var streams = new ProcessStreams(context, docker, executor, start, sink);
    return new DockerExecSession(
        docker,
        launches,
        start,
        streams,
        () -> DockerExecSession.create(docker, containerId, start, /* privileged= */ false),
        /* mayHaveStarted= */ false);
  }

  @Override
  public Future<String> prepareHook(
      ContainerCreateSpec plan, String containerId, HookKind kind, int index) {
    return launches.call(
        "prepare " + kind.stepName(index),
        () -> {
          Hook step = kind.steps(plan.expandPlaceholders(nodeId).template().getTask()).get(index);
          ExecStart command =
              ExecStart.newBuilder()
                  .addAllCommand(step.getCommandList())
                  .setUser(step.getUser())
                  .setWorkingDir(step.getWorkingDir())
                  .putAllEnvironment(step.getEnvironmentMap())
                  .build();
          return DockerExecSession.create(docker, containerId, command, step.getPrivileged());
        });
  }

  @Override
  public ExecSession runHook(String execId, Function<ExecResponse, Future<Void>> sink) {
    ExecStart plain = ExecStart.getDefaultInstance();
    var streams = new ProcessStreams(context, docker, executor, plain, sink);
    return new DockerExecSession(
        docker, launches, plain, streams, () -> execId, /* mayHaveStarted= */ true);
  }

  @Override
  public ExecSession copy(
      String containerId, FileCopy copy, Function<ExecResponse, Future<Void>> sink) {
    return copies.start(new ContainerFiles(docker, containerId), copy, sink);
  }

  @Override
  public Future<AttachedStreams> attach(
      String containerId, ExecStart start, Function<ExecResponse, Future<Void>> sink) {
    var streams = new ProcessStreams(context, docker, executor, start, sink);
    String action = "/attach?stream=1&stdout=1&stderr=1&stdin=" + start.getStdin();
    return launches
        .run(
            "attach to the container", () -> streams.open("/containers/" + containerId, action, ""))
        .onFailure(cause -> streams.close())
        .map(
            opened ->
                new AttachedStreams(
                    streams.read(first -> {}, () -> true), streams::send, streams::close));
  }

  @Override
  public void close() {
    executor.close();
  }
}
