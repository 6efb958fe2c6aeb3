package dev.muster.model.access;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.VolumeOptions;
import dev.muster.model.access.Grant.Kind;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.NetworkRecord;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds all that a deployer's service uses outside its own stacks, each as the grant it needs. */
final class ServiceGrants {
  private static final int FIRST_UNPRIVILEGED_PORT = 1_024;
  private static final Set<Integer> WEB_PORTS = Set.of(80, 443);

  // These placeholders begin with the service's name. The others could spell any name.
  private static final Pattern SERVICE_NAME = Pattern.compile("\\{\\{\\s*\\.Service\\.Name\\s*}}");
  private static final Pattern TASK_NAME = Pattern.compile("\\{\\{\\s*\\.Task\\.Name\\s*}}");

  private final CallerScope scope;
  private final ClusterView view;
  private final ServiceSpec spec;
  private final TaskTemplate template;
  private final Set<Grant> declared;

  /** The set holds the networks, secrets and configs that are created along with the service. */
  ServiceGrants(CallerScope scope, ServiceSpec spec, Set<Grant> declared) {
    this.scope = scope;
    this.view = scope.view();
    this.spec = spec;
    this.template = TaskTemplates.withDefaults(spec.getTemplate());
    this.declared = declared;
  }

  Stream<Grant> needed() {
    return Stream.of(
            ContainerSettingsGrants.of(template.getContainer()),
            template.getMountsList().stream().flatMap(this::mount),
            template.getFilesList().stream().flatMap(this::file),
            networks(),
            privilegedPorts())
        .flatMap(grants -> grants)
        .distinct();
  }

  private Stream<Grant> mount(Mount mount) {
    if (mount.getType() == MOUNT_TYPE_BIND) {
      // Relabelling for SELinux changes the host's files.
      boolean onlyReads = mount.getReadOnly() && mount.getBind().getSelinux().isEmpty();
      return Stream.of(path(mount.getSource(), onlyReads));
    }
    if (mount.getType() != MOUNT_TYPE_VOLUME) return Stream.of();
    String name = mount.getSource();
    return Stream.concat(
        name.isEmpty() || ownsVolume(name) ? Stream.of() : Stream.of(Kind.VOLUME.of(name)),
        driver(mount));
  }

  private static Grant path(String path, boolean onlyReads) {
    // A writable path whose own name ends in ":ro" must not pass for a read-only one.
    String plain = path.endsWith(Grant.READ_ONLY) ? path + ":rw" : path;
    return Kind.PATH.of(onlyReads ? plain + Grant.READ_ONLY : plain);
  }

  /** The local driver passes its options to mount(2), so they can name anything on the host. */
  private static Stream<Grant> driver(Mount mount) {
    VolumeOptions volume = mount.getVolume();
    if (!Set.of("", "local").contains(volume.getDriver()))
      return Stream.of(Kind.DRIVER.of(volume.getDriver()));
    if (volume.getDriverOptionsCount() == 0) return Stream.of();
    String type = volume.getDriverOptionsOrDefault("type", "");
    String device = volume.getDriverOptionsOrDefault("device", "");
    String flags = volume.getDriverOptionsOrDefault("o", "");
    Grant asBind = path(device, mount.getReadOnly());
    Grant asFileSystem = Kind.DRIVER_OPTS.of(type + ":" + device);
    if (flags.contains("{{")) return Stream.of(asBind, asFileSystem);
    if (Stream.of(flags.split(",")).anyMatch(Set.of("bind", "rbind")::contains))
      return Stream.of(asBind);
    return type.equals("tmpfs") ? Stream.of() : Stream.of(asFileSystem);
  }

  /**
   * A volume has no record of its owner, so its name decides. If the caller's stacks have never
   * used it and another has, then that one chose a name that only looks like the caller's.
   */
  private boolean ownsVolume(String name) {
    if (!ownsExpandedName(name)) return false;
    Stream<Boolean> mounts =
        view.services().stream().filter(service -> mounts(service, name)).map(scope::sees);
    Stream<Boolean> claims =
        view.find(RecordKind.DATA, name).stream()
            .flatMap(data -> data.getClaimsList().stream())
            .map(this::isOwnClaim);
    List<Boolean> usersInScope = Stream.concat(mounts, claims).toList();
    return usersInScope.isEmpty() || usersInScope.contains(true);
  }

  private static boolean mounts(ServiceView service, String volume) {
    return service.record().getRevisionsList().stream()
        .flatMap(revision -> revision.getSpec().getTemplate().getMountsList().stream())
        .anyMatch(mount -> mount.getSource().equals(volume));
  }

  private boolean isOwnClaim(DataClaim claim) {
    return claim.hasStack() ? scope.includes(claim.getStack()) : scope.ownsName(claim.getService());
  }

  /** Whether the caller owns the name, whatever its placeholders come to. */
  private boolean ownsExpandedName(String name) {
    String known = SERVICE_NAME.matcher(name).replaceAll(spec.getName());
    known = TASK_NAME.matcher(known).replaceAll(spec.getName() + ".{{");
    int unknown = known.indexOf("{{");
    return unknown < 0 ? scope.ownsName(known) : scope.ownsNamesFrom(known.substring(0, unknown));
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
    List<ServiceView> others =
        record.stream()
            .flatMap(found -> found.getServicesList().stream())
            .flatMap(service -> view.service(service).stream())
            .filter(service -> !scope.sees(service))
            .toList();
    if (own && others.isEmpty()) return Stream.of();
    return Stream.concat(own ? Stream.of() : Stream.of(grant), aliases(name, others));
  }

  /**
   * On a network that other stacks share, a name could draw their traffic: one that their services
   * answer to, or one with a dot, which may be a host outside the cluster. A name that the service
   * has already stays, or another stack's deploy could block this one's.
   */
  private Stream<Grant> aliases(String network, List<ServiceView> others) {
    Set<String> present =
        view.liveService(spec.getName()).stream()
            .flatMap(service -> names(service.spec(), network))
            .map(ServiceGrants::lowerCase)
            .collect(toSet());
    Set<String> taken =
        others.stream()
            .flatMap(service -> names(service.spec(), network))
            .map(ServiceGrants::lowerCase)
            .collect(toSet());
    return names(spec, network)
        .filter(name -> !present.contains(lowerCase(name)))
        .filter(name -> taken.contains(lowerCase(name)) || !isHarmless(name))
        .map(name -> Kind.ALIAS.of(lowerCase(name)));
  }

  private boolean isHarmless(String name) {
    if (name.equals(spec.getName())) return true;
    if (name.contains("{{")) return ownsExpandedName(name) && !hasLiteralDot(name);
    return !name.contains(".");
  }

  private static boolean hasLiteralDot(String name) {
    return name.replaceAll("\\{\\{\\s*(\\.\\w+)+\\s*}}", "").matches(".*[.{].*");
  }

  /** The names that the service answers to on the network. */
  private static Stream<String> names(ServiceSpec service, String network) {
    TaskTemplate task = service.getTemplate();
    return task.getNetworksList().stream()
        .filter(attachment -> attachment.getNetwork().equals(network))
        .flatMap(
            attachment ->
                Stream.concat(
                    Stream.of(service.getName(), task.getContainer().getHostname()),
                    attachment.getAliasesList().stream()))
        .filter(name -> !name.isEmpty());
  }

  private static String lowerCase(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  /** A published port such as 22 could take the place of the host's own service after a reboot. */
  private Stream<Grant> privilegedPorts() {
    return spec.getPortsList().stream()
        .filter(port -> port.getPublished() != 0)
        .flatMapToInt(
            port ->
                IntStream.rangeClosed(
                        port.getPublished(), Math.max(port.getPublished(), port.getPublishedEnd()))
                    .takeWhile(number -> number < FIRST_UNPRIVILEGED_PORT))
        .filter(number -> !WEB_PORTS.contains(number))
        .mapToObj(number -> Kind.PORT.of(Integer.toString(number)));
  }
}
