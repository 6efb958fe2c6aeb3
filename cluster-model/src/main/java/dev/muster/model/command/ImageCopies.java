package dev.muster.model.command;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.rules.AgentProtocol.Feature.SHIPPED_IMAGES;
import static java.util.Comparator.comparing;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.muster.api.v1.PinnedImage;
import dev.muster.model.spec.HookImages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.rules.ShippedImages;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Which nodes have a shipped image on disk, by their reports, and which should get it next. Only
 * reports say so, because a node can lose its disk without the ledger's knowledge.
 */
public final class ImageCopies {
  /** Enough to outlive the loss of any one node. */
  private static final int COPIES = 2;

  private final ClusterView view;
  private final List<NodeView> reachable;
  private final ListMultimap<String, NodeView> holders = ArrayListMultimap.create();

  public ImageCopies(ClusterView view) {
    this.view = view;
    reachable =
        view.nodes().stream()
            .filter(node -> !node.down() && node.report() != null && !node.lacks(SHIPPED_IMAGES))
            .toList();
    for (NodeView node : reachable)
      node.status().getShippedImagesList().forEach(key -> holders.put(key, node));
  }

  /** The reachable nodes that have the image. */
  public List<NodeView> holders(String key) {
    return holders.get(key);
  }

  /**
   * Whether the image has its copies, or as many as the reachable nodes allow. A drained node may
   * be about to go, so its copy does not count while another node could take one.
   */
  public boolean hasEnough(String key) {
    List<NodeView> have = holders(key);
    long staying = have.stream().filter(node -> !isDrained(node)).count();
    long couldStay = reachable.stream().filter(node -> !isDrained(node)).count();
    return !have.isEmpty()
        && have.size() >= Math.min(COPIES, reachable.size())
        && staying >= Math.min(COPIES, couldStay);
  }

  /**
   * The reachable nodes that lack the image, the best first: those with the most images of its
   * stack lack the fewest layers, and those with the stack's tasks may need it anyway.
   */
  public List<NodeView> candidates(String key) {
    String stack = ShippedImages.stackOf(key);
    return reachable.stream()
        .filter(node -> !node.status().getShippedImagesList().contains(key))
        .sorted(
            comparing(ImageCopies::isDrained)
                .thenComparing(node -> -countImages(node, stack))
                .thenComparing(node -> !runsStack(node, stack))
                .thenComparing(node -> node.status().getShippedImagesCount())
                .thenComparing(NodeView::name))
        .toList();
  }

  /**
   * The images that a revision names, which lack a copy and have one to make it from. None while a
   * node is silent but not lost, or each restart of an agent would spread its images further.
   */
  public List<String> toReplicate() {
    boolean unsettled =
        view.nodes().stream()
            .anyMatch(node -> !node.lost() && (node.down() || node.report() == null));
    if (unsettled || holders.isEmpty()) return List.of();
    return DeployHistoryRecorder.allRevisions(view)
        .flatMap(HookImages::allPins)
        .map(PinnedImage::getShipped)
        .distinct()
        .filter(key -> holders.containsKey(key) && !hasEnough(key))
        .toList();
  }

  /** How many of the stack's images no revision names. Nodes delete those only after a while. */
  public int countUnused(String stack) {
    Set<String> keys = new HashSet<>(holders.keySet());
    keys.removeIf(key -> !key.startsWith(stack + "/"));
    DeployHistoryRecorder.allRevisions(view)
        .flatMap(HookImages::allPins)
        .forEach(pin -> keys.remove(pin.getShipped()));
    return keys.size();
  }

  /** Whether one of the node's tasks runs the image. A node may ask for no other. */
  public static boolean isNeededOn(ClusterView view, String nodeId, String key) {
    return ShippedImages.isKey(key)
        && view.tasksOn(nodeId).stream()
            .flatMap(
                task ->
                    view
                        .service(task.service())
                        .flatMap(service -> service.revisionOf(task.template()))
                        .stream())
            .flatMap(HookImages::allPins)
            .anyMatch(pin -> pin.getShipped().equals(key));
  }

  private boolean runsStack(NodeView node, String stack) {
    return view.tasksOn(node.id()).stream()
        .anyMatch(
            task -> view.hasService(task.service(), service -> service.stack().equals(stack)));
  }

  private static long countImages(NodeView node, String stack) {
    return node.status().getShippedImagesList().stream()
        .filter(key -> key.startsWith(stack + "/"))
        .count();
  }

  private static boolean isDrained(NodeView node) {
    return node.record().getAvailability() == AVAILABILITY_DRAIN;
  }
}
