package dev.muster.dockerapi.spec;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.muster.api.v1.Arguments;
import dev.muster.api.v1.HealthCheck;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.rules.ContainerSettingsNormalizer;
import java.util.List;
import java.util.stream.Stream;

/**
 * Applies a Docker client's edit to a service's spec, as a three-way merge. The client saw only what Docker's spec can express, so every field that it did not change keeps its stored value.
 */
public final class SpecEditMerger {
  private SpecEditMerger() {}

  /**
   * Returns the stored spec with the client's changes.
   *
   * @param seen the stored spec after a round trip through Docker's form
   * @param sent the client's new spec, converted to Muster's form
   */
  public static ServiceSpec apply(ServiceSpec real, ServiceSpec seen, ServiceSpec sent) {
    ServiceSpec.Builder comparable = real.toBuilder();
    comparable
        .getTemplateBuilder()
        .setContainer(ContainerSettingsNormalizer.normal(real.getTemplate().getContainer()));
    return (ServiceSpec) merge(comparable.build(), seen, sent);
  }

  private static Message merge(Message real, Message seen, Message sent) {
    Message.Builder result = real.toBuilder();
    for (FieldDescriptor field : real.getDescriptorForType().getFields()) {
      Object was = real.getField(field);
      Object before = seen.getField(field);
      Object after = sent.getField(field);
      boolean cleared = field.hasPresence() && !sent.hasField(field);
      if (before.equals(after) && cleared == (field.hasPresence() && !seen.hasField(field)))
        continue;
      Object next = after;
      if (field.isRepeated() && !field.isMapField())
        next = items(field, (List<?>) was, (List<?>) before, (List<?>) after);
      else if (after instanceof Message part && !atomic(part))
        next = merge((Message) was, (Message) before, part);
      if (cleared
          && (!(next instanceof Message part) || part.getAllFields().isEmpty() || whole(part)))
        result.clearField(field);
      else result.setField(field, next);
    }
    return result.build();
  }

  private static boolean atomic(Message part) {
    return part instanceof Arguments || part instanceof com.google.protobuf.Duration;
  }

  /**
   * Docker's spec expresses these messages fully, so a client that clears one clears all of it.
   */
  private static boolean whole(Message part) {
    return part instanceof UpdatePolicy
        || part instanceof RestartPolicy
        || part instanceof HealthCheck;
  }

  private static List<?> items(FieldDescriptor field, List<?> real, List<?> seen, List<?> sent) {
    if (field.getName().equals("security_opt"))
      return Stream.concat(real.stream().filter(option -> !seen.contains(option)), sent.stream())
          .toList();
    if (field.getJavaType() != FieldDescriptor.JavaType.MESSAGE) return sent;
    List<Message> after = parts(sent);
    return after.stream()
        .flatMap(item -> meant(item, parts(real), parts(seen), after).stream())
        .distinct()
        .toList();
  }

  /**
   * Merges a sent item with its stored items. There may be several, since ports that differ only in host address look the same to a client.
   */
  private static List<Message> meant(
      Message item, List<Message> real, List<Message> seen, List<Message> sent) {
    Stream<Message> unchanged = seen.stream().filter(old -> ListItemMatcher.same(old, item));
    Stream<Message> changed =
        seen.stream()
            .filter(old -> sent.stream().noneMatch(kept -> ListItemMatcher.same(kept, old)))
            .filter(old -> ListItemMatcher.succeeds(item, old));
    List<Message> found =
        Stream.concat(unchanged, changed)
            .limit(1)
            .flatMap(
                old ->
                    real.stream()
                        .filter(was -> ListItemMatcher.same(was, old))
                        .map(was -> merge(withoutRange(was, item), old, item)))
            .toList();
    return found.isEmpty() ? List.of(item) : found;
  }

  /**
   * A port range is shown as "any free port", so a port that the client sends replaces it all.
   */
  private static Message withoutRange(Message real, Message sent) {
    return real instanceof Port port && ((Port) sent).getPublished() != 0
        ? port.toBuilder().clearPublishedEnd().build()
        : real;
  }

  private static List<Message> parts(List<?> items) {
    return items.stream().map(Message.class::cast).toList();
  }
}
