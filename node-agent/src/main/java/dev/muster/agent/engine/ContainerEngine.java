package dev.muster.agent.engine;

import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.FileCopy;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.PathKind;
import dev.muster.api.v1.SwarmEngine;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.rules.HookKind;
import dev.muster.store.v1.NodeFacts;
import io.vertx.core.Future;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * One host's container engine. Only this cluster's containers and networks are listed or inspected.
 *
 * <p>No method blocks. Every call that is not an {@link EngineStream} has a deadline. Failures are
 * {@link EngineException}s, and results arrive on the event loop that created this object.
 */
public interface ContainerEngine {
  /**
   * The node's facts, except for its address. If the engine's bridges are not on this host, the
   * facts say why the node cannot join overlays.
   */
  Future<NodeFacts> info();

  /** When the engine last started without its containers surviving. Empty if unknown. */
  Future<Optional<Instant>> startTime();

  Future<EngineInventory> list();

  /** Reading sockets is costly: the kernel walks the whole host's connection table. */
  Future<Optional<ObservedContainer>> inspect(String idOrName, boolean withSockets);

  /**
   * Reads what these containers use, as far as that needs no call to the engine. The result, by id,
   * has only containers that {@link #readUsage} has met. Give all running ones: others are
   * forgotten.
   */
  Future<Map<String, UsageReading>> readUsageFromCgroups(Set<String> containerIds);

  /** Reads what one running container uses. This is costly, and may take a second. */
  Future<UsageReading> readUsage(String containerId);

  /** What a bind mount of this path would give a container. */
  Future<PathKind> inspectPath(String path);

  /** What the engine runs for Swarm. */
  Future<SwarmEngine> inspectSwarm();

  /** The engine's name for a network. For one of the cluster's, that must exist already. */
  String networkName(String network);

  /** Creates the container. Its image and its networks must already exist. */
  Future<Void> create(ContainerCreateSpec plan, String image, int attempt);

  /** Connects the container to any networks that it lacks, and starts it. */
  Future<Void> start(ContainerCreateSpec plan, ObservedContainer container);

  /**
   * Sends the signal, or the image's stop signal if empty. Succeeds if the container has exited.
   */
  Future<Void> signal(String containerId, String signal);

  /** Kills and removes the container, but keeps volumes that hold data. Idempotent. */
  Future<Void> remove(String containerId);

  /** Creates the network if it is missing. Calls about the same network must not overlap. */
  Future<Void> ensureNetwork(NetworkAssignment network, OptionalInt mtu);

  /** Fails while a container runs on the network. Idempotent. */
  Future<Void> removeNetwork(String networkId);

  /** Streams the id of each task whose container changes. Ends when the engine goes down. */
  EngineStream events(Consumer<String> taskChanged);

  /** Streams a container's output at the sink's pace. A removed container has no output. */
  EngineStream logs(String containerId, LogQuery query, Function<List<LogLine>, Future<Void>> sink);

  /** Runs a command in a running container, and streams its output at the sink's pace. */
  ExecSession exec(String containerId, ExecStart start, Function<ExecResponse, Future<Void>> sink);

  /** Prepares a hook's command in a running container, and returns its id. Starts nothing. */
  Future<String> prepareHook(
      ContainerCreateSpec plan, String containerId, HookKind kind, int index);

  /**
   * Starts a prepared command, and streams its output. If it has been started before, only waits
   * for its exit code.
   */
  ExecSession runHook(String execId, Function<ExecResponse, Future<Void>> sink);

  /**
   * Copies a tar archive to or from a container, as the session's input or output. The first output
   * says what the container has at the path.
   */
  ExecSession copy(String containerId, FileCopy copy, Function<ExecResponse, Future<Void>> sink);

  /**
   * Connects to the streams of a container's own process. Succeeds once none of its output can be
   * missed, so that the container may be started.
   */
  Future<AttachedStreams> attach(
      String containerId, ExecStart start, Function<ExecResponse, Future<Void>> sink);

  /** Ends all calls. Containers keep running. */
  void close();

  /** A stream from the engine. Running {@code cancel} ends it. */
  record EngineStream(Future<Void> ended, Runnable cancel) {}

  /** A container's streams. The parts are those of an {@link ExecSession}, without an exit code. */
  record AttachedStreams(
      Future<?> outputEnded, Function<ExecInput, Future<Void>> input, Runnable close) {}

  /** Selects the lines later than {@code after}, and of these at most the last {@code tail}. */
  record LogQuery(boolean follow, OptionalInt tail, Instant after) {}
}
