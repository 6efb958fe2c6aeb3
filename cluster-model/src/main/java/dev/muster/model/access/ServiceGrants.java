package dev.muster.model.access;

import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Hook;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.model.access.Grant.Kind;
import dev.muster.model.change.ClusterPorts;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.HookKind;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.NetworkRecord;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds all that a deployer's service uses outside its own stacks, each as the grant it needs. */
final class ServiceGrants {
  private static final int FIRST_UNPRIVILEGED_PORT = 1_024;
  private static final Set<Integer> WEB_PORTS = Set.of(80, 443);

  private final CallerScope scope;
  private final ClusterView view;
  private final String stack;
  private final ServiceSpec spec;
  private final TaskTemplate template;
  private final Set<Grant> declared;

  /** The set holds the networks, secrets and configs that are created along with the service. */
  ServiceGrants(CallerScope scope, String stack, ServiceSpec spec, Set<Grant> declared) {
    this.scope = scope;
    this.view = scope.view();
    this.stack = stack;
    this.spec = spec;
    this.template = TaskTemplates.withDefaults(spec.getTemplate());
    this.declared = declared;
  }

  Stream<Grant> needed() {
    return Stream.of(
            ContainerSettingsGrants.of(template.getContainer()),
            HookKind.allSteps(template)
                .filter(Hook::getPrivileged)
                .map(step -> Kind.PRIVILEGED.of("")),
            template.getMountsList().stream().flatMap(new MountGrants(scope, stack, spec)::of),
            template.getFilesList().stream().flatMap(this::file),
            genericResources(),
            networks(),
            ports())
        .flatMap(grants -> grants)
        .distinct();
  }

  /** What a service needs to join this one's network namespace, where its ports lead too. */
  Stream<Grant> ofSharedNetwork() {
    return Stream.concat(networks().filter(grant -> grant.kind() == Kind.NETWORK), ports());
  }

  /**
   * What a service needs to take this one's volumes. The scheduler passes on only the unnamed ones.
   * The others must be among the taker's own mounts, and are judged there.
   */
  Stream<Grant> ofUnnamedVolumes() {
    return template.getMountsList().stream()
        .filter(mount -> mount.getSource().isEmpty())
        .flatMap(new MountGrants(scope, stack, spec)::of);
  }

  /** A runtime hands the task the devices that its generic resources name. */
  private Stream<Grant> genericResources() {
    return template.getReservations().getGenericCount() > 0
        ? Stream.of(Kind.GPUS.of(""))
        : Stream.of();
  }

  private Stream<Grant> file(FileMount file) {
    Grant grant = Grant.ofFile(file.getKind(), file.getName());
    boolean own =
        view.find(RecordKind.FILE, ObjectNames.file(file.getKind(), file.getName()))
            .map(found -> scope.includes(found.getStack()))
            // Nothing can be read from a missing file: the deploy is refused, or is a rollback to
            // content that the service has had.
            .orElseGet(() -> declared.contains(grant) || scope.ownsName(file.getName()));
    return own ? Stream.of() : Stream.of(grant);
  }

  private Stream<Grant> networks() {
    // It has its partner's networks, which PartnerGrants judges.
    if (!template.getNetworkOf().isEmpty()) return Stream.of();
    // The engine puts such a container on its default bridge, beside everyone else's.
    if (template.getNetworksCount() == 0) return Stream.of(Kind.NETWORK.of("bridge"));
    return template.getNetworksList().stream().flatMap(this::network);
  }

  private Stream<Grant> network(NetworkAttachment attachment) {
    String name = attachment.getNetwork();
    Grant grant = Kind.NETWORK.of(name);
    if (name.equals("none")) return Stream.of();
    if (ObjectNames.ENGINE_NETWORKS.contains(name)) return Stream.of(grant);
    Optional<NetworkRecord> record = view.find(RecordKind.NETWORK, name);
    boolean own =
        record.map(found -> scope.includes(found.getStack())).orElse(declared.contains(grant));
    var aliases = new AliasGrants(scope, stack, spec, name);
    if (own && !aliases.hasOtherStacks()) return Stream.of();
    return Stream.concat(own ? Stream.of() : Stream.of(grant), aliases.needed());
  }

  /**
   * A published port could take the place of the host's own service, such as 22 after a reboot, or
   * of one of Muster's.
   */
  private Stream<Grant> ports() {
    Stream<Integer> privileged =
        IntStream.range(1, FIRST_UNPRIVILEGED_PORT)
            .boxed()
            .filter(number -> !WEB_PORTS.contains(number));
    return Stream.concat(privileged, ClusterPorts.of(view).stream())
        .filter(number -> spec.getPortsList().stream().anyMatch(port -> covers(port, number)))
        .map(number -> Kind.PORT.of(Integer.toString(number)));
  }

  private static boolean covers(Port port, int number) {
    return port.getPublished() != 0
        && port.getPublished() <= number
        && number <= Math.max(port.getPublished(), port.getPublishedEnd());
  }
}
