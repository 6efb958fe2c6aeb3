package dev.muster.model.command;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NETWORK;
import static dev.muster.model.ApiException.alreadyExists;
import static dev.muster.model.ApiException.refused;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.CreateNetworkRequest;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.EncryptionMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.SwarmNetwork;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Creates and removes networks, and records which services attach to them. */
public final class NetworkChanges {
  private final Proposal proposal;
  private final ClusterView view;
  private final ChangeContext context;

  NetworkChanges(Proposal proposal, ChangeContext context) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.context = context;
  }

  public static NetworkRecord create(
      Proposal proposal, ChangeContext context, CreateNetworkRequest request) {
    NetworkSpec spec =
        NetworkSpec.newBuilder()
            .setName(request.getName())
            .setSubnet(request.getSubnet())
            .setInternal(request.getInternal())
            .setAttachable(request.getAttachable())
            .setMtu(request.getMtu())
            .putAllLabels(request.getLabelsMap())
            .build();
    return create(proposal, context, spec);
  }

  /** Creates a network that no stack owns. Repeating the request changes nothing. */
  public static NetworkRecord create(Proposal proposal, ChangeContext context, NetworkSpec spec) {
    StackSpecValidator.validate(spec);
    Optional<NetworkRecord> known = proposal.find(RecordKind.NETWORK, spec.getName());
    if (known.isEmpty()) return new NetworkChanges(proposal, context).createRecord("", spec);
    if (known.get().getStack().isEmpty() && known.get().getSpec().equals(spec)) return known.get();
    String stack = known.get().getStack();
    String how = stack.isEmpty() ? "with other settings" : "in the stack " + stack;
    throw alreadyExists("network " + spec.getName() + " exists already, " + how);
  }

  /** Creates a network that a Docker client sends before its services. The name must be unused. */
  public static NetworkRecord create(
      Proposal proposal, ChangeContext context, String stack, NetworkSpec spec, SwarmNetwork sent) {
    StackSpecValidator.validateStackName(stack);
    StackSpecValidator.validate(spec);
    if (proposal.find(RecordKind.NETWORK, spec.getName()).isPresent())
      throw alreadyExists("network with name " + spec.getName() + " already exists");
    NetworkRecord network =
        new NetworkChanges(proposal, context)
            .createRecord(stack, spec).toBuilder().setKept(true).setSent(sent).build();
    proposal.put(RecordKind.NETWORK, network);
    return network;
  }

  public static ChangeResponse remove(Proposal proposal, String name) {
    ClusterView view = proposal.view();
    NetworkRecord network = QueryTarget.network(view, name);
    Stream<String> services =
        network.getServicesList().stream()
            .filter(
                user -> view.hasService(user, each -> NetworkMembership.uses(view, each, name)));
    Stream<String> containers =
        NetworkMembership.runningAttachments(network).stream()
            .map(
                attached ->
                    "the container "
                        + Iterables.getFirst(attached.getNamesList(), attached.getAddress())
                        + " on "
                        + view.nodeName(attached.getNodeId()));
    List<String> users = Stream.concat(services, containers).toList();
    if (!users.isEmpty())
      throw refused("network " + name + " is used by " + String.join(", ", users));
    // Conflict with a concurrent rollback that would make one of these services use it again.
    network.getServicesList().forEach(user -> proposal.relyOn(RecordKind.SERVICE, user));
    proposal.delete(RecordKind.NETWORK, name);
    proposal.record(EventBuilders.of(EVENT_KIND_NETWORK, "removed", name));
    var recorder = new ServiceChangeRecorder(proposal);
    recorder.networkRemoved(name);
    return recorder.response();
  }

  void applyStack(String stack, StackSpec spec, Set<String> pruned, Consumer<String> warn) {
    Set<String> used =
        spec.getServicesList().stream()
            .flatMap(service -> ServiceSpecs.networks(service).stream())
            .collect(toSet());
    // Networks with an explicit subnet go first, so that no allocated subnet takes their range.
    for (NetworkSpec network :
        spec.getNetworksList().stream()
            .sorted(comparing(wanted -> wanted.getSubnet().isEmpty()))
            .toList()) {
      if (used.contains(network.getName())) declare(stack, network, warn);
      else warn.accept("network " + network.getName() + " is not made, because no service uses it");
    }
    Set<String> releasingVips = new HashSet<>(pruned);
    view.services().stream()
        .filter(ServiceView::removed)
        .forEach(service -> releasingVips.add(service.name()));
    spec.getServicesList().forEach(service -> releasingVips.add(service.getName()));
    for (ServiceSpec service : spec.getServicesList()) {
      for (NetworkAttachment attachment : service.getTemplate().getNetworksList())
        attach(service, attachment, releasingVips);
    }
  }

  /**
   * Attaches the service to a network. An external network with no record belongs to a node's
   * engine, and needs nothing here.
   *
   * @param releasingVips the services whose virtual IP may be taken by a service that asks for it
   */
  private void attach(
      ServiceSpec service, NetworkAttachment attachment, Set<String> releasingVips) {
    Optional<NetworkRecord> found = proposal.find(RecordKind.NETWORK, attachment.getNetwork());
    proposal.relyOn(RecordKind.NETWORK, attachment.getNetwork());
    String address = attachment.getAddress();
    String location =
        service.getName() + ": address " + address + " on network " + attachment.getNetwork();
    if (found.isEmpty()) {
      if (!address.isEmpty())
        throw refused(
            location + ": the cluster has no such network; make it with `muster network create`");
      return;
    }
    NetworkRecord.Builder network = found.get().toBuilder();
    if (!network.getServicesList().contains(service.getName()))
      network.addServices(service.getName());
    if (!address.isEmpty()
        && !address.equals(network.getVirtualIpsOrDefault(service.getName(), ""))) {
      if (Subnet.address(address)
          .filter(Subnet.parse(network.getSubnet())::isHostAddress)
          .isEmpty()) throw refused(location + " is not a host of " + network.getSubnet());
      releasingVips.stream()
          .filter(other -> address.equals(network.getVirtualIpsOrDefault(other, "")))
          .forEach(network::removeVirtualIps);
      if (address.equals(network.getSpec().getGateway()))
        throw refused(location + " is its gateway");
      if (NetworkMembership.addressesInUse(view, network.build()).contains(address))
        throw refused(location + " is in use");
      network.putVirtualIps(service.getName(), address);
    }
    proposal.put(RecordKind.NETWORK, network.build());
  }

  private void declare(String stack, NetworkSpec wanted, Consumer<String> warn) {
    String name = wanted.getName();
    EncryptionMessages.ofNetwork(view, wanted).ifPresent(warn);
    Optional<NetworkRecord> known = view.find(RecordKind.NETWORK, name);
    if (known.filter(network -> network.getSpec().equals(wanted)).isPresent()) return;
    if (known.filter(this::inUse).isEmpty()) {
      createRecord(stack, wanted);
      return;
    }
    NetworkRecord network = known.get();
    Optional<String> difference = immutableDifference(network, wanted);
    String owner = network.getStack().isEmpty() ? "it" : "the stack " + network.getStack();
    if (difference.isPresent())
      throw refused(
          "network %s is in use with %s, which an engine cannot change. Give the network another name, or remove %s first."
              .formatted(name, difference.get(), owner));
    updateInPlace(stack, network, wanted, warn);
    if (!network.getSpec().getLabelsMap().equals(wanted.getLabelsMap()))
      warn.accept(
          "network "
              + name
              + " keeps its labels, which an engine cannot change while it is in use");
  }

  /** Applies the settings that only concern later leases, and so can change under running tasks. */
  private void updateInPlace(
      String stack, NetworkRecord network, NetworkSpec wanted, Consumer<String> warn) {
    NetworkSpec known = network.getSpec();
    NetworkSpec.Builder spec =
        known.toBuilder()
            .setGateway(wanted.getGateway())
            .setIpRange(wanted.getIpRange())
            .setAttachable(wanted.getAttachable());
    if (spec.build().equals(known)) return;
    if (!network.getStack().equals(stack)) {
      warn.accept("network " + known.getName() + " keeps its settings, as it is not this stack's");
      return;
    }
    if (!wanted.getGateway().equals(known.getGateway())
        || !wanted.getIpRange().equals(known.getIpRange())) warn.accept(addressingWarning(network));
    NetworkRecord.Builder updated = network.toBuilder().setSpec(spec);
    if (updated.hasSent()) updated.getSentBuilder().setAttachable(wanted.getAttachable());
    proposal.put(RecordKind.NETWORK, updated.build());
  }

  /** An engine hands out a confined network's addresses, by the settings that it was made with. */
  private String addressingWarning(NetworkRecord network) {
    String name = network.getSpec().getName();
    return network.getConfinedTo().isEmpty()
        ? "network %s is in use, so its gateway and range apply only to nodes and tasks that join from now on"
            .formatted(name)
        : "network %s is in use as a plain bridge on %s, whose engine keeps the old gateway and range, even for new tasks. To apply them, give the network another name, or remove the stack and deploy it again."
            .formatted(name, view.nodeName(network.getConfinedTo()));
  }

  private static Optional<String> immutableDifference(NetworkRecord network, NetworkSpec wanted) {
    if (!wanted.getSubnet().isEmpty() && !wanted.getSubnet().equals(network.getSubnet()))
      return Optional.of("subnet " + network.getSubnet());
    int mtu = network.getMtu() == 0 ? OverlayConstants.DEFAULT_MTU : network.getMtu();
    if (wanted.getMtu() != 0 && wanted.getMtu() != mtu) return Optional.of("an MTU of " + mtu);
    boolean internal = network.getSpec().getInternal();
    return internal == wanted.getInternal()
        ? Optional.empty()
        : Optional.of("internal: " + internal);
  }

  @CanIgnoreReturnValue
  private NetworkRecord createRecord(String stack, NetworkSpec spec) {
    String name = spec.getName();
    NetworkRecord.Builder network =
        SubnetAllocator.assign(proposal, context, spec)
            .setStack(stack)
            .setCreateTime(proposal.timestamp());
    for (ServiceView service : view.services()) {
      if (!NetworkMembership.mayUse(service, name)) continue;
      network.addServices(service.name());
      List<TaskView> placedTasks =
          view.tasksOf(service.name()).stream()
              .filter(
                  task -> task.occupiesNode() && NetworkMembership.attaches(service, task, name))
              .toList();
      if (placedTasks.stream().anyMatch(TaskView::running))
        throw refused(service.name() + " runs on an engine's own network named " + name);
      // Tasks that were placed before the network existed have no address on it, so restart them.
      if (!placedTasks.isEmpty() && !service.stack().equals(stack))
        proposal.put(RecordKind.SERVICE, service.restarted());
    }
    proposal.put(RecordKind.NETWORK, network.build());
    proposal.record(
        EventBuilders.of(EVENT_KIND_NETWORK, "created", name + ", " + network.getSubnet())
            .setStack(stack));
    return network.build();
  }

  private boolean inUse(NetworkRecord network) {
    String name = network.getSpec().getName();
    return network.getStack().isEmpty()
        || network.getAttachmentsCount() > 0
        || NetworkMembership.tasksOn(view, network).findAny().isPresent()
        || network.getServicesList().stream()
            .flatMap(service -> view.service(service).stream())
            .anyMatch(service -> service.networks().contains(name));
  }
}
