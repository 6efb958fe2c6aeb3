package dev.muster.model.spec;

import static java.util.stream.Collectors.joining;

import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.MapEntry;
import com.google.protobuf.Message;
import dev.muster.api.v1.Arguments;
import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.rules.CpuAndMemoryFormat;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.RevisionRecord;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Describes how two service specs differ in meaning: one line for each setting, under the name that
 * it has in a stack file.
 */
public final class SpecDiff {
  private static final Map<String, String> STACK_FILE_KEYS =
      Map.ofEntries(
          Map.entry("mounts", "volumes"),
          Map.entry("health_check", "healthcheck"),
          Map.entry("update_policy", "update_config"),
          Map.entry("rollback_policy", "rollback_config"),
          Map.entry("dependencies", "depends_on"),
          Map.entry("files", "secrets and configs"),
          Map.entry("nano_cpus", "cpus"),
          Map.entry("memory_bytes", "memory"));
  // The lists whose values are printed. Others may hold a secret, or are too long for a line.
  private static final Set<String> SHOWN_LISTS =
      Set.of(
          "ports",
          "constraints",
          "spread",
          "platforms",
          "dependencies",
          "mounts",
          "networks",
          "files",
          "cap_add",
          "cap_drop",
          "dns");

  private final List<String> lines = new ArrayList<>();

  private SpecDiff() {}

  /** Values that may hold a secret, such as variables and arguments, are never shown. */
  public static List<String> between(ServiceSpec old, ServiceSpec next) {
    var diff = new SpecDiff();
    diff.compare("", normalizeWithoutImage(old), normalizeWithoutImage(next));
    if (!sameImageName(old, next)) {
      diff.lines.add(
          0, "image: " + old.getTemplate().getImage() + " -> " + next.getTemplate().getImage());
    }
    return List.copyOf(diff.lines);
  }

  /** Also says if the image's name stands for another image, or a file has another content. */
  public static List<String> between(RevisionRecord old, RevisionRecord next) {
    List<String> lines = new ArrayList<>(between(old.getSpec(), next.getSpec()));
    PinnedImage from = old.getImage();
    PinnedImage to = next.getImage();
    if (sameImageName(old.getSpec(), next.getSpec()) && !PinnedImages.same(from, to))
      lines.add(0, "image: " + PinnedImages.describe(from) + " -> " + PinnedImages.describe(to));
    lines.addAll(HookImages.changes(old, next));
    for (var file : next.getContentsMap().entrySet()) {
      if (!old.getContentsOrDefault(file.getKey(), file.getValue()).equals(file.getValue()))
        lines.add(file.getKey().replace('/', ' ') + " changed");
    }
    return lines;
  }

  public static boolean sameImageName(ServiceSpec one, ServiceSpec other) {
    return TaskTemplates.normalize(one.getTemplate())
        .getImage()
        .equals(TaskTemplates.normalize(other.getTemplate()).getImage());
  }

  private static ServiceSpec normalizeWithoutImage(ServiceSpec spec) {
    ServiceSpec.Builder normal = ServiceSpecs.normalize(spec).toBuilder();
    normal.getTemplateBuilder().clearImage();
    return normal.build();
  }

  private void compare(String path, Message old, Message next) {
    for (FieldDescriptor field : old.getDescriptorForType().getFields()) {
      String name = path + STACK_FILE_KEYS.getOrDefault(field.getName(), field.getName());
      Object before = old.getField(field);
      Object after = next.getField(field);
      if (field.isMapField()) {
        boolean ofService = old instanceof ServiceSpec;
        compareEntries(ofService ? "deploy." + name : name, entries(before), entries(after));
        continue;
      }
      boolean setOrUnset = field.hasPresence() && old.hasField(field) != next.hasField(field);
      if (before.equals(after) && !setOrUnset) continue;
      if (before instanceof TaskTemplate template) {
        compare(path, template, (Message) after);
      } else if (before instanceof ContainerSettings settings) {
        compare(path, settings, (Message) after);
      } else if (SHOWN_LISTS.contains(field.getName()) && !format(before).equals(format(after))) {
        lines.add(name + ": " + format(before) + " -> " + format(after));

      } else if (field.isRepeated() || before instanceof Arguments) {
        lines.add(name + " changed");
      } else if (before instanceof Message part
          && !(before instanceof com.google.protobuf.Duration)) {
        compare(name + ".", part, (Message) after);
      } else {
        lines.add(name + ": " + formatField(old, field) + " -> " + formatField(next, field));
      }
    }
  }

  private void compareEntries(String name, Map<String, Object> old, Map<String, Object> next) {
    Set<String> keys = new TreeSet<>(old.keySet());
    keys.addAll(next.keySet());
    for (String key : keys) {
      if (!old.containsKey(key)) lines.add(name + "." + key + " added");
      else if (!next.containsKey(key)) lines.add(name + "." + key + " removed");
      else if (!old.get(key).equals(next.get(key))) lines.add(name + "." + key + " changed");
    }
  }

  private static Map<String, Object> entries(Object field) {
    Map<String, Object> entries = new HashMap<>();
    for (Object each : (List<?>) field) {
      var entry = (MapEntry<?, ?>) each;
      entries.put(entry.getKey().toString(), entry.getValue());
    }
    return entries;
  }

  private static String formatField(Message message, FieldDescriptor field) {
    if (message instanceof Resources
        && message.getField(field) instanceof Long amount
        && amount > 0)
      return field.getNumber() == Resources.NANO_CPUS_FIELD_NUMBER
          ? CpuAndMemoryFormat.cpus(amount)
          : CpuAndMemoryFormat.bytes(amount);
    return field.hasPresence() && !message.hasField(field)
        ? "unset"
        : format(message.getField(field));
  }

  private static String format(Object value) {
    if (value instanceof List<?> list)
      return list.isEmpty() ? "none" : list.stream().map(SpecDiff::format).collect(joining(", "));
    if (value instanceof Port port) return PublishedPorts.describe(port);
    if (value instanceof Mount mount)
      return (mount.getSource().isEmpty() ? "" : mount.getSource() + ":")
          + mount.getTarget()
          + (mount.getReadOnly() ? ":ro" : "");
    if (value instanceof NetworkAttachment network)
      return network.getNetwork() + network.getAliasesList();
    if (value instanceof FileMount file)
      return "%s:%s (%d:%d, 0%o)"
          .formatted(
              file.getName(), file.getTarget(), file.getUid(), file.getGid(), file.getMode());
    if (value instanceof Dependency other)
      return other.getService() + " " + format(other.getCondition().getValueDescriptor());
    if (value instanceof com.google.protobuf.Duration length)
      return ProtoTimes.describe(ProtoTimes.duration(length));
    if (value instanceof EnumValueDescriptor constant) {
      // For example, FAILURE_ACTION_PAUSE of the enum FailureAction becomes "pause".
      String prefix = constant.getType().getName().replaceAll("(?<=.)(?=[A-Z])", "_") + "_";
      return constant
          .getName()
          .substring(prefix.length())
          .toLowerCase(Locale.ROOT)
          .replace('_', '-');
    }
    return value.equals("") ? "unset" : value.toString();
  }
}
