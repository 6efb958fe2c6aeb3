package dev.muster.console.view;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_TMPFS;
import static java.util.Comparator.comparing;

import com.google.common.base.Ascii;
import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceProblem;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The picture of a stack. Each service has a row, with dependants above what they depend on.
 * Dependencies are arcs on the left, networks are rails that the rows cross, and ports and volumes
 * end each row. No box can hide a line, however the services are joined.
 */
public final class StackDiagram {
  public static final int HEADER = 44;
  public static final int CARD_WIDTH = 236;
  public static final int CARD_HEIGHT = 56;
  public static final int TAG_WIDTH = 272;
  public static final int TAG_HEIGHT = 28;
  private static final int ROW_GAP = 14;
  private static final int TAG_GAP = 4;
  private static final int RAIL_GAP = 124;
  private static final int COLUMN_GAP = 20;
  private static final int MAX_TAGS = 3;
  private static final int MAX_ARC_WIDTH = 64;
  private static final List<Tone> WORST_FIRST =
      List.of(Tone.BAD, Tone.WARN, Tone.BUSY, Tone.GOOD, Tone.QUIET);

  /** A service, whose row is centred on {@code y} and whose line runs to {@code end}. */
  public record Row(Service service, String label, int y, int end, List<Integer> joins) {}

  /** A network, between the first and the last of its services. */
  public record Rail(String name, String label, StatusBadge health, int x, int top, int bottom) {}

  /** A port or a volume. */
  public record Resource(String text, String icon, StatusBadge health) {}

  /** A resource's box. */
  public record Tag(Resource resource, String label, int x, int y) {}

  /** A dependency, as an SVG path. */
  public record Arc(String path, String text) {}

  private final String prefix;
  private final ResourceHealth health;
  private final List<Row> rows = new ArrayList<>();
  private final List<Rail> rails = new ArrayList<>();
  private final List<Tag> tags = new ArrayList<>();
  private final List<Arc> arcs = new ArrayList<>();
  private final List<String> networks;
  private final int cardX;
  private final int tagX;
  private final int width;
  private int height = HEADER;

  public StackDiagram(String stack, List<Service> services, List<ServiceProblem> problems) {
    health = new ResourceHealth(problems);
    prefix = stack + "_";
    networks = services.stream().flatMap(StackDiagram::networks).distinct().sorted().toList();
    boolean dependencies =
        services.stream().anyMatch(one -> one.getSpec().getDependenciesCount() > 0);
    boolean tagged =
        services.stream().anyMatch(one -> one.getPortsCount() > 0 || !volumes(one).isEmpty());
    cardX = dependencies ? MAX_ARC_WIDTH : 2;
    tagX = cardX + CARD_WIDTH + COLUMN_GAP + networks.size() * RAIL_GAP + COLUMN_GAP;
    width = tagX + (tagged ? TAG_WIDTH + 2 : 0);
    dependantsFirst(services).forEach(this::addRow);
    networks.forEach(this::addRail);
    rows.forEach(this::addArcs);
  }

  public List<Row> rows() {
    return rows;
  }

  public List<Rail> rails() {
    return rails;
  }

  public List<Tag> tags() {
    return tags;
  }

  public List<Arc> arcs() {
    return arcs;
  }

  public int cardX() {
    return cardX;
  }

  public int width() {
    return width;
  }

  public int height() {
    return height;
  }

  private void addRow(Service service) {
    List<String> volumes = volumes(service);
    Stream<Resource> ports =
        service.getPortsList().stream()
            .map(
                port -> new Resource(DisplayText.port(port), "port", health.ofPort(service, port)));
    Stream<Resource> mounts =
        volumes.stream()
            .map(name -> new Resource(name, "volumes", health.ofVolume(service, name, volumes)));
    List<Resource> resources = Stream.concat(worstFew(ports), worstFew(mounts)).toList();
    int tagsHeight = resources.size() * (TAG_HEIGHT + TAG_GAP) - TAG_GAP;
    int rowHeight = Math.max(CARD_HEIGHT, tagsHeight);
    int y = height + rowHeight / 2;
    height += rowHeight + ROW_GAP;
    for (int i = 0; i < resources.size(); i++) {
      int top = y - tagsHeight / 2 + i * (TAG_HEIGHT + TAG_GAP);
      tags.add(new Tag(resources.get(i), label(resources.get(i).text(), 19), tagX, top));
    }
    List<Integer> joins = networks(service).map(this::railX).sorted().toList();
    int end = resources.isEmpty() ? joins.stream().reduce(cardX + CARD_WIDTH, Math::max) : tagX;
    rows.add(new Row(service, label(service.getName(), 22), y, end, joins));
  }

  /** If there are too many, the last box stands for the rest, with the worst health among them. */
  private static Stream<Resource> worstFew(Stream<Resource> resources) {
    List<Resource> all =
        resources.sorted(comparing(one -> WORST_FIRST.indexOf(one.health().tone()))).toList();
    if (all.size() <= MAX_TAGS) return all.stream();
    Resource worst = all.get(MAX_TAGS - 1);
    String rest = "and " + (all.size() - MAX_TAGS + 1) + " more";
    return Stream.concat(
        all.stream().limit(MAX_TAGS - 1),
        Stream.of(new Resource(rest, worst.icon(), worst.health())));
  }

  private void addRail(String network) {
    int x = railX(network);
    List<Row> members = rows.stream().filter(row -> row.joins().contains(x)).toList();
    var ys = members.stream().mapToInt(Row::y).summaryStatistics();
    StatusBadge state =
        health.ofNetwork(members.stream().map(Row::service).toList(), network, networks);
    rails.add(new Rail(network, label(network, 11), state, x, ys.getMin(), ys.getMax()));
  }

  private void addArcs(Row from) {
    for (Dependency dependency : from.service().getSpec().getDependenciesList()) {
      for (Row to : rows) {
        if (!to.service().getName().equals(dependency.getService())) continue;
        int start = from.y() + CARD_HEIGHT / 5;
        int end = to.y() - CARD_HEIGHT / 5;
        int bend = cardX - Math.min(MAX_ARC_WIDTH + 16, 28 + Math.abs(end - start) / 4);
        String path =
            "M%d %dC%d %d %d %d %d %d"
                .formatted(cardX, start, bend, start, bend, end, cardX - 4, end);
        arcs.add(
            new Arc(path, from.service().getName() + " depends on " + dependency.getService()));
      }
    }
  }

  private int railX(String network) {
    return cardX + CARD_WIDTH + COLUMN_GAP + networks.indexOf(network) * RAIL_GAP + RAIL_GAP / 2;
  }

  /** A name without the stack's prefix, cut to fit its box. */
  private String label(String name, int length) {
    return Ascii.truncate(
        name.startsWith(prefix) ? name.substring(prefix.length()) : name, length, "…");
  }

  private static List<Service> dependantsFirst(List<Service> services) {
    Map<String, Integer> depths = new HashMap<>();
    // A chain is no longer than the stack, so this many rounds settle every depth.
    for (int round = 0; round < services.size(); round++) {
      for (Service service : services) {
        int below = depths.getOrDefault(service.getName(), 0) + 1;
        for (Dependency dependency : service.getSpec().getDependenciesList())
          depths.merge(dependency.getService(), below, Math::max);
      }
    }
    return services.stream()
        .sorted(
            comparing(
                    (Service service) ->
                        !depths.containsKey(service.getName())
                            && service.getSpec().getDependenciesCount() == 0
                            && service.getPortsCount() == 0)
                .thenComparing(service -> depths.getOrDefault(service.getName(), 0))
                .thenComparing(service -> service.getPortsCount() == 0))
        .toList();
  }

  private static Stream<String> networks(Service service) {
    return service.getSpec().getTemplate().getNetworksList().stream()
        .map(NetworkAttachment::getNetwork);
  }

  private static List<String> volumes(Service service) {
    return service.getSpec().getTemplate().getMountsList().stream()
        .filter(mount -> mount.getType() != MOUNT_TYPE_TMPFS)
        .map(mount -> mount.getSource().isEmpty() ? mount.getTarget() : mount.getSource())
        .toList();
  }
}
