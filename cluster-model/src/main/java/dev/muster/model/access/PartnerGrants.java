package dev.muster.model.access;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.VolumesFrom;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.RevisionRecord;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Finds the grants for what a deployer's service gets from its partners, whose network or volumes
 * it shares. An admin may have given a partner more than the deployer may have.
 */
final class PartnerGrants {
  private final CallerScope scope;
  private final ClusterView view;
  private final String stack;
  private final Map<String, ServiceSpec> changed;
  private final Set<Grant> declared;

  /** The map holds the specs that the change brings, by name, and the set what it creates. */
  PartnerGrants(
      CallerScope scope, String stack, Map<String, ServiceSpec> changed, Set<Grant> declared) {
    this.scope = scope;
    this.view = scope.view();
    this.stack = stack;
    this.changed = changed;
    this.declared = declared;
  }

  /** Throws if a partner is not a service of the stack. */
  Stream<Grant> needed(ServiceSpec service) {
    return Stream.concat(
        partners(service, PartnerGrants::networkOf).flatMap(ServiceGrants::ofSharedNetwork),
        partners(service, PartnerGrants::volumesFrom).flatMap(ServiceGrants::ofUnnamedVolumes));
  }

  private static Stream<String> networkOf(TaskTemplate template) {
    return Stream.of(template.getNetworkOf()).filter(name -> !name.isEmpty());
  }

  private static Stream<String> volumesFrom(TaskTemplate template) {
    return template.getVolumesFromList().stream().map(VolumesFrom::getService);
  }

  /** A partner passes on what it has from its own partners. */
  private Stream<ServiceGrants> partners(
      ServiceSpec service, Function<TaskTemplate, Stream<String>> names) {
    Set<ServiceSpec> found = new LinkedHashSet<>();
    Deque<ServiceSpec> followers = new ArrayDeque<>(List.of(service));
    while (!followers.isEmpty()) {
      ServiceSpec follower = followers.remove();
      for (String name : names.apply(follower.getTemplate()).toList()) {
        for (ServiceSpec partner : specs(name, follower.getName())) {
          if (found.add(partner)) followers.add(partner);
        }
      }
    }
    return found.stream().map(partner -> new ServiceGrants(scope, stack, partner, declared));
  }

  /**
   * The partner's spec after the change, and its earlier ones: they may still have tasks, and a
   * failed update brings one back unasked.
   */
  private List<ServiceSpec> specs(String partner, String follower) {
    Optional<ServiceView> known = view.service(partner);
    ServiceSpec next =
        Optional.ofNullable(changed.get(partner))
            .or(() -> known.filter(found -> found.stack().equals(stack)).map(ServiceView::spec))
            .orElseThrow(
                () ->
                    scope.denied(
                        "and %s runs beside %s, which is no service of the stack %s"
                            .formatted(follower, partner, stack)));
    Stream<ServiceSpec> kept =
        known.stream()
            .flatMap(found -> found.record().getRevisionsList().stream())
            .map(RevisionRecord::getSpec);
    return Stream.concat(Stream.of(next), kept).toList();
  }
}
