package dev.muster.agent.ingress;

import dev.muster.api.v1.Port;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The tasks behind the published ports. Picks them round-robin for new traffic, and tracks each
 * task's open flows so that it can be drained.
 */
final class BackendPool {
  private final Map<String, Backend> byTask = new HashMap<>();
  private final Map<ServicePortKey, Deque<Target>> rotations = new HashMap<>();
  private final Consumer<String> onDrained;

  BackendPool(Consumer<String> onDrained) {
    this.onDrained = onDrained;
  }

  /** A TCP connection, or one client's UDP traffic, that the proxy relays to a task. */
  interface Flow {
    /**
     * Leaves the task if it has been withdrawn from this port, as soon as no traffic would be lost.
     */
    void leaveIfWithdrawn();

    /** Disconnects from the task at once. */
    void disconnect();
  }

  /** Where one task receives the traffic of one published port. */
  record Target(
      Backend backend, ServicePortKey portKey, InetSocketAddress address, int proxyProtocol) {
    /** Whether this target may still get new traffic. */
    boolean serving() {
      return backend.targets.contains(this);
    }
  }

  void serve(String taskId, TaskBackend task) {
    InetAddress ip = ListenAddress.parseIp(task.address());
    Backend backend = byTask.computeIfAbsent(taskId, Backend::new);
    Set<Target> targets = new HashSet<>();
    for (Port port : task.routes()) {
      var key = new ServicePortKey(task.service(), ListenAddress.of(port));
      var address = new InetSocketAddress(ip, port.getTarget());
      targets.add(new Target(backend, key, address, task.proxyProtocol()));
    }
    backend.setTargets(targets);
  }

  void withdraw(String taskId) {
    Backend backend = byTask.get(taskId);
    if (backend != null) backend.setTargets(Set.of());
  }

  void disconnect(String taskId) {
    withdraw(taskId);
    Backend backend = byTask.remove(taskId);
    if (backend != null) List.copyOf(backend.flows).forEach(Flow::disconnect);
  }

  void disconnectAll() {
    // Clear the rotations first, so that no flow moves to another task.
    rotations.clear();
    List.copyOf(byTask.keySet()).forEach(this::disconnect);
  }

  int openFlows(String taskId) {
    Backend backend = byTask.get(taskId);
    return backend == null ? 0 : backend.flows.size();
  }

  boolean hasTargets(ServicePortKey portKey) {
    return rotations.containsKey(portKey);
  }

  /** The next target in round-robin order, skipping those already tried. */
  Optional<Target> next(ServicePortKey portKey, Set<Target> tried) {
    Deque<Target> queue = rotations.get(portKey);
    if (queue == null) return Optional.empty();
    for (int i = queue.size(); i > 0; i--) {
      Target target = queue.removeFirst();
      queue.addLast(target);
      if (!tried.contains(target)) return Optional.of(target);
    }
    return Optional.empty();
  }

  /** One task's targets and open flows. */
  final class Backend {
    private final String taskId;
    private final Set<Flow> flows = new HashSet<>();
    private Set<Target> targets = Set.of();

    private Backend(String taskId) {
      this.taskId = taskId;
    }

    void attach(Flow flow) {
      flows.add(flow);
    }

    void detach(Flow flow) {
      if (flows.remove(flow) && flows.isEmpty() && targets.isEmpty()) onDrained.accept(taskId);
    }

    private void setTargets(Set<Target> wanted) {
      Set<Target> before = targets;
      if (wanted.equals(before)) return;
      targets = wanted;
      for (Target target : wanted) {
        if (!before.contains(target))
          rotations.computeIfAbsent(target.portKey(), key -> new ArrayDeque<>()).addLast(target);
      }
      for (Target target : before) {
        Deque<Target> queue = rotations.get(target.portKey());
        if (queue != null && !wanted.contains(target) && queue.remove(target) && queue.isEmpty())
          rotations.remove(target.portKey());
      }
      List.copyOf(flows).forEach(Flow::leaveIfWithdrawn);
    }
  }
}
