package dev.muster.model.access;

import static dev.muster.rules.AgentProtocol.Feature.STACK_FIRST_NAMES;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.access.Grant.Kind;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ObjectNames;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Finds the names with which a deployer's service could draw other stacks' traffic on a network
 * that it shares with them. A name that the service has already stays, or another stack's deploy
 * could block this one's.
 */
final class AliasGrants {
  private final CallerScope scope;
  private final ClusterView view;
  private final String stack;
  private final ServiceSpec spec;
  private final String network;
  private final List<ServiceView> others;

  AliasGrants(CallerScope scope, String stack, ServiceSpec spec, String network) {
    this.scope = scope;
    this.view = scope.view();
    this.stack = stack;
    this.spec = spec;
    this.network = network;
    this.others = othersOn(network).toList();
  }

  boolean hasOtherStacks() {
    return !others.isEmpty();
  }

  Stream<Grant> needed() {
    Optional<ServiceSpec> present =
        view.liveService(spec.getName())
            .filter(service -> service.networks().contains(network))
            .map(ServiceView::spec);
    Set<String> kept = present.stream().flatMap(old -> aliases(old, network)).collect(toSet());
    Set<String> taken = new HashSet<>(takenNames());
    // A service's name would hide that of an attached container.
    view.find(RecordKind.NETWORK, network).stream()
        .flatMap(record -> record.getAttachmentsList().stream())
        .forEach(attached -> attached.getNamesList().forEach(name -> taken.add(lowerCase(name))));
    Stream<String> aliases =
        aliases(spec, network)
            .filter(name -> !kept.contains(name))
            .filter(name -> taken.contains(name) || !isHarmless(name));
    Stream<String> hostname =
        hostname(stack, spec)
            .filter(
                name ->
                    present.flatMap(old -> hostname(stack, old)).stream().noneMatch(name::equals))
            .filter(name -> taken.contains(lowerCase(name.text())) || !isHarmlessHostname(name))
            .map(name -> lowerCase(name.text()))
            .stream();
    return Stream.concat(aliases, hostname).map(Kind.ALIAS::of);
  }

  /** A name with a dot may be a host outside the cluster. */
  private boolean isHarmless(String name) {
    return !scope.isOthersDnsName(name)
        && (!name.contains(".") || name.equalsIgnoreCase(spec.getName()));
  }

  /**
   * An engine answers for its containers' host names before Muster's DNS server is asked, and knows
   * nothing of stacks. So only a name that no other stack will ever look for is safe.
   */
  private boolean isHarmlessHostname(TemplatedText name) {
    boolean plain =
        name.text().equals(spec.getName())
            || name.equals(TemplatedText.of("{{.Task.Name}}", stack, spec))
            || !(name.isOpenEnded() || name.withoutFields().contains("."));
    return plain && scope.ownsNames(name) && !scope.isOthersDnsName(name.prefix());
  }

  /**
   * The names that the other stacks' tasks on this network now resolve, on any of their networks.
   */
  private Set<String> takenNames() {
    boolean ownStackFirst = ownStackAnswersFirst();
    return others.stream()
        .flatMap(client -> client.networks().stream())
        .distinct()
        .flatMap(
            on ->
                othersOn(on)
                    .filter(
                        service -> on.equals(network) || !ownStackFirst || hasGuest(on, service))
                    .flatMap(service -> names(service, on)))
        .collect(toSet());
  }

  /** Whether a task on this network looks for the service from outside that one's stack. */
  private boolean hasGuest(String on, ServiceView service) {
    return others.stream()
        .filter(client -> client.networks().contains(on))
        .anyMatch(client -> client.stack().isEmpty() || !client.stack().equals(service.stack()));
  }

  /** Not where an engine answers the network's names, or an agent of the last release. */
  private boolean ownStackAnswersFirst() {
    List<NodeView> nodes = view.nodes();
    return view.find(RecordKind.NETWORK, network)
            .filter(record -> record.getConfinedTo().isEmpty())
            .isPresent()
        && nodes.stream().noneMatch(node -> node.lacks(STACK_FIRST_NAMES))
        && (nodes.isEmpty() || nodes.stream().anyMatch(NodeView::canJoinOverlays));
  }

  private Stream<ServiceView> othersOn(String name) {
    if (ObjectNames.ENGINE_NETWORKS.contains(name)) return Stream.of();
    Stream<ServiceView> members =
        view.find(RecordKind.NETWORK, name)
            .map(
                record ->
                    record.getServicesList().stream().flatMap(one -> view.service(one).stream()))
            .orElseGet(() -> view.liveServices().filter(one -> one.networks().contains(name)));
    return members.filter(service -> !scope.sees(service));
  }

  private static Stream<String> names(ServiceView service, String network) {
    if (service.removed() || !service.networks().contains(network)) return Stream.of();
    return Stream.concat(
        aliases(service.spec(), network),
        hostname(service.stack(), service.spec()).map(name -> lowerCase(name.text())).stream());
  }

  /** The service's full name and its aliases on the network, in lower case. */
  private static Stream<String> aliases(ServiceSpec service, String network) {
    Stream<String> aliases =
        service.getTemplate().getNetworksList().stream()
            .filter(attachment -> attachment.getNetwork().equals(network))
            .flatMap(attachment -> attachment.getAliasesList().stream());
    return Stream.concat(Stream.of(service.getName()), aliases).map(AliasGrants::lowerCase);
  }

  private static Optional<TemplatedText> hostname(String stack, ServiceSpec service) {
    String hostname = service.getTemplate().getContainer().getHostname();
    return Optional.of(TemplatedText.of(hostname, stack, service))
        .filter(name -> !name.text().isEmpty());
  }

  private static String lowerCase(String name) {
    return name.toLowerCase(Locale.ROOT);
  }
}
