package dev.muster.loader;

import dev.muster.loader.schema.ComposeSchema;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Present;
import org.snakeyaml.engine.v2.api.lowlevel.Serialize;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;
import org.snakeyaml.engine.v2.schema.CoreSchema;

/**
 * A stack's files merged into one document, with every short syntax expanded.
 *
 * @param json maps, lists, strings, numbers, booleans and nulls, as in "docker compose config"
 * @param warnings each as "FILE:LINE: cause"
 */
public record RenderedComposeFile(Map<String, @Nullable Object> json, List<String> warnings) {
  // Strings that need no quotes: no YAML version reads them as a number, time, boolean or null.
  private static final Pattern SAFE_UNQUOTED =
      Pattern.compile("(?i)(?!(y|n|yes|no|on|off|true|false|null)\\z)[a-z/_][ -~]*");
  private static final Pattern THROTTLE = Pattern.compile("services\\..*\\.blkio_config\\.\\w+");
  private static final Pattern SERVICE = Pattern.compile("services\\.[^.]*");

  /**
   * Returns one stack file that is equivalent to the original files, without the quirks that only
   * Compose's JSON has.
   */
  public String yaml() {
    DumpSettings settings =
        DumpSettings.builder()
            .setSchema(new CoreSchema())
            .setSplitLines(false)
            .setIndicatorIndent(2)
            .setIndentWithIndicator(true)
            .build();
    return new Present(settings)
        .emitToString(new Serialize(settings).serializeOne(node(json, "")).iterator());
  }

  private static Node node(@Nullable Object value, String path) {
    if (value instanceof Map<?, ?> mapping) {
      List<NodeTuple> pairs = new ArrayList<>();
      mapping.forEach(
          (written, child) -> {
            // Keys are not interpolated, so their dollar signs must not be doubled.
            String key = written.toString().replace("$$", "$");
            if (THROTTLE.matcher(path).matches()) key = key.toLowerCase(Locale.ROOT);
            if (child == null && SERVICE.matcher(path).matches()) return;
            pairs.add(new NodeTuple(text(key), node(child, ComposeSchema.join(path, key))));
          });
      return new MappingNode(Tag.MAP, pairs, FlowStyle.BLOCK);
    }
    if (value instanceof List<?> items) {
      return new SequenceNode(
          Tag.SEQ, items.stream().map(item -> node(item, path)).toList(), FlowStyle.BLOCK);
    }
    if (value instanceof String text) return text(text);
    Tag tag =
        value == null
            ? Tag.NULL
            : value instanceof Boolean ? Tag.BOOL : value instanceof Double ? Tag.FLOAT : Tag.INT;
    return new ScalarNode(tag, String.valueOf(value), ScalarStyle.PLAIN);
  }

  private static Node text(String text) {
    return new ScalarNode(
        Tag.STR,
        text,
        SAFE_UNQUOTED.matcher(text).matches() ? ScalarStyle.PLAIN : ScalarStyle.DOUBLE_QUOTED);
  }
}
