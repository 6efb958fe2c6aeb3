package dev.muster.cli.swarm.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.muster.api.v1.Handover;
import dev.muster.api.v1.HandoverSlot;
import dev.muster.cli.swarm.plan.SwarmInventory.Source;
import dev.muster.store.v1.SwarmService;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * How one service moves from Swarm to Muster.
 *
 * @param spec what Muster's Docker API is sent
 * @param data the volumes and host paths that it writes
 * @param startsLast it watches the cluster through Docker's socket, as Traefik does, and so should
 *     find the other services there at its first look
 * @param notes what is not carried over, or differs afterwards
 * @param obstacles why it cannot move now
 */
public record ServiceMove(
    Source source,
    SwarmService spec,
    Method method,
    List<SourceSlot> slots,
    List<String> data,
    boolean startsLast,
    List<String> notes,
    List<String> obstacles) {

  /** The order in which Swarm's tasks stop and Muster's start. */
  public enum Method {
    /** It runs nothing. Swarm's service is not edited, since any update runs a job again. */
    IDLE,
    /** Swarm's tasks are seen stopped before Muster's start. */
    STOP_FIRST,
    /** Muster's tasks are healthy before Swarm's stop. */
    START_FIRST,
    /**
     * Muster's containers are made first, and each starts when Swarm's has freed its host ports.
     */
    SWAP
  }

  public String name() {
    return source.name();
  }

  /** Swarm keeps such a service's due times until it has moved, and Muster those after that. */
  boolean onlyRunsWhenDue() {
    return method == Method.IDLE && source.hasSchedule();
  }

  /** The id of Swarm's service, from the result of {@link #fingerprint}. */
  public static String sourceId(Handover handover) {
    return handover.getSource().replaceFirst("/.*", "");
  }

  /** Names the source, and changes when it does in a way that would make Muster's copy wrong. */
  public String fingerprint() {
    SwarmService.Builder lasting = source.spec().toBuilder();
    // swarm-cronjob starts a run by changing these.
    if (onlyRunsWhenDue()) {
      lasting.getTaskTemplateBuilder().clearForceUpdate();
      if (lasting.getMode().hasReplicated())
        lasting.getModeBuilder().getReplicatedBuilder().clearReplicas();
    }
    var text = new StringBuilder(lasting.build().toString()).append(method);
    if (method == Method.STOP_FIRST)
      slots.forEach(
          slot ->
              text.append(
                  List.of(slot.slot(), slot.nodeId(), new TreeMap<>(slot.unnamedVolumes()))));
    return source.id() + "/" + Hashing.sha256().hashString(text, UTF_8);
  }

  /** The spec with the ingress ports that Swarm chose, which Muster then keeps. */
  public SwarmService withChosenPorts() {
    SwarmService.Builder numbered = spec.toBuilder();
    if (!spec.hasEndpointSpec()) return spec;
    List<SwarmService.Port> chosen = new ArrayList<>(source.ports());
    chosen.removeAll(spec.getEndpointSpec().getPortsList());
    for (SwarmService.Port.Builder port : numbered.getEndpointSpecBuilder().getPortsBuilderList()) {
      Optional<SwarmService.Port> found =
          chosen.stream()
              .filter(one -> one.toBuilder().clearPublishedPort().build().equals(port.build()))
              .findFirst();
      found.ifPresent(chosen::remove);
      found.ifPresent(one -> port.setPublishedPort(one.getPublishedPort()));
    }
    return numbered.build();
  }

  /** The slots as Muster numbers them: from 1, without the gaps that scaling leaves in Swarm. */
  public List<HandoverSlot> handoverSlots(MusterInventory muster) {
    boolean global = spec.getMode().hasGlobal() || spec.getMode().hasGlobalJob();
    Iterator<Integer> free =
        IntStream.rangeClosed(1, slots.size())
            .filter(number -> slots.stream().noneMatch(slot -> slot.slot() == number))
            .iterator();
    List<HandoverSlot> numbered = new ArrayList<>();
    for (SourceSlot slot : slots) {
      int number = keepsNumber(slot, slots.size()) ? slot.slot() : free.next();
      // A completed task needs no particular node, but its record needs one.
      muster
          .nodeOf(slot.nodeId())
          .or(() -> muster.nodes().stream().filter(any -> slot.completed() && !global).findFirst())
          .ifPresent(
              node ->
                  numbered.add(
                      HandoverSlot.newBuilder()
                          .setSlot(number)
                          .setNodeId(node.getId())
                          .putAllUnnamedVolumes(
                              data.isEmpty() || slot.completed() ? Map.of() : slot.unnamedVolumes())
                          .setCompleted(slot.completed())
                          .build()));
    }
    return numbered;
  }

  static boolean keepsNumber(SourceSlot slot, int replicas) {
    return slot.slot() >= 1 && slot.slot() <= replicas;
  }
}
