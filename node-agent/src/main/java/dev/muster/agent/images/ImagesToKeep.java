package dev.muster.agent.images;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.muster.agent.images.EngineImageStore.ListedImage;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ImageName;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The images that a node must keep, by id, digest, key or full name.
 *
 * @param forTasks the images of the node's tasks
 * @param forRollback the images of any service's revisions that a rollback may return to
 */
record ImagesToKeep(Set<String> forTasks, Set<String> forRollback) {
  static ImagesToKeep of(Assignments assignments) {
    Set<String> forTasks = new HashSet<>();
    for (Template template : assignments.getTemplatesList()) {
      ImageRequest request = ImageRequest.of(template.getTask().getImage(), template.getImage());
      forTasks.add(request.imageId());
      forTasks.add(request.shipped());
      forTasks.addAll(request.earlierDigests());
      try {
        ImageName name = request.name();
        forTasks.add(name.digest().isEmpty() ? name.toString() : name.digest());
      } catch (PullException invalid) {
        // No image has such a name.
      }
    }
    return new ImagesToKeep(forTasks, Set.copyOf(assignments.getKeptImagesList()));
  }

  boolean contains(String reference) {
    return forTasks.contains(reference) || forRollback.contains(reference);
  }

  /** The pulled images that may be removed, least recently used first. */
  List<ListedImage> removable(
      List<PulledImage> pulled, List<ListedImage> listed, Set<String> inUse) {
    Set<String> references =
        Stream.of(forTasks, forRollback, inUse).flatMap(Set::stream).collect(toSet());
    Map<String, ListedImage> byId =
        listed.stream().collect(toMap(ListedImage::id, it -> it, (one, twin) -> one));
    return pulled.stream()
        .filter(own -> !own.isAmong(references))
        .sorted(Comparator.comparing(PulledImage::lastUsed))
        .flatMap(
            own ->
                Stream.ofNullable(byId.get(own.id()))
                    .filter(image -> image.names().stream().allMatch(own::ownsName)))
        .filter(
            image ->
                image.names().stream().map(PulledImage::digest).noneMatch(references::contains))
        .toList();
  }
}
