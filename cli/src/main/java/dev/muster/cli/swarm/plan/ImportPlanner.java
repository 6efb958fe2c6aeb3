package dev.muster.cli.swarm.plan;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_MOVED;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Network;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Service;
import dev.muster.cli.swarm.plan.SwarmInventory.Member;
import dev.muster.cli.swarm.plan.SwarmInventory.Parking;
import dev.muster.cli.swarm.plan.SwarmInventory.Source;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceFile;
import dev.muster.dockerapi.spec.SwarmNetworkReader;
import dev.muster.dockerapi.spec.SwarmSpecReader;
import dev.muster.model.ApiException;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.SwarmFile;
import dev.muster.store.v1.SwarmNetwork;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Sorts a swarm's services into the groups that move together, and finds what cannot move. */
public final class ImportPlanner {
  private final SwarmInventory swarm;
  private final MusterInventory muster;

  public ImportPlanner(SwarmInventory swarm, MusterInventory muster) {
    this.swarm = swarm;
    this.muster = muster;
  }

  /**
   * Plans the import. Throws an {@link IllegalArgumentException} for a name that neither cluster
   * has.
   *
   * @param names stacks and lone services; empty for the whole swarm
   * @param musterFiles the keys of the secrets and configs that Muster has
   */
  public ImportPlan plan(List<String> names, Set<String> musterFiles) {
    names.forEach(this::requireKnown);
    List<MoveGroup> groups =
        connected().stream()
            .filter(some -> names.isEmpty() || !Collections.disjoint(units(some), names))
            .map(some -> group(some, names))
            // An interrupted group may be down, so it goes first.
            .sorted(
                comparing((MoveGroup group) -> !group.underWay()).thenComparing(MoveGroup::name))
            .toList();
    List<String> notes = new ArrayList<>();
    Map<String, Map<String, String>> labels = nodeLabels(notes);
    stranded().forEach(name -> notes.add(name + " was removed from Swarm during its import"));
    if (groups.stream().anyMatch(group -> !group.blocked()))
      notes.add(
          "Swarm reveals no registry logins. For private images, add --with-registry-auth, or first run `muster registry login`");
    if (!names.isEmpty()) return new ImportPlan(labels, groups, List.of(), List.of(), notes);
    return new ImportPlan(
        labels, groups, spareNetworks(notes), spareFiles(musterFiles, notes), notes);
  }

  /** The group of those of these services that Swarm still has. */
  public MoveGroup group(Set<String> serviceIds) {
    return group(
        swarm.services().stream().filter(service -> serviceIds.contains(service.id())).toList(),
        List.of());
  }

  /** Swarm's labels of a node that Muster's lacks, and its id. */
  static Map<String, String> labelsToAdd(Node node, Member member) {
    Map<String, String> labels = new TreeMap<>(member.labels());
    labels
        .keySet()
        .removeIf(label -> node.containsLabels(label) || !NodeAdminChanges.isLabel(label));
    if (!node.getLabelsOrDefault(MusterLabels.SWARM_NODE_ID, "").equals(member.id()))
      labels.put(MusterLabels.SWARM_NODE_ID, member.id());
    return labels;
  }

  private void requireKnown(String name) {
    if (units(swarm.services()).contains(name)
        || muster.services().stream()
            .anyMatch(found -> found.getStack().equals(name) || found.getName().equals(name)))
      return;
    throw new IllegalArgumentException(
        swarm.services().stream()
            .filter(service -> service.name().equals(name))
            .findFirst()
            .map(service -> name + " moves with its stack: name " + service.stack())
            .orElse("Swarm has no stack or service named " + name));
  }

  private List<List<Source>> connected() {
    Set<String> moved =
        muster.moved().stream()
            .map(service -> ServiceMove.sourceId(service.getHandover()))
            .collect(toSet());
    List<Source> left = new ArrayList<>(swarm.services());
    left.removeIf(service -> moved.contains(service.id()));
    List<List<Source>> groups = new ArrayList<>();
    while (!left.isEmpty()) {
      List<Source> group = new ArrayList<>(List.of(left.remove(0)));
      for (int at = 0; at < group.size(); at++) {
        Source member = group.get(at);
        List<Source> tied = left.stream().filter(other -> areTied(member, other)).toList();
        left.removeAll(tied);
        group.addAll(tied);
      }
      groups.add(group);
    }
    return groups;
  }

  private static boolean areTied(Source one, Source other) {
    // Wherever swarm-cronjob is alone, its services would miss their times or run out of turn.
    return unit(one).equals(unit(other))
        || one.schedules(other)
        || other.schedules(one)
        || one.networks().stream()
            .anyMatch(
                name ->
                    !ObjectNames.ENGINE_NETWORKS.contains(name) && other.networks().contains(name));
  }

  private MoveGroup group(List<Source> sources, List<String> named) {
    List<ServiceMove> moves =
        sources.stream()
            .sorted(comparing(Source::name))
            .map(source -> ServiceMovePlanner.plan(source, swarm, muster))
            .toList();
    List<String> notes = new ArrayList<>();
    List<String> obstacles = new ArrayList<>();
    List<String> unnamed = new ArrayList<>(units(sources));
    unnamed.removeAll(named);
    if (!named.isEmpty() && !unnamed.isEmpty())
      obstacles.add(
          "they share a network or swarm-cronjob, and move only together: also name "
              + String.join(", ", unnamed));
    moves.forEach(move -> notes.addAll(move.notes()));
    moves.forEach(move -> obstacles.addAll(move.obstacles()));
    List<SwarmNetwork> networks =
        swarm.networks().stream().filter(network -> usesNetwork(sources, network)).toList();
    networks.forEach(network -> checkNetwork(network, notes, obstacles));
    List<SourceFile> files =
        swarm.files().stream().filter(file -> usesFile(sources, file)).toList();
    files.stream().flatMap(file -> obstacle(file).stream()).distinct().forEach(obstacles::add);
    Optional<String> foreign =
        sources.stream()
            .flatMap(source -> source.parking().stream())
            .map(Parking::cluster)
            .filter(cluster -> !cluster.equals(muster.clusterId()))
            .findFirst();
    foreign.ifPresent(id -> obstacles.add("another Muster cluster, " + id + ", is importing it"));
    boolean underWay =
        sources.stream()
            .anyMatch(
                source ->
                    source.parking().isPresent()
                        || muster.service(source.name()).filter(Service::hasHandover).isPresent());
    return new MoveGroup(
        units(sources), moves, networks, files, notes, obstacles, underWay, foreign);
  }

  private void checkNetwork(SwarmNetwork network, List<String> notes, List<String> obstacles) {
    String name = network.getName();
    try {
      var spec = SwarmNetworkReader.read(network);
      notes.addAll(SwarmNetworkReader.warnings(network, List.of()));
      String stack = SwarmSpecReader.stack(network.getLabelsMap());
      musterNetwork(name)
          .filter(
              known ->
                  !known.getStack().equals(stack)
                      || known.getSpec().getInternal() != spec.getInternal()
                      || !(spec.getSubnet().isEmpty()
                          || spec.getSubnet().equals(known.getSubnet())))
          .ifPresent(
              known -> obstacles.add("network " + name + ": Muster has another of that name"));
    } catch (ApiException refusal) {
      obstacles.add(String.valueOf(refusal.getMessage()));
    }
    if (swarm.attachedNetworks().contains(name))
      obstacles.add(
          "network %s: a container that is no task is on it, and would lose the services; stop it, and run it through Muster's socket afterwards"
              .formatted(name));
  }

  private Optional<String> obstacle(SourceFile file) {
    SwarmFile spec = file.spec();
    if (!spec.getDriver().getName().isEmpty())
      return Optional.of(file + ": Muster has no drivers for it");
    if (file.kind() != FILE_KIND_SECRET) return Optional.empty();
    if (!spec.getTemplating().getName().isEmpty())
      return Optional.of(file + ": it is a template, and Swarm shows a task only the result");
    return swarm
        .node(swarm.managerId())
        .filter(manager -> !manager.availability().equals("active"))
        .map(
            manager ->
                "secrets are read by a task on %s, which takes none; make it active in Swarm, or point DOCKER_HOST at another manager"
                    .formatted(manager.hostname()));
  }

  private Map<String, Map<String, String>> nodeLabels(List<String> notes) {
    Map<String, Map<String, String>> byNode = new TreeMap<>();
    for (Member member : swarm.nodes()) {
      Node node = muster.nodeOf(member.id()).orElse(null);
      if (node == null) {
        notes.add(
            member.hostname() + ": no agent of Muster's answers there, so its labels stay behind");
        continue;
      }
      Map<String, String> added = labelsToAdd(node, member);
      if (!added.isEmpty()) byNode.put(node.getName(), added);
      new TreeMap<>(member.labels())
          .forEach(
              (label, value) -> {
                if (!added.containsKey(label) && !value.equals(node.getLabelsMap().get(label)))
                  notes.add(
                      node.getName() + ": the label " + label + "=" + value + " stays behind");
              });
      if (!member.availability().equals("active")
          && node.getAvailability() != AVAILABILITY_DRAIN
          && node.getAvailability() != AVAILABILITY_PAUSE)
        notes.add(
            "%s: it is set to %s in Swarm, but takes tasks in Muster, those of global services too"
                .formatted(node.getName(), member.availability()));
    }
    return byNode;
  }

  /** Muster's services whose import cannot go on, because Swarm's was removed during it. */
  public List<String> stranded() {
    return muster.services().stream()
        .filter(service -> service.hasHandover() && !service.getRemoving())
        .filter(service -> service.getHandover().getStage() != HANDOVER_STAGE_MOVED)
        .map(Service::getName)
        .filter(name -> swarm.services().stream().noneMatch(source -> source.name().equals(name)))
        .toList();
  }

  private List<SwarmNetwork> spareNetworks(List<String> notes) {
    List<SwarmNetwork> spare = new ArrayList<>();
    for (SwarmNetwork network : swarm.networks()) {
      if (usesNetwork(swarm.services(), network) || musterNetwork(network.getName()).isPresent())
        continue;
      List<String> obstacles = new ArrayList<>();
      checkNetwork(network, notes, obstacles);
      notes.addAll(obstacles);
      if (obstacles.isEmpty()) spare.add(network);
    }
    return spare;
  }

  private List<SourceFile> spareFiles(Set<String> musterFiles, List<String> notes) {
    List<SourceFile> spare = new ArrayList<>();
    for (SourceFile file : swarm.files()) {
      if (usesFile(swarm.services(), file) || musterFiles.contains(file.key())) continue;
      obstacle(file).ifPresentOrElse(notes::add, () -> spare.add(file));
    }
    return spare;
  }

  private Optional<Network> musterNetwork(String name) {
    return muster.networks().stream()
        .filter(network -> network.getSpec().getName().equals(name))
        .findFirst();
  }

  private static boolean usesNetwork(List<Source> sources, SwarmNetwork network) {
    return sources.stream().anyMatch(source -> source.networks().contains(network.getName()));
  }

  private static boolean usesFile(List<Source> sources, SourceFile file) {
    return sources.stream().anyMatch(source -> source.files().contains(file.key()));
  }

  private static List<String> units(List<Source> sources) {
    return sources.stream().map(ImportPlanner::unit).distinct().sorted().toList();
  }

  private static String unit(Source source) {
    return source.stack().isEmpty() ? source.name() : source.stack();
  }
}
