package dev.muster.agent.images;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.muster.agent.images.EngineImageStore.Listed;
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
 * The images that a node must keep, by id, digest or full name.
 *
 * @param wanted the images of the node's tasks
 * @param kept the images of any service's revisions that a rollback may return to
 */
record RequiredImages(Set<String> wanted, Set<String> kept) {
  static RequiredImages of(Assignments assignments) {
    Set<String> wanted = new HashSet<>();
    for (Template template : assignments.getTemplatesList()) {
      ImageRequest sought = ImageRequest.of(template.getTask().getImage(), template.getImage());
      wanted.add(sought.imageId());
      try {
        ImageName name = sought.name();
        wanted.add(name.digest().isEmpty() ? name.toString() : name.digest());
      } catch (PullException invalid) {
        // No image has such a name.
      }
    }
    return new RequiredImages(wanted, Set.copyOf(assignments.getKeptImagesList()));
  }

  /**
   * The pulled images that may be removed, least recently used first.
   */
  List<Listed> spare(List<PulledImage> pulled, List<Listed> listed, Set<String> inUse) {
    Set<String> marks = Stream.of(wanted, kept, inUse).flatMap(Set::stream).collect(toSet());
    Map<String, Listed> byId =
        listed.stream().collect(toMap(Listed::id, it -> it, (one, twin) -> one));
    return pulled.stream()
        .filter(own -> !own.among(marks))
        .sorted(Comparator.comparing(PulledImage::used))
        .flatMap(
            own ->
                Stream.ofNullable(byId.get(own.id()))
                    .filter(image -> image.names().stream().allMatch(own::explains)))
        .filter(image -> image.names().stream().map(PulledImage::digest).noneMatch(marks::contains))
        .toList();
  }
}
