package dev.muster.agent.ingress;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.Listener;
import dev.muster.protocol.v1.Release;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.ListenerStatus;
import io.netty.channel.EventLoop;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.internal.ContextInternal;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Ingress} that runs inside the agent. Opens and closes sockets to match the assigned
 * listeners, retries ports that fail to bind, and keeps the tasks in a {@link BackendPool}.
 */
public final class IngressProxy implements Ingress {
  private static final Duration RETRY_DELAY = Duration.ofSeconds(1);
  private static final Duration TAKE_OVER_RETRY_DELAY = Duration.ofMillis(100);

  private final Context context;
  private final EventLoop loop;
  private final BackendPool backends;
  private final Duration retryDelay;
  private final Runnable onChange;
  private final Map<ListenAddress, PortListener> open = new HashMap<>();
  private final Map<ListenAddress, Future<Void>> closing = new HashMap<>();
  private final Map<ListenAddress, Problem> problems = new HashMap<>();
  private final Map<ListenAddress, Listener> wanted = new LinkedHashMap<>();
  private List<Listener> listeners = List.of();
  private List<Release> releases = List.of();
  private List<Port> ownPorts = List.of();
  private Set<String> nodeAddresses = Set.of();
  private boolean retryScheduled;
  private boolean openScheduled;

  /**
   * Creates a proxy that relays on the context's event loop.
   *
   * @param onChange run when {@link #listeners} or {@link #released} may have changed
   * @param onDrained given a withdrawn task's id when its last connection has ended
   */
  public IngressProxy(Context context, Runnable onChange, Consumer<String> onDrained) {
    this(context, RETRY_DELAY, onChange, onDrained);
  }

  IngressProxy(Context context, Duration retry, Runnable onChange, Consumer<String> onDrained) {
    this.context = context;
    this.loop = ((ContextInternal) context).nettyEventLoop();
    this.backends = new BackendPool(taskId -> context.runOnContext(v -> onDrained.accept(taskId)));
    this.retryDelay = retry;
    this.onChange = onChange;
  }

  @Override
  public void apply(
      List<Listener> newListeners, List<Release> newReleases, List<Port> newOwnPorts) {
    if (newListeners.equals(listeners)
        && newReleases.equals(releases)
        && newOwnPorts.equals(ownPorts)) return;
    listeners = List.copyOf(newListeners);
    releases = List.copyOf(newReleases);
    ownPorts = List.copyOf(newOwnPorts);
    wanted.clear();
    listeners.forEach(
        listener -> wanted.putIfAbsent(ListenAddress.of(listener.getPort()), listener));
    problems.keySet().retainAll(wanted.keySet());
    for (var port : Map.copyOf(open).entrySet()) {
      ListenAddress address = port.getKey();
      Listener listener = wanted.get(address);
      if (listener == null) close(address, port.getValue());
      else
        port.getValue()
            .reassign(new ServicePortKey(listener.getService(), address), sources(listener));
    }
    openMissing(false);
  }

  @Override
  public void setNodeAddresses(List<String> addresses) {
    nodeAddresses = Set.copyOf(addresses);
  }

  @Override
  public void serve(String taskId, TaskBackend backend) {
    backends.serve(taskId, backend);
  }

  @Override
  public void withdraw(String taskId) {
    backends.withdraw(taskId);
  }

  @Override
  public int openConnections(String taskId) {
    return backends.openFlows(taskId);
  }

  @Override
  public void disconnect(String taskId) {
    backends.disconnect(taskId);
  }

  @Override
  public List<ListenerStatus> listeners() {
    return listeners.stream().map(this::status).toList();
  }

  @Override
  public List<String> released() {
    return releases.stream()
        .filter(release -> !stillClosing(ListenAddress.of(release.getPort())))
        .map(Release::getId)
        .toList();
  }

  @Override
  public Future<Void> close() {
    apply(List.of(), List.of(), List.of());
    backends.disconnectAll();
    return Future.all(List.copyOf(closing.values())).mapEmpty();
  }

  private SourceFilter sources(Listener listener) {
    return new SourceFilter(
        listener.getAllowedSourcesList(), address -> nodeAddresses.contains(address));
  }

  private ListenerStatus status(Listener listener) {
    ListenAddress address = ListenAddress.of(listener.getPort());
    ListenerStatus.Builder status =
        ListenerStatus.newBuilder()
            .setService(listener.getService())
            .setPort(listener.getPort())
            .setRevision(listener.getRevision())
            .setTakeOver(listener.getTakeOver())
            .setListening(open.containsKey(address) && listener.equals(wanted.get(address)));
    Problem problem = problems.get(address);
    if (problem != null) status.setProblem(problem);
    return status.build();
  }

  private void close(ListenAddress address, PortListener port) {
    open.remove(address);
    Future<Void> closed = port.close();
    closing.put(address, closed);
    closed.onComplete(
        done -> {
          closing.remove(address);
          scheduleOpenMissing();
        });
  }

  /** Schedules one pass, which all ports that close together share. */
  private void scheduleOpenMissing() {
    if (openScheduled) return;
    openScheduled = true;
    context.runOnContext(
        v -> {
          openScheduled = false;
          openMissing(false);
        });
  }

  private boolean stillClosing(ListenAddress address) {
    return closing.keySet().stream().anyMatch(address::sharesPortWith);
  }

  private void openMissing(boolean retryFailed) {
    wanted.forEach(
        (address, listener) -> {
          if (open.containsKey(address) || stillClosing(address)) return;
          if (ownPorts.stream().anyMatch(own -> PublishedPorts.overlap(own, listener.getPort())))
            problems.remove(address);
          else if (retryFailed || !problems.containsKey(address)) tryToOpen(address, listener);
        });
    if (!problems.isEmpty() && !retryScheduled) {
      retryScheduled = true;
      Duration delay =
          listeners.stream().anyMatch(Listener::getTakeOver) ? TAKE_OVER_RETRY_DELAY : retryDelay;
      context.owner().setTimer(delay.toMillis(), id -> retryFailedPorts());
    }
    context.runOnContext(v -> onChange.run());
  }

  private void retryFailedPorts() {
    retryScheduled = false;
    openMissing(true);
  }

  private void tryToOpen(ListenAddress address, Listener listener) {
    try {
      var key = new ServicePortKey(listener.getService(), address);
      open.put(address, new PortListener(loop, key, sources(listener), backends));
      problems.remove(address);
    } catch (IOException | IllegalArgumentException | UnsupportedOperationException e) {
      // Swarm is expected to hold the port for a while, so each try need not make a new report.
      if (listener.getTakeOver() && problems.containsKey(address)) return;
      problems.put(address, problem(listener.getPort(), e, problems.get(address)));
    }
  }

  private Problem problem(Port port, Exception failure, @Nullable Problem earlier) {
    String message = Objects.requireNonNullElse(failure.getMessage(), failure.toString());
    Cause cause =
        PortProbe.isInUse(failure) ? Cause.CAUSE_PORT_IN_USE : Cause.CAUSE_PORT_UNAVAILABLE;
    Instant now = Instant.now();
    Problem.Builder problem =
        earlier != null && earlier.getCause() == cause
            ? earlier.toBuilder()
            : Problem.newBuilder().setCause(cause).setFirstTime(ProtoTimes.timestamp(now));
    return problem
        .setMessage("cannot listen on " + PublishedPorts.address(port) + ": " + message)
        .setCount(problem.getCount() + 1)
        .setLastTime(ProtoTimes.timestamp(now))
        .setNextAttemptTime(ProtoTimes.timestamp(now.plus(retryDelay)))
        .build();
  }
}
