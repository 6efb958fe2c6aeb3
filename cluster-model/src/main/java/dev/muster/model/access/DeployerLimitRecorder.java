package dev.muster.model.access;

import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.VolumeDriverGrants;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.VolumeGrants;
import dev.muster.store.v1.Write;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Records in the services that a deployer changes the limits that their nodes enforce. A deploy
 * cannot check these: it knows neither the names that other stacks will take, nor the volumes that
 * an engine will have when a container is made.
 */
final class DeployerLimitRecorder {
  private final CallerScope scope;

  private DeployerLimitRecorder(CallerScope scope) {
    this.scope = scope;
  }

  static void record(CallerScope scope, Proposal proposal) {
    var recorder = new DeployerLimitRecorder(scope);
    for (Write write : proposal.toBatch().getWritesList()) {
      if (!RecordKind.SERVICE.matches(write.getKey()) || !write.hasEntry()) continue;
      var service = new ServiceView(write.getEntry().getService());
      if (!service.removed()) proposal.put(RecordKind.SERVICE, recorder.withLimits(service));
    }
  }

  private ServiceRecord withLimits(ServiceView service) {
    Optional<ServiceView> before = scope.view().liveService(service.name());
    ServiceRecord.Builder limited =
        service.record().toBuilder()
            .clearYieldingAliases()
            .addAllYieldingAliases(yieldingAliases(before, service));
    RevisionRecord.Builder current = limited.getRevisionsBuilder(limited.getRevisionsCount() - 1);
    if (before.filter(old -> old.revision() == service.revision()).isEmpty())
      current.setVolumeGrants(volumeGrants(List.of()));
    // A restart brings later grants to the nodes. It sets no limit on an admin's revision.
    else if (current.hasVolumeGrants())
      current.setVolumeGrants(volumeGrants(current.getVolumeGrants().getGrantsList()));
    return limited.build();
  }

  private VolumeGrants volumeGrants(List<String> earlier) {
    Set<String> grants = new TreeSet<>(earlier);
    scope.grants().stream().filter(VolumeDriverGrants::appliesToVolumes).forEach(grants::add);
    return VolumeGrants.newBuilder().addAllGrants(grants).build();
  }

  /**
   * An alias that an admin gave the service keeps its rank. Those of earlier revisions stay listed,
   * since an automatic rollback can bring them back.
   */
  private Set<String> yieldingAliases(Optional<ServiceView> before, ServiceView service) {
    Set<String> added = new TreeSet<>(ungrantedAliases(service.spec()));
    before.ifPresent(old -> added.removeAll(ungrantedAliases(old.spec())));
    service.record().getRevisionsList().stream()
        .flatMap(revision -> ungrantedAliases(revision.getSpec()).stream())
        .filter(service.record().getYieldingAliasesList()::contains)
        .forEach(added::add);
    return added;
  }

  private Set<String> ungrantedAliases(ServiceSpec spec) {
    Set<String> aliases = new HashSet<>();
    for (NetworkAttachment attachment : spec.getTemplate().getNetworksList()) {
      for (String alias : attachment.getAliasesList()) {
        if (!alias.equalsIgnoreCase(spec.getName())
            && !scope.isGranted(Grant.Kind.ALIAS.of(alias.toLowerCase(Locale.ROOT))))
          aliases.add(ServiceView.aliasKey(attachment.getNetwork(), alias));
      }
    }
    return aliases;
  }
}
