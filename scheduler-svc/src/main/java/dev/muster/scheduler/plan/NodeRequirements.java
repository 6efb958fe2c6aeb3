package dev.muster.scheduler.plan;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static dev.muster.rules.AgentProtocol.Feature.ALLOWED_SOURCES;
import static dev.muster.rules.AgentProtocol.Feature.CHECKED_MOUNTS;
import static dev.muster.rules.AgentProtocol.Feature.SHIPPED_IMAGES;

import dev.muster.api.v1.PinnedImage;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.spec.HookImages;
import dev.muster.model.spec.NewAgentFeatures;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.spec.PortSources;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.volume.VolumeGuard;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.CpuAndMemoryFormat;
import dev.muster.rules.FolderConfigRules;
import dev.muster.rules.VolumeSubpaths;
import dev.muster.store.v1.TaskRecord;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What a service needs of a node apart from room: its images, versions, volumes and networks. */
final class NodeRequirements {
  private static final String OUTDATED_AGENT = "its agent must be upgraded first";

  private final Proposal proposal;
  private final ServiceView service;
  private final VolumeGuard volumeGuard;

  NodeRequirements(Proposal proposal, ServiceView service, VolumeGuard volumeGuard) {
    this.proposal = proposal;
    this.service = service;
    this.volumeGuard = volumeGuard;
  }

  /** What this task needs beyond {@link #unmetNeed}, and the node lacks. */
  Optional<String> unmetNeedOf(TaskRecord task, NodeView node) {
    return task.hasRun() ? cannotTakeRuns(node) : cannotRunHookImage(node);
  }

  /** An offline node may have no report to judge by, but it suited the tasks that it had. */
  boolean suitsAfterMaintenance(NodeView node) {
    return unmetNeed(node).isEmpty()
        || (node.report() == null
            && node.record().getMaintenanceTasksList().stream()
                .anyMatch(task -> task.getService().equals(service.name())));
  }

  /** What every task of the service needs, and the node lacks. */
  Optional<String> unmetNeed(NodeView node) {
    List<String> holders = service.current().getImageHoldersList();
    if (!holders.isEmpty() && !holders.contains(node.id()))
      return Optional.of("it lacks the image, which no registry gives out");
    PinnedImage pin = service.current().getImage();
    if (node.lacks(SHIPPED_IMAGES) && (PinnedImages.isShipped(pin) || pin.getLocalOnly()))
      return Optional.of("its agent must be upgraded to run an image without a registry");
    return outdatedAgent(node)
        .or(() -> outdatedEngine(node))
        .or(() -> cannotRestrictPorts(node))
        .or(() -> missingExternals(node))
        .or(() -> tooFewCpus(node));
  }

  private Optional<String> cannotRunHookImage(NodeView node) {
    return HookImages.rejectionReason(
        service.current(), node.record(), step -> step.getPerReplica() || !haveStepsFinished());
  }

  /** Whether no new replica will have to run the steps that the service needs once. */
  private boolean haveStepsFinished() {
    return proposal
        .find(RecordKind.ROLLOUT, service.name())
        .filter(
            rollout ->
                rollout.getPreStart().getFinishedTemplatesList().contains(service.template()))
        .filter(
            rollout ->
                rollout.getTemplate() != service.template()
                    || PreStartTracker.isFinished(service, rollout.getPreStart()))
        .isPresent();
  }

  /**
   * An outdated agent would delete unnamed volumes, mount a folder as a file, create an empty
   * folder, or ignore a setting that it does not know.
   */
  private Optional<String> outdatedAgent(NodeView node) {
    if (node.lacks(AgentProtocol.Feature.SUBPATHS_TEMPLATES_AND_PARTNERS)
        && NewAgentFeatures.usedBy(service.current()).isPresent())
      return Optional.of(OUTDATED_AGENT);
    if (!node.lacks(CHECKED_MOUNTS) || service.current().getTemplateSince() == 0)
      return Optional.empty();
    boolean needsMore =
        service.record().getHostPathsCount() > 0
            || service.current().getContentsMap().values().stream()
                .anyMatch(content -> content.endsWith(FolderConfigRules.CONTENT_SUFFIX))
            || service.spec().getTemplate().getMountsList().stream()
                .anyMatch(
                    mount -> mount.getType() == MOUNT_TYPE_VOLUME && mount.getSource().isEmpty());
    return needsMore ? Optional.of(OUTDATED_AGENT) : Optional.empty();
  }

  private static Optional<String> cannotTakeRuns(NodeView node) {
    return node.lacks(AgentProtocol.Feature.RUNS) ? Optional.of(OUTDATED_AGENT) : Optional.empty();
  }

  private Optional<String> outdatedEngine(NodeView node) {
    return VolumeSubpaths.usedBy(service.spec().getTemplate())
            && !VolumeSubpaths.supportedBy(node.facts().getEngineVersion())
        ? Optional.of("a volume's subpath needs Docker " + VolumeSubpaths.FIRST_ENGINE)
        : Optional.empty();
  }

  private Optional<String> cannotRestrictPorts(NodeView node) {
    if (node.lacks(ALLOWED_SOURCES) && PortSources.restricts(service.spec()))
      return Optional.of("its agent must be upgraded to restrict a port's sources");
    return !node.facts().getNetworkObstacle().isEmpty()
            && PortSources.restrictsHostPort(service.spec())
        ? Optional.of("it cannot restrict the sources of a port in host mode")
        : Optional.empty();
  }

  private Optional<String> missingExternals(NodeView node) {
    Stream<String> volumes =
        TaskTemplates.externalVolumes(service.spec().getTemplate()).stream()
            .filter(name -> !node.status().getVolumesList().contains(name))
            .filter(name -> !volumeGuard.isArriving(name, node))
            .map("the external volume %s does not exist there"::formatted);
    Stream<String> networks =
        service.networks().stream()
            .filter(name -> !NetworkMembership.exists(proposal, name))
            .filter(name -> !node.status().getForeignNetworksList().contains(name))
            .map(
                "the external network %s does not exist there, and `muster network create` has not made it"
                    ::formatted);
    return Stream.concat(volumes, networks).reduce((one, other) -> one + ", and " + other);
  }

  /** The engine rejects a CPU limit that is above the node's CPU count. */
  private Optional<String> tooFewCpus(NodeView node) {
    long limit = service.spec().getTemplate().getLimits().getNanoCpus();
    return limit > node.facts().getCapacity().getNanoCpus()
        ? Optional.of("it has less than the limit of " + CpuAndMemoryFormat.cpus(limit))
        : Optional.empty();
  }
}
