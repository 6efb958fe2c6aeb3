package dev.muster.model.placement;

import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_STARTING;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_TAKING_PORTS;

import dev.muster.api.v1.Handover;
import dev.muster.api.v1.HandoverSlot;
import dev.muster.api.v1.HandoverStage;
import dev.muster.api.v1.Port;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.ListenerStatus;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** What a service may do while it is taking over from one of Swarm's. */
public final class Handovers {
  private Handovers() {}

  /** Whether the service is in a handover that has yet to reach the stage. */
  public static boolean isBefore(ServiceView service, HandoverStage stage) {
    return service.record().hasHandover()
        && service.record().getHandover().getStageValue() < stage.getNumber();
  }

  public static boolean takesPorts(ServiceView service) {
    return service.record().getHandover().getStage() == HANDOVER_STAGE_TAKING_PORTS;
  }

  public static boolean awaitsHostPorts(ServiceView service) {
    return service.record().getHandover().getStage() == HANDOVER_STAGE_STARTING
        || takesPorts(service);
  }

  public static Optional<HandoverSlot> slot(ServiceView service, int number) {
    return service.record().getHandover().getSlotsList().stream()
        .filter(slot -> slot.getSlot() == number)
        .findFirst();
  }

  /** The service's handover, with the state of its ingress ports. */
  public static Handover describe(ClusterView view, ServiceView service) {
    return service.record().getHandover().toBuilder()
        .setPortsCarried(
            everyListener(view, service, status -> status.getListening() || status.getTakeOver()))
        .setPortsBound(everyListener(view, service, ListenerStatus::getListening))
        .build();
  }

  private static boolean everyListener(
      ClusterView view, ServiceView service, Predicate<ListenerStatus> test) {
    List<Port> ports =
        service.current().getPortsList().stream()
            .filter(port -> !PublishedPorts.hostMode(port))
            .map(PublishedPorts::withoutTarget)
            .toList();
    return view.nodes().stream()
        .filter(NodeView::ready)
        .allMatch(
            node ->
                node.status().getListenersList().stream()
                    .filter(status -> status.getService().equals(service.name()))
                    .filter(test)
                    .map(ListenerStatus::getPort)
                    .toList()
                    .containsAll(ports));
  }
}
