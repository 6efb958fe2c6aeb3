package dev.muster.dockerapi.spec;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.muster.api.v1.Arguments;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.HealthCheck;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.rules.ContainerSettingsNormalizer;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Applies a Docker client's edit to a service's spec, as a three-way merge. The client saw only
 * what Docker's spec can express, so every field that it did not change keeps its stored value.
 */
public final class ThreeWaySpecMerger {
  private ThreeWaySpecMerger() {}

  /**
   * Returns the stored spec with the client's changes.
   *
   * @param seen the stored spec after a round trip through Docker's form
   * @param sent the client's new spec, converted to Muster's form
   */
  public static ServiceSpec apply(ServiceSpec stored, ServiceSpec seen, ServiceSpec sent) {
    ServiceSpec.Builder comparable = stored.toBuilder();
    comparable
        .getTemplateBuilder()
        .setContainer(ContainerSettingsNormalizer.normalize(stored.getTemplate().getContainer()));
    return (ServiceSpec) merge(comparable.build(), seen, sent);
  }

  private static Message merge(Message stored, Message seen, Message sent) {
    Message.Builder result = stored.toBuilder();
    for (FieldDescriptor field : stored.getDescriptorForType().getFields()) {
      Object storedValue = stored.getField(field);
      Object before = seen.getField(field);
      Object after = sent.getField(field);
      boolean cleared = field.hasPresence() && !sent.hasField(field);
      if (before.equals(after) && cleared == (field.hasPresence() && !seen.hasField(field)))
        continue;
      Object next = after;
      if (field.isRepeated() && !field.isMapField())
        next = items(field, (List<?>) storedValue, (List<?>) before, (List<?>) after);
      else if (after instanceof Message part && !isAtomic(part))
        next = merge((Message) storedValue, (Message) before, part);
      if (cleared
          && (!(next instanceof Message part)
              || part.getAllFields().isEmpty()
              || isFullyExpressible(part))) result.clearField(field);
      else result.setField(field, next);
    }
    return result.build();
  }

  private static boolean isAtomic(Message part) {
    return part instanceof Arguments || part instanceof com.google.protobuf.Duration;
  }

  /** Docker's spec expresses these messages fully, so a client that clears one clears all of it. */
  private static boolean isFullyExpressible(Message part) {
    return part instanceof UpdatePolicy
        || part instanceof RestartPolicy
        || part instanceof HealthCheck;
  }

  private static List<?> items(FieldDescriptor field, List<?> stored, List<?> seen, List<?> sent) {
    if (field.getName().equals("security_opt"))
      return Stream.concat(stored.stream().filter(option -> !seen.contains(option)), sent.stream())
          .toList();
    if (field.getJavaType() != FieldDescriptor.JavaType.MESSAGE) return sent;
    List<Message> after = asMessages(sent);
    return after.stream()
        .flatMap(item -> mergeItem(item, asMessages(stored), asMessages(seen), after).stream())
        .distinct()
        .toList();
  }

  /**
   * Merges a sent item with its stored items. There may be several, since ports that differ only in
   * host address look the same to a client.
   */
  private static List<Message> mergeItem(
      Message item, List<Message> stored, List<Message> seen, List<Message> sent) {
    Stream<Message> unchanged = seen.stream().filter(old -> isSameItem(old, item));
    Stream<Message> changed =
        seen.stream()
            .filter(old -> sent.stream().noneMatch(kept -> isSameItem(kept, old)))
            .filter(old -> isEditOf(item, old));
    Optional<Message> old = Stream.concat(unchanged, changed).findFirst();
    if (old.isEmpty()) return List.of(item);
    List<Message> found =
        stored.stream()
            .filter(one -> isSameItem(one, old.get()))
            .map(one -> merge(withoutRange(one, item), old.get(), item))
            .toList();
    return found.isEmpty() ? List.of(item) : found;
  }

  /** A port range is shown as "any free port", so a port that the client sends replaces it all. */
  private static Message withoutRange(Message stored, Message sent) {
    return stored instanceof Port port && ((Port) sent).getPublished() != 0
        ? port.toBuilder().clearPublishedEnd().build()
        : stored;
  }

  private static List<Message> asMessages(List<?> items) {
    return items.stream().map(Message.class::cast).toList();
  }

  /** Whether a client would call them the same. Position is no guide: clients sort the lists. */
  private static boolean isSameItem(Message one, Message other) {
    return identity(one).equals(identity(other));
  }

  /** Whether an item that the client added is an edited version of an item that it removed. */
  private static boolean isEditOf(Message added, Message removed) {
    if (added instanceof Port port && removed instanceof Port old)
      return port.getProtocol() == old.getProtocol()
          && (port.getTarget() == old.getTarget()
              || (port.getPublished() != 0 && port.getPublished() == old.getPublished()));
    return added instanceof Mount mount
        && removed instanceof Mount old
        && mount.getType() == old.getType()
        && !mount.getSource().isEmpty()
        && mount.getSource().equals(old.getSource());
  }

  private static Object identity(Message item) {
    if (item instanceof Port port) return SwarmSpecWriter.port(port);
    if (item instanceof Mount mount)
      return List.of(mount.getType(), mount.getSource(), mount.getTarget());
    if (item instanceof FileMount file)
      return List.of(file.getKind(), file.getName(), file.getTarget());
    return item instanceof NetworkAttachment on ? on.getNetwork() : item;
  }
}
