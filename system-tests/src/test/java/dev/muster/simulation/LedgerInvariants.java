package dev.muster.simulation;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.simulation.InvariantViolation.Promise.ACKNOWLEDGED_MEANS_DURABLE;
import static dev.muster.simulation.InvariantViolation.Promise.A_TASK_ONLY_MOVES_FORWARD;
import static dev.muster.simulation.InvariantViolation.Promise.CONTAINERS_DO_NOT_DEPEND_ON_MUSTER;
import static dev.muster.simulation.InvariantViolation.Promise.NOTHING_IS_GIVEN_OUT_TWICE;
import static dev.muster.store.v1.Contact.CONTACT_LOST;

import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.api.v1.Port;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.view.ViewChanges;
import dev.muster.model.volume.VolumesView;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.PortRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.Write;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Invariants that are checked for every applied batch, and for the records that result. */
final class LedgerInvariants {
  private final Simulation sim;
  private final ClusterView truth;
  private final Map<String, String> startedByDueTime = new HashMap<>();

  LedgerInvariants(Simulation sim, ClusterView truth) {
    this.sim = sim;
    this.truth = truth;
  }

  void before(BatchAuthor author, Batch batch) {
    for (Write write : batch.getWritesList()) {
      String name = write.getKey().getName();
      if (write.getEntry().getTask().getRun().hasDueTime())
        requireOneRun(write.getEntry().getTask());
      if (RecordKind.TASK.matches(write.getKey()))
        truth.task(name).ifPresent(old -> requireSoundStep(author, old, write));
      else if (RecordKind.SERVICE.matches(write.getKey()) && !author.user())
        requireUsersWord(author, name, write);
      else if (write.getEntry().getNode().getContact() == CONTACT_LOST) excuseLoss(name);
    }
  }

  void after(ViewChanges touched) {
    if (touched.records().stream().allMatch(RecordKind.TASK::matches)) return;
    if (!touched.names(RecordKind.CONTENT).isEmpty()) sim.rotation.requireContentsReadable();
    Set<String> ports = new HashSet<>();
    for (ServiceView service : truth.services()) {
      if (!service.removed()) requireWhatItUses(service, ports);
    }
    for (String name : touched.names(RecordKind.NETWORK))
      truth.find(RecordKind.NETWORK, name).ifPresent(this::requireDistinctAddresses);
  }

  private void requireOneRun(TaskRecord task) {
    if (task.getDesired() != DESIRED_STATE_RUN) return;
    String due =
        task.getService()
            + "."
            + task.getSlot()
            + " at "
            + ProtoTimes.instant(task.getRun().getDueTime());
    String first = startedByDueTime.putIfAbsent(due, task.getId());
    if (first == null) sim.trace.note("scheduler", "starts a scheduled run", due);
    NOTHING_IS_GIVEN_OUT_TWICE.require(
        first == null || first.equals(task.getId()), "%s runs twice", due);
  }

  /** One stream after another may break, until a sound host rightly counts as lost. */
  private void excuseLoss(String nodeId) {
    Instant lately = sim.time.now().minusSeconds(30);
    for (SimHost host : sim.hosts)
      host.disturbed |= host.id.equals(nodeId) && host.lastLoss.isAfter(lately);
  }

  private void requireSoundStep(BatchAuthor author, TaskView old, Write write) {
    TaskRecord next = write.getEntry().getTask();
    Optional<SimHost> host =
        sim.members().stream().filter(member -> member.id.equals(old.nodeId())).findFirst();
    if (!write.hasEntry() || next.hasOutcome())
      host.ifPresent(found -> sim.enginePromises.requireGone(found, old.id()));
    if (!write.hasEntry()) return;
    A_TASK_ONLY_MOVES_FORWARD.require(
        next.getDesiredValue() >= old.record().getDesiredValue()
            && (!old.placed() || next.getNodeId().equals(old.nodeId()))
            && (!old.record().hasOutcome() || next.hasOutcome()),
        "%s turns %s into %s",
        author.name(),
        old.record(),
        next);
    if (old.wanted() && !new TaskView(next, null).wanted() && host.isPresent())
      CONTAINERS_DO_NOT_DEPEND_ON_MUSTER.require(
          !blameless(old, host.get()),
          "%s stops %s: %s",
          author.name(),
          old.name(),
          next.getReason());
  }

  /** It runs as it should and has its slot to itself, on a host that nothing has happened to. */
  private boolean blameless(TaskView task, SimHost host) {
    SimContainer box = host.engine.boxes.get(task.id());
    Optional<ServiceView> service = truth.service(task.record().getService());
    return !host.disturbed
        && !task.isRun()
        && box != null
        && box.state == ObservedContainer.State.HEALTHY
        && box.behaviour == SimContainer.Behaviour.SOUND
        && box.inspect().attempt() == 1
        && task.record().getMoveTo().isEmpty()
        && VolumesView.of(truth).activeMove(task.service(), task.slot()).isEmpty()
        && service.filter(found -> found.upToDate(task)).isPresent()
        && !ServiceSlots.of(truth, service.get()).isSurplus(task)
        && truth.replicasOf(service.get().name()).stream()
                .filter(other -> other.wanted() && other.slot() == task.slot())
                .count()
            == 1;
  }

  /** Muster itself may pin an image, roll back what has failed, and delete what was removed. */
  private void requireUsersWord(BatchAuthor author, String name, Write write) {
    Optional<ServiceView> old = truth.service(name);
    boolean kept =
        write.hasEntry()
            ? old.filter(found -> keeps(found, new ServiceView(write.getEntry().getService())))
                .isPresent()
            : old.map(ServiceView::removed).orElse(true);
    ACKNOWLEDGED_MEANS_DURABLE.require(kept, "%s undoes a change to %s", author.name(), name);
  }

  private static boolean keeps(ServiceView old, ServiceView next) {
    boolean rolledBack =
        next.current().getNumber() == old.current().getNumber() + 1
            && next.current().getRollback().getFromRevision() == old.current().getNumber();
    return old.removed() == next.removed()
        && old.record().getRestarts() == next.record().getRestarts()
        && (rolledBack || old.spec().equals(next.spec()));
  }

  private void requireWhatItUses(ServiceView service, Set<String> ingressPorts) {
    for (Port port : service.current().getPortsList()) {
      String name = PublishedPorts.name(port);
      NOTHING_IS_GIVEN_OUT_TWICE.require(
          PublishedPorts.hostMode(port) || ingressPorts.add(name), "two services publish %s", name);
      boolean leased =
          truth
              .find(RecordKind.PORT, name)
              .map(PortRecord::getLeasesList)
              .orElse(List.of())
              .stream()
              .anyMatch(
                  lease ->
                      lease.getService().equals(service.name()) && lease.getReleaseId().isEmpty());
      ACKNOWLEDGED_MEANS_DURABLE.require(leased, "%s has lost port %s", service.name(), name);
    }
    for (String network : TaskTemplates.networks(service.spec().getTemplate())) {
      ACKNOWLEDGED_MEANS_DURABLE.require(
          truth.find(RecordKind.NETWORK, network).isPresent(),
          "%s has lost %s",
          service.name(),
          network);
    }
    for (String content : service.current().getContentsMap().values()) {
      ACKNOWLEDGED_MEANS_DURABLE.require(
          truth.find(RecordKind.CONTENT, content).isPresent(),
          "%s has lost %s",
          service.name(),
          content);
    }
  }

  private void requireDistinctAddresses(NetworkRecord network) {
    List<String> addresses = new ArrayList<>(network.getGatewaysMap().values());
    addresses.addAll(network.getVirtualIpsMap().values());
    for (SimHost host : sim.members()) {
      for (SimContainer box : host.engine.boxes.values()) {
        if (box.runs()) addresses.addAll(box.task.getAddressesMap().values());
      }
    }
    NOTHING_IS_GIVEN_OUT_TWICE.require(
        new HashSet<>(addresses).size() == addresses.size(), "addresses in use: %s", addresses);
  }
}
