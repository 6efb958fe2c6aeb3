package dev.muster.agent.engine;

import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.PathKind;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.store.v1.NodeFacts;
import io.vertx.core.Future;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * One host's container engine, as far as it holds this cluster's containers and networks: no others
 * are ever listed or described.
 *
 * <p>No method blocks. Every call that is not a {@link Feed} has a deadline. Failures are {@link
 * EngineException}s, and results arrive on the event loop that made the engine.
 */
public interface ContainerEngine {
  /**
   * All but the node's address. The network obstacle is set if its bridges are not on this host.
   */
  Future<NodeFacts> info();

  /** When the engine last came up in a way that ends containers, if it can tell. */
  Future<Optional<Instant>> startTime();

  Future<EngineInventory> list();

  /** For the sockets, the kernel walks the whole host's table of connections. */
  Future<Optional<ObservedContainer>> inspect(String idOrName, boolean withSockets);

  /** What a bind mount of this path would give a container. */
  Future<PathKind> inspectPath(String path);

  /** Makes the container from an image that is present. Its networks must exist. */
  Future<Void> create(ContainerPlan blueprint, String image, int attempt);

  /** Joins the container to the networks that it lacks, and starts it. */
  Future<Void> start(ContainerPlan blueprint, ObservedContainer container);

  /** Sends the signal, or the image's if it is empty. A container that has ended is no failure. */
  Future<Void> signal(String containerId, String signal);

  /** Kills and removes the container, but no volume that holds data. May be repeated. */
  Future<Void> remove(String containerId);

  /** Makes the network unless it is there. Calls about one network must not overlap. */
  Future<Void> ensureNetwork(NetworkAssignment network, OptionalInt mtu);

  /** Is refused while a container runs on it. May be repeated. */
  Future<Void> removeNetwork(String networkId);

  /** Names each task whose container changes. Ends when the engine goes down. */
  Feed events(Consumer<String> taskChanged);

  /** Reads a container's output, no faster than the sink takes it. A removed one has none. */
  Feed logs(String containerId, LogQuery query, Function<List<LogLine>, Future<Void>> sink);

  /**
   * Runs a command in a running container, and reads its output no faster than the sink takes it.
   */
  ExecSession exec(String containerId, ExecStart start, Function<ExecResponse, Future<Void>> sink);

  /** Ends all calls. Containers carry on. */
  void close();

  /** A stream from the engine. Running {@code cancel} ends it. */
  record Feed(Future<Void> ended, Runnable cancel) {}

  /** Only lines later than {@code after}, and of those at most the last {@code tail}. */
  record LogQuery(boolean follow, OptionalInt tail, Instant after) {}
}
