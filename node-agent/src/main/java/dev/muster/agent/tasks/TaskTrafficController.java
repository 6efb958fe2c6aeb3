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

/**
 * Tells the data plane whether one task's container may get traffic, and checks its drain.
 */
final class TaskTrafficController {
  private final Ingress proxy;
  private final DataPlaneController router;
  private final String taskId;

  TaskTrafficController(Ingress proxy, DataPlaneController router, String taskId) {
    this.proxy = proxy;
    this.router = router;
    this.taskId = taskId;
  }

  void follow(TaskCheckpoint memory, Template template, Optional<ObservedContainer> container) {
    if (container.isEmpty() || !container.get().runs()) {
      cut();
      return;
    }
    router.see(
        taskId,
        new RoutePlanner.Own(
            TaskStateMachine.serves(memory, container.get()) ? SERVING_YES : SERVING_NO,
            address(template, container.get()).orElse(""),
            container.get().state() == ObservedContainer.State.CHECKING && !memory.hasLeaveTime()));
  }

  /**
   * Whether no node routes new connections to the task, and none is left to wait for. Other services' connection pools never close, so they count only if another task could serve them.
   */
  boolean drained(ContainerPlan blueprint, Optional<ObservedContainer> container) {
    if (blueprint.task().getRouted() || proxy.openConnections(taskId) > 0) return false;
    if (blueprint.task().getAddressesCount() == 0 || container.isEmpty()) return true;
    Set<Integer> published =
        blueprint.template().getRoutesList().stream().map(Port::getTarget).collect(toSet());
    BooleanSupplier replaceable =
        () -> router.othersServe(blueprint.template().getService(), taskId);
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

  void cut() {
    router.see(taskId, new RoutePlanner.Own(SERVING_NO, ""));
    proxy.cut(taskId);
  }

  /**
   * Prefers Muster's own bridges, since the host cannot reach every kind of external network.
   */
  private static Optional<String> address(Template template, ObservedContainer container) {
    Stream<String> own =
        template.getTask().getNetworksList().stream()
            .filter(network -> !network.getExternal())
            .map(network -> container.addresses().getOrDefault(network.getNetwork(), ""));
    return Stream.concat(own, container.addresses().values().stream())
        .filter(address -> !address.isEmpty())
        .findFirst();
  }
}
