package dev.muster.model.command;

import static dev.muster.api.v1.EventKind.EVENT_KIND_SERVICE;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_MOVED;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_PREPARING;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_UNSPECIFIED;
import static dev.muster.model.ApiException.invalid;
import static dev.muster.model.ApiException.refused;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Handover;
import dev.muster.api.v1.HandoverSlot;
import dev.muster.api.v1.HandoverStage;
import dev.muster.api.v1.UpdateHandoversRequest;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.change.PortAllocator;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.run.ScheduledRuns;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.AgentProtocol;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Begins, advances and ends the handovers of services that are imported from Swarm. A handover is
 * either cancelled or moved, never both, so two clients cannot each remove one side of a service.
 */
public final class HandoverChanges {
  private final Proposal proposal;
  private final ServiceChangeRecorder recorder;

  private HandoverChanges(Proposal proposal) {
    this.proposal = proposal;
    recorder = new ServiceChangeRecorder(proposal);
  }

  /** Holds back a service that the proposal creates, so that it never runs beside its source. */
  public static void begin(Proposal proposal, String name, String source) {
    proposal.put(
        RecordKind.SERVICE,
        proposal.service(name).record().toBuilder()
            .setHandover(Handover.newBuilder().setSource(source))
            .build());
  }

  /** Writes the request into the proposal, or throws an {@link ApiException}. */
  public static ChangeResponse update(Proposal proposal, UpdateHandoversRequest request) {
    List<String> names =
        Stream.of(
                request.getAdvanceMap().keySet(), request.getCancelList(), request.getFinishList())
            .flatMap(some -> some.stream())
            .toList();
    if (Set.copyOf(names).size() < names.size()) throw invalid("a service is named twice");
    var changes = new HandoverChanges(proposal);
    request.getAdvanceMap().forEach(changes::advance);
    request.getCancelList().forEach(changes::cancel);
    request.getFinishList().forEach(changes::finish);
    return changes.recorder.response();
  }

  /** A changed spec would no longer fit the slots, nor what goes back to Swarm after a failure. */
  static void requireNone(ServiceView service) {
    if (service.record().getHandover().getStage() != HANDOVER_STAGE_UNSPECIFIED)
      throw refused(
          service.name() + " is being imported: let `muster import swarm` finish, or run it again");
  }

  private void advance(String name, Handover next) {
    ServiceView service = find(name);
    Handover known = service.record().getHandover();
    if (service.removed()) throw refused(name + " is being removed");
    if (!known.getSource().equals(next.getSource()))
      throw refused(name + " is taking over from another source");
    if (next.getStage() == HandoverStage.UNRECOGNIZED) throw invalid(name + ": unknown stage");
    if (next.getStageValue() < known.getStageValue())
      throw refused("the handover of " + name + " is past that stage");
    if (next.getStage() == known.getStage()) return;
    Handover.Builder advanced = known.toBuilder().setStage(next.getStage());
    if (next.getStage() == HANDOVER_STAGE_PREPARING) addSlots(service, next, advanced);
    else if (known.getStage() == HANDOVER_STAGE_UNSPECIFIED)
      throw refused("the handover of " + name + " has not been prepared");
    proposal.put(RecordKind.SERVICE, service.record().toBuilder().setHandover(advanced).build());
    String stage = next.getStage().name().replace("HANDOVER_STAGE_", "").replace('_', ' ');
    proposal.record(
        EventBuilders.about(
            service, EVENT_KIND_SERVICE, "importing", stage.toLowerCase(Locale.ROOT)));
  }

  private void addSlots(ServiceView service, Handover given, Handover.Builder into) {
    Set<Integer> numbers = new HashSet<>();
    for (HandoverSlot slot : given.getSlotsList()) {
      NodeView node = QueryTarget.node(proposal.view(), slot.getNodeId());
      if (node.lacks(AgentProtocol.Feature.HANDOVERS))
        throw refused("the agent of " + node.name() + " must be upgraded first");
      int number = service.global() ? node.record().getNumber() : slot.getSlot();
      if (number < 1 || (!service.global() && number > service.replicas()))
        throw invalid(service.name() + " has no slot " + Integer.toUnsignedString(number));
      if (!numbers.add(number)) throw invalid(service.name() + ": a slot is given twice");
      into.addSlots(slot.toBuilder().setSlot(number).setNodeId(node.id()));
    }
  }

  private void cancel(String name) {
    ServiceView service = find(name);
    if (service.record().getHandover().getStage() == HANDOVER_STAGE_MOVED)
      throw refused(name + " has moved, and cannot go back");
    if (service.removed()) return;
    new PortAllocator(proposal).releaseAll(name);
    ServiceChanges.markRemoved(proposal, service, recorder);
  }

  private void finish(String name) {
    ServiceView service = find(name);
    if (service.record().getHandover().getStage() != HANDOVER_STAGE_MOVED)
      throw refused(name + " has not moved yet");
    proposal.put(RecordKind.SERVICE, service.record().toBuilder().clearHandover().build());
    ScheduledRuns.passOver(proposal, name);
    proposal.record(EventBuilders.about(service, EVENT_KIND_SERVICE, "imported", "from Swarm"));
  }

  private ServiceView find(String name) {
    ServiceView service = QueryTarget.service(proposal.view(), name);
    if (!service.record().hasHandover()) throw refused(name + " is not being imported");
    return service;
  }
}
