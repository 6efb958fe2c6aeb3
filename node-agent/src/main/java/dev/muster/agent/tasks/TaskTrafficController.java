package dev.muster.agent.tasks;

import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static dev.muster.protocol.v1.Serving.SERVING_YES;
import static java.util.stream.Collectors.toSet;

import dev.muster.agent.engine.ContainerPlan;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.lifecycle.TaskStateMachine;
import dev.muster.agent.network.DataPlaneController;
import dev.muster.agent.network.plan.RoutePlanner;
import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import java.util.Collections;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** Tells the data plane whether one task's container may get traffic, and checks its drain. */
final class TaskTrafficController {
  private final Ingress proxy;
  private final DataPlaneController dataPlane;
  private final String taskId;

  TaskTrafficController(Ingress proxy, DataPlaneController dataPlane, String taskId) {
    this.proxy = proxy;
    this.dataPlane = dataPlane;
    this.taskId = taskId;
  }

  void updateRoutes(
      TaskCheckpoint checkpoint, Template template, Optional<ObservedContainer> container) {
    if (container.isEmpty() || !container.get().isRunning()) {
      cutTraffic();
      return;
    }
    dataPlane.setLocalTask(
        taskId,
        new RoutePlanner.LocalTask(
            TaskStateMachine.isServing(checkpoint, container.get()) ? SERVING_YES : SERVING_NO,
            address(template, container.get()).orElse(""),
            container.get().state() == ObservedContainer.State.CHECKING
                && !checkpoint.hasLeaveTime()));
  }

  /**
   * Whether no node routes new connections to the task, and none is left to wait for. Other
   * services' connection pools never close, so they count only if another task could serve them.
   */
  boolean isDrained(ContainerPlan plan, Optional<ObservedContainer> container) {
    if (plan.task().getRouted() || proxy.openConnections(taskId) > 0) return false;
    if (plan.task().getAddressesCount() == 0 || container.isEmpty()) return true;
    Set<Integer> published =
        plan.template().getRoutesList().stream().map(Port::getTarget).collect(toSet());
    BooleanSupplier replaceable = () -> dataPlane.othersServe(plan.template().getService(), taskId);
    return container
        .get()
        .sockets()
        .map(
            sockets ->
                sockets.inUse().isEmpty()
                    || (Collections.disjoint(sockets.inUse(), published)
                        && !replaceable.getAsBoolean()))
        .orElseGet(() -> published.isEmpty() && !replaceable.getAsBoolean());
  }

  void cutTraffic() {
    dataPlane.setLocalTask(taskId, new RoutePlanner.LocalTask(SERVING_NO, ""));
    proxy.disconnect(taskId);
  }

  /** Prefers Muster's own bridges, since the host cannot reach every kind of external network. */
  private static Optional<String> address(Template template, ObservedContainer container) {
    Stream<String> managed =
        template.getTask().getNetworksList().stream()
            .filter(network -> !network.getExternal())
            .map(network -> container.addresses().getOrDefault(network.getNetwork(), ""));
    return Stream.concat(managed, container.addresses().values().stream())
        .filter(address -> !address.isEmpty())
        .findFirst();
  }
}
