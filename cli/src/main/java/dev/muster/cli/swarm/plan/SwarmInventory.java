package dev.muster.cli.swarm.plan;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.FileKind;
import dev.muster.dockerapi.spec.SwarmSpecReader;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.SwarmContainer;
import dev.muster.store.v1.SwarmFile;
import dev.muster.store.v1.SwarmNetwork;
import dev.muster.store.v1.SwarmService;
import dev.muster.store.v1.SwarmTask;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What a swarm holds, as one of its managers lists it.
 *
 * @param managerId the node id of that manager
 * @param taskHistory how many tasks Swarm keeps for each slot; negative for all
 * @param networks with only the addresses that a user chose
 * @param attachedNetworks the names of the networks on which a container that is no task runs
 */
public record SwarmInventory(
    String managerId,
    long taskHistory,
    List<Member> nodes,
    List<Source> services,
    List<SourceTask> tasks,
    List<SwarmNetwork> networks,
    Set<String> attachedNetworks,
    List<SourceFile> files) {

  /** A node of the swarm. The availability is Swarm's word, as in "drain". */
  public record Member(
      String id, String hostname, boolean ready, String availability, Map<String, String> labels) {}

  /**
   * A service of the swarm.
   *
   * @param spec as it was before any parking, and with its networks by name
   * @param ports as published, with the numbers that Swarm chose
   */
  public record Source(
      String id,
      SwarmService spec,
      List<String> unknownFields,
      List<SwarmService.Port> ports,
      boolean updating,
      Optional<Parking> parking) {
    public String name() {
      return spec.getName();
    }

    public String stack() {
      return SwarmSpecReader.stack(spec.getLabelsMap());
    }

    public boolean parked() {
      return parking.filter(found -> !found.returning()).isPresent();
    }

    boolean hasSchedule() {
      return ServiceSchedule.isRequested(spec.getLabelsMap());
    }

    /** Whether this is swarm-cronjob, and starts the other's runs. */
    boolean schedules(Source other) {
      return ServiceSchedule.isCronjobImage(spec.getTaskTemplate().getContainerSpec().getImage())
          && ServiceSchedule.hasCronjobLabels(other.spec().getLabelsMap());
    }

    public List<String> networks() {
      return spec.getTaskTemplate().getNetworksList().stream()
          .map(SwarmTask.Attachment::getTarget)
          .toList();
    }

    /** Its secrets and configs, by the keys of {@link SourceFile}. */
    Set<String> files() {
      SwarmContainer container = spec.getTaskTemplate().getContainerSpec();
      return Stream.concat(
              container.getSecretsList().stream()
                  .map(secret -> ObjectNames.file(FILE_KIND_SECRET, secret.getSecretName())),
              container.getConfigsList().stream()
                  .map(config -> ObjectNames.file(FILE_KIND_CONFIG, config.getConfigName())))
          .collect(toSet());
    }
  }

  /**
   * What an import has written on a service whose tasks it stopped.
   *
   * @param cluster the id of the Muster cluster that is taking over
   * @param returning its tasks may run again, and its spec has yet to be restored
   */
  public record Parking(String cluster, boolean returning, List<SourceSlot> slots) {}

  /**
   * A task of the swarm. Its states are Swarm's words, as in "running". Those of a job's earlier
   * runs are left out.
   *
   * @param slot zero in a global service
   * @param parked it was made from a parked spec, and so can never be placed
   */
  public record SourceTask(
      String id,
      String serviceId,
      int slot,
      String nodeId,
      String desired,
      String state,
      Instant createTime,
      boolean hadContainer,
      boolean parked) {
    private static final Set<String> ENDED = Set.of("complete", "shutdown", "failed", "rejected");
    private static final Set<String> UNASSIGNED = Set.of("new", "allocated", "pending");

    boolean wanted() {
      return Set.of("ready", "running", "complete").contains(desired) && !ENDED.contains(state);
    }

    /** Whether it may have a running container, now or later. An orphaned one may. */
    boolean mayRun() {
      return !parked && !ENDED.contains(state) && (wanted() || !UNASSIGNED.contains(state));
    }
  }

  /** A secret, whose content Swarm does not list, or a config. */
  public record SourceFile(FileKind kind, String id, SwarmFile spec) {
    public String key() {
      return ObjectNames.file(kind, spec.getName());
    }

    @Override
    public String toString() {
      return ObjectNames.kindName(kind) + " " + spec.getName();
    }
  }

  public Optional<Member> node(String id) {
    return nodes.stream().filter(node -> node.id().equals(id)).findFirst();
  }

  public String hostname(String nodeId) {
    return node(nodeId).map(Member::hostname).orElse(nodeId);
  }

  List<SourceTask> tasksOf(Source service) {
    return tasks.stream().filter(task -> task.serviceId().equals(service.id())).toList();
  }
}
