package dev.muster.model.spec;

import dev.muster.api.v1.Hook;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.store.v1.HookImage;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.RevisionRecordOrBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The images of the pre_start steps that do not run their service's. */
public final class HookImages {
  private HookImages() {}

  /** Naming the service's image means the same as naming none. */
  public static boolean hasOwn(TaskTemplate template, Hook step) {
    return !step.getImage().isEmpty() && !isSameName(step.getImage(), template.getImage());
  }

  public static boolean isSameName(String one, String other) {
    return TaskTemplates.normalizeImage(one).equals(TaskTemplates.normalizeImage(other));
  }

  /** The names, as the steps spell them. */
  public static List<String> names(TaskTemplate template) {
    return template.getPreStartList().stream()
        .filter(step -> hasOwn(template, step))
        .map(Hook::getImage)
        .distinct()
        .toList();
  }

  /** The service's image, and then its steps'. */
  public static Stream<String> withServiceImage(ServiceSpec spec) {
    return Stream.concat(
        Stream.of(spec.getTemplate().getImage()), names(spec.getTemplate()).stream());
  }

  /** The pins of the service's image and of its steps'. */
  public static Stream<PinnedImage> allPins(RevisionRecordOrBuilder revision) {
    return Stream.concat(
        Stream.of(revision.getImage()),
        revision.getHookImagesMap().values().stream().map(HookImage::getPin));
  }

  public static Optional<HookImage> find(RevisionRecordOrBuilder revision, String name) {
    return revision.getHookImagesMap().entrySet().stream()
        .filter(image -> isSameName(image.getKey(), name))
        .map(Map.Entry::getValue)
        .findFirst();
  }

  /** Why the node cannot run the image of one of these steps; empty if it can run all. */
  public static Optional<String> rejectionReason(
      RevisionRecordOrBuilder revision, NodeRecord node, Predicate<Hook> needed) {
    for (var image : revision.getHookImagesMap().entrySet()) {
      if (revision.getSpec().getTemplate().getPreStartList().stream()
          .noneMatch(step -> isSameName(step.getImage(), image.getKey()) && needed.test(step)))
        continue;
      List<String> holders = image.getValue().getHoldersList();
      if (!holders.isEmpty() && !holders.contains(node.getId()))
        return Optional.of("it lacks " + image.getKey() + ", which no registry gives out");
      if (!PinnedImages.runsOn(image.getValue().getPin(), node.getFacts().getPlatform()))
        return Optional.of(image.getKey() + " is not built for its platform");
    }
    return Optional.empty();
  }

  /**
   * Describes each name that stands for another image in the next revision. One that could not be
   * resolved before has not changed, or a deploy of the same file would replace the tasks.
   */
  public static List<String> changes(RevisionRecordOrBuilder old, RevisionRecordOrBuilder next) {
    List<String> lines = new ArrayList<>();
    for (var image : new TreeMap<>(next.getHookImagesMap()).entrySet()) {
      PinnedImage from = find(old, image.getKey()).orElse(image.getValue()).getPin();
      PinnedImage to = image.getValue().getPin();
      if (PinnedImages.isPinned(from) && PinnedImages.isPinned(to) && !PinnedImages.same(from, to))
        lines.add(
            "pre_start image %s: %s -> %s"
                .formatted(image.getKey(), PinnedImages.describe(from), PinnedImages.describe(to)));
    }
    return lines;
  }
}
