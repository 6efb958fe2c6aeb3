package dev.muster.stories;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Port;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.Assignments;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.PortRecord;
import java.util.List;
import java.util.stream.Stream;

/**
 * Assertions on the modelled cluster: some hold at every moment, and the rest once everything is
 * removed.
 */
final class ModelInvariants {
  private ModelInvariants() {}

  static void always(ModelCluster cluster) {
    List<ModelTask> containers = cluster.containers();
    for (ModelTask container : containers) {
      assertThat(cluster.view.task(container.assignment.getId()).filter(task -> !task.finished()))
          .as("stopped means seen stopped: %s", container.assignment)
          .isPresent();
    }
    assertThat(
            containers.stream()
                .filter(task -> task.template.getTask().getMountsCount() > 0)
                .map(task -> task.template.getService() + "." + task.assignment.getSlot()))
        .as("data has one writer")
        .doesNotHaveDuplicates();
    Stream<String> ofNetworks =
        cluster.view.all(RecordKind.NETWORK).stream()
            .flatMap(
                network ->
                    Stream.concat(
                        network.getGatewaysMap().values().stream(),
                        network.getVirtualIpsMap().values().stream()));
    assertThat(
            Stream.concat(
                ofNetworks,
                containers.stream()
                    .flatMap(task -> task.assignment.getAddressesMap().values().stream())))
        .as("addresses")
        .doesNotHaveDuplicates();
    for (ModelNode node : cluster.nodes) {
      assertThat(
              node.containers().stream()
                  .mapToLong(task -> task.template.getTask().getReservations().getMemoryBytes())
                  .sum())
          .as("memory on %s", node.id)
          .isLessThanOrEqualTo(4L << 30);
      assertThat(
              node.containers().stream()
                  .flatMap(task -> task.template.getHostPortsList().stream())
                  .map(PublishedPorts::name))
          .as("host ports on %s", node.id)
          .doesNotHaveDuplicates();
    }
    assertThat(
            liveServices(cluster)
                .flatMap(service -> service.current().getPortsList().stream())
                .filter(port -> !PublishedPorts.hostMode(port))
                .map(PublishedPorts::name))
        .as("ingress ports")
        .doesNotHaveDuplicates();
    liveServices(cluster).forEach(service -> holdsWhatItUses(cluster.view, service));
  }

  static void nothingLeft(ModelCluster cluster) {
    for (RecordKind<?> kind :
        List.of(
            RecordKind.SERVICE,
            RecordKind.ROLLOUT,
            RecordKind.TASK,
            RecordKind.HISTORY,
            RecordKind.SCHEDULE,
            RecordKind.STACK,
            RecordKind.NETWORK,
            RecordKind.PORT,
            RecordKind.SWEEP,
            RecordKind.FILE,
            RecordKind.CONTENT)) {
      assertThat(cluster.view.all(kind)).isEmpty();
    }
    for (ModelNode node : cluster.nodes) {
      assertThat(
              node.assignments.toBuilder()
                  .clearNodes()
                  .clearNetworkSettings()
                  .clearWireguardPeers()
                  .build())
          .isEqualTo(Assignments.getDefaultInstance());
      assertThat(node.tasks).isEmpty();
      assertThat(node.strays).isEmpty();
    }
  }

  static Stream<ServiceView> liveServices(ModelCluster cluster) {
    return cluster.view.services().stream().filter(service -> !service.removed());
  }

  private static void holdsWhatItUses(ClusterView view, ServiceView service) {
    for (Port port : service.current().getPortsList()) {
      assertThat(
              view.find(RecordKind.PORT, PublishedPorts.name(port))
                  .map(PortRecord::getLeasesList)
                  .orElse(List.of()))
          .as("leases on %s", PublishedPorts.name(port))
          .anyMatch(
              lease -> lease.getService().equals(service.name()) && lease.getReleaseId().isEmpty());
    }
    for (String network : TaskTemplates.networks(service.current().getSpec().getTemplate())) {
      assertThat(view.find(RecordKind.NETWORK, network)).as("network %s", network).isPresent();
    }
  }
}
