package dev.muster.model.change;

import static dev.muster.model.view.RecordKind.PORT;
import static dev.muster.rules.PublishedPorts.hostMode;
import static dev.muster.rules.PublishedPorts.overlap;
import static dev.muster.rules.PublishedPorts.withoutTarget;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Port;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.PortLease;
import dev.muster.store.v1.PortRecord;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Leases published ports to services, and releases the ports that they no longer use. */
public final class PortAllocator {
  public static final int FIRST_AUTOMATIC = 30000;
  public static final int LAST_AUTOMATIC = 32767;

  private final Proposal proposal;

  public PortAllocator(Proposal proposal) {
    this.proposal = proposal;
  }

  /**
   * Assigns the ports of all these services at once, so that a port can move between them.
   *
   * @param wanted each service's normalized ports; an empty list for a service that is removed
   * @return the same ports with their published numbers. An automatic port keeps its old number.
   */
  public Map<String, List<Port>> assign(Map<String, List<Port>> wanted)
      throws PortOrNetworkUnavailableException {
    Map<String, List<Port>> assigned = new LinkedHashMap<>();
    wanted.forEach((service, ports) -> assigned.put(service, reuseCurrentNumbers(service, ports)));
    assigned.forEach(this::releaseAllExcept);
    for (var service : assigned.entrySet()) {
      for (Port port : service.getValue()) {
        if (!unnumbered(port) && port.getPublished() != 0) claim(service.getKey(), port);
      }
    }
    for (var service : assigned.entrySet()) {
      List<Port> ports = service.getValue();
      for (int i = 0; i < ports.size(); i++) {
        if (unnumbered(ports.get(i))) ports.set(i, allocate(service.getKey(), ports.get(i)));
      }
    }
    return assigned;
  }

  public void releaseAll(String service) {
    releaseAllExcept(service, List.of());
  }

  /**
   * Releases a lease. An ingress port's lease stays until the nodes confirm that they closed the
   * port. A host port's lease goes at once, because the tasks themselves reserve the port.
   */
  public void release(PortLease lease) {
    List<PortLease> leases = leasesOn(lease.getPort());
    leases.remove(lease);
    if (!hostMode(lease.getPort())) {
      String id = PublishedPorts.address(lease.getPort()) + "@" + proposal.view().index();
      String stack = proposal.view().service(lease.getService()).map(ServiceView::stack).orElse("");
      leases.add(lease.toBuilder().setReleaseId(id).setStack(stack).build());
    }
    store(lease.getPort(), leases);
  }

  /** Deletes a lease that {@link #release} has marked. */
  public void deleteLease(PortLease lease) {
    List<PortLease> leases = leasesOn(lease.getPort());
    leases.remove(lease);
    store(lease.getPort(), leases);
  }

  /**
   * Whether Muster still has to choose the published number. For a host port with no range, the
   * node's engine chooses.
   */
  private static boolean unnumbered(Port port) {
    return port.getPublishedEnd() != 0 || (port.getPublished() == 0 && !hostMode(port));
  }

  private static Port withNumber(Port port, int number) {
    return port.toBuilder().setPublished(number).clearPublishedEnd().build();
  }

  private static int lowest(Port unnumbered) {
    return unnumbered.getPublishedEnd() == 0 ? FIRST_AUTOMATIC : unnumbered.getPublished();
  }

  private static int highest(Port unnumbered) {
    return unnumbered.getPublishedEnd() == 0 ? LAST_AUTOMATIC : unnumbered.getPublishedEnd();
  }

  private List<Port> reuseCurrentNumbers(String service, List<Port> wanted) {
    List<Port> ports = new ArrayList<>(wanted);
    for (int i = 0; i < ports.size(); i++) {
      Port port = ports.get(i);
      if (!unnumbered(port)) continue;
      for (Port old : currentPorts(service)) {
        int number = old.getPublished();
        if (number < lowest(port)
            || number > highest(port)
            || !old.equals(withNumber(port, number))) continue;
        if (ports.stream().anyMatch(other -> !unnumbered(other) && overlap(other, old))) continue;
        ports.set(i, old);
        break;
      }
    }
    return ports;
  }

  private List<Port> currentPorts(String service) {
    return proposal
        .view()
        .liveService(service)
        .map(found -> found.current().getPortsList())
        .orElse(List.of());
  }

  private void releaseAllExcept(String service, List<Port> ports) {
    Set<Port> kept = ports.stream().map(PublishedPorts::withoutTarget).collect(toSet());
    for (Port port : currentPorts(service)) {
      PortLease lease = lease(service, port);
      if (!kept.contains(lease.getPort()) && leasesOn(port).contains(lease)) release(lease);
    }
  }

  private Port allocate(String service, Port unnumbered) throws PortOrNetworkUnavailableException {
    Set<Integer> clusterPorts = ClusterPorts.of(proposal.view());
    for (int number = lowest(unnumbered); number <= highest(unnumbered); number++) {
      if (clusterPorts.contains(number)) continue;
      Port port = withNumber(unnumbered, number);
      if (!OverlayConstants.reservesPort(proposal.view().networkSettings(), port)
          && leasesOn(port).stream().noneMatch(lease -> overlap(lease.getPort(), port))) {
        claim(service, port);
        return port;
      }
    }
    throw new PortOrNetworkUnavailableException(
        service + ": no port is free from " + lowest(unnumbered) + " to " + highest(unnumbered));
  }

  private void claim(String service, Port port) throws PortOrNetworkUnavailableException {
    List<PortLease> leases = leasesOn(port);
    PortLease lease = lease(service, port);
    if (leases.contains(lease)) return;
    if (OverlayConstants.reservesPort(proposal.view().networkSettings(), port))
      throw new PortOrNetworkUnavailableException(
          service + ": port " + PublishedPorts.address(port) + " is used by Muster's own networks");
    // A lease that is being released can be taken at once: a node closes its old listener before it
    // opens the new one.
    leases.removeIf(old -> !old.getReleaseId().isEmpty() && overlap(old.getPort(), port));
    List<PortLease> conflicting =
        leases.stream().filter(old -> overlap(old.getPort(), port)).toList();
    // Host-mode services can share a port number as long as there is a node for each service.
    boolean shareable =
        hostMode(port)
            && conflicting.stream().allMatch(other -> hostMode(other.getPort()))
            && conflicting.size() < proposal.view().nodes().size();
    if (!conflicting.isEmpty() && !shareable) {
      String holders =
          conflicting.stream().map(PortLease::getService).distinct().collect(joining(", "));
      throw new PortOrNetworkUnavailableException(
          "%s: port %s is already published by %s"
              .formatted(service, PublishedPorts.address(port), holders));
    }
    leases.add(lease);
    store(port, leases);
  }

  private static PortLease lease(String service, Port port) {
    return PortLease.newBuilder().setService(service).setPort(withoutTarget(port)).build();
  }

  private List<PortLease> leasesOn(Port port) {
    Optional<PortRecord> record = proposal.find(PORT, PublishedPorts.name(port));
    return new ArrayList<>(record.map(PortRecord::getLeasesList).orElse(List.of()));
  }

  private void store(Port port, List<PortLease> leases) {
    String name = PublishedPorts.name(port);
    if (leases.isEmpty()) proposal.delete(PORT, name);
    else proposal.put(PORT, PortRecord.newBuilder().setName(name).addAllLeases(leases).build());
  }
}
