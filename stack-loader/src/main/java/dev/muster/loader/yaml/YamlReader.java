package dev.muster.loader.yaml;

import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.source.SourceFile;
import dev.muster.rules.InputLimits;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ReaderException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;

/**
 * Parses one file's text into {@link YamlValue} trees, resolving aliases and merge keys within size
 * limits.
 */
public final class YamlReader {
  private static final Tag RESET = new Tag("!reset");
  private static final Tag OVERRIDE = new Tag("!override");
  private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");
  // Limited because a key is copied into the path of every value below it.
  private static final int MAX_KEY_LENGTH = 1_024;
  private static final char NO_BREAK_SPACE = 0xA0;
  private static final String TOO_LARGE = "the file is too large once its aliases are expanded";

  private final SourceFile source;
  private final Diagnostics diagnostics;
  private final ExpansionLimit valueLimit =
      new ExpansionLimit(BoundedYamlComposer.MAX_VALUES, TOO_LARGE);
  private final ExpansionLimit characterLimit =
      new ExpansionLimit(2L * InputLimits.FILE_BYTES, TOO_LARGE);

  private YamlReader(SourceFile source, Diagnostics diagnostics) {
    this.source = source;
    this.diagnostics = diagnostics;
  }

  /**
   * Returns one tree for each document that is not empty.
   *
   * @throws InvalidInputException if the text is not YAML, is empty, or has a document that is not
   *     a mapping
   */
  public static List<YamlValue> documents(SourceFile source, Diagnostics diagnostics) {
    SourceFile fixed = source;
    // Each syntax fix means parsing the file again, so the total text parsed is limited.
    for (long read = 0; ; read += source.text().length()) {
      try {
        return new YamlReader(fixed, diagnostics).documents();
      } catch (MarkedYamlEngineException e) {
        Optional<SourceFile> next =
            read < InputLimits.FILE_BYTES ? YamlSyntaxFixer.fix(fixed, e) : Optional.empty();
        fixed = next.orElseThrow(() -> syntaxError(source, e));
      } catch (ReaderException e) {
        throw new InvalidInputException(
            source.locationOf(source.text().indexOf(e.getCodePoint())),
            "YAML does not allow the character U+%04X".formatted(e.getCodePoint()));
      } catch (YamlEngineException | IllegalArgumentException e) {
        // The library reports an out-of-range escape or tag without a position.
        throw new InvalidInputException(source.locationOf(0), "not valid YAML: " + e.getMessage());
      }
    }
  }

  private static InvalidInputException syntaxError(SourceFile source, MarkedYamlEngineException e) {
    String context =
        e.getContextMark()
            .map(mark -> " (" + e.getContext() + " from line " + (mark.getLine() + 1) + ")")
            .orElse("");
    SourceLocation location = BoundedYamlComposer.locationOf(source, e.getProblemMark());
    return new InvalidInputException(
        location,
        "not valid YAML: " + e.getProblem() + context + noBreakSpaceHint(source, location));
  }

  // Text pasted from a web page often has no-break spaces, and the parser fails only some lines
  // later.
  private static String noBreakSpaceHint(SourceFile source, SourceLocation errorLocation) {
    int index = source.text().indexOf(NO_BREAK_SPACE);
    if (index < 0) return "";
    int line = source.locationOf(index).line();
    return line > errorLocation.line()
        ? ""
        : "; line " + line + " has a no-break space, which is no space to YAML";
  }

  private List<YamlValue> documents() {
    List<YamlValue> documents = new ArrayList<>();
    for (var composer = new BoundedYamlComposer(source); composer.hasNext(); ) {
      Node root = composer.next();
      YamlValue document = value(root, locationOf(root), 0);
      if (document instanceof YamlValue.Null) continue;
      if (!(document instanceof YamlValue.Mapping)) {
        throw new InvalidInputException(
            document.location(), "expected a mapping with keys such as 'services'");
      }
      documents.add(document);
    }
    if (documents.isEmpty())
      throw new InvalidInputException(source.locationOf(0), "the file is empty");
    return documents;
  }

  private YamlValue value(Node node, SourceLocation location, int depth) {
    valueLimit.spend(location, 1);
    if (node.isRecursive())
      throw new InvalidInputException(location, "an alias stands within its own anchor");
    if (depth > BoundedYamlComposer.MAX_DEPTH)
      throw new ExpansionLimit.Exceeded(location, BoundedYamlComposer.TOO_DEEP);
    Tag tag = node.getTag();
    if (tag.equals(RESET)) return new YamlValue.Reset(location);
    if (tag.equals(OVERRIDE))
      return new YamlValue.Replacement(location, content(node, location, depth));
    if (tag.getValue().startsWith(Tag.PREFIX)) return content(node, location, depth);
    String cause = "unknown tag '" + tag + "'; quote a value that begins with '!'";
    return YamlValue.Invalid.report(new InvalidInputException(location, cause), diagnostics);
  }

  private YamlValue content(Node node, SourceLocation location, int depth) {
    if (node instanceof MappingNode mapping) return fields(mapping, location, depth);
    if (node instanceof SequenceNode sequence) {
      return new YamlValue.Sequence(
          location,
          sequence.getValue().stream()
              .map(item -> value(item, locationOf(item), depth + 1))
              .toList());
    }
    var scalar = (ScalarNode) node;
    characterLimit.spend(location, scalar.getValue().length());
    boolean plain = scalar.isPlain() && (scalar.isResolved() || !scalar.getTag().equals(Tag.STR));
    if (plain && NULLS.contains(scalar.getValue())) return new YamlValue.Null(location);
    return new YamlValue.Scalar(location, scalar.getValue(), plain);
  }

  private YamlValue fields(MappingNode mapping, SourceLocation location, int depth) {
    Map<String, YamlValue> fields = new LinkedHashMap<>();
    Map<String, SourceLocation> written = new HashMap<>();
    for (NodeTuple pair : mapping.getValue()) {
      SourceLocation at = locationOf(pair.getKeyNode());
      if (!(pair.getKeyNode() instanceof ScalarNode key)) {
        throw new InvalidInputException(
            at, "a key must be text; quote a value that begins with '{' or '['");
      }
      if (key.getValue().length() > MAX_KEY_LENGTH) {
        throw new InvalidInputException(
            at, "a key may have at most " + MAX_KEY_LENGTH + " characters");
      }
      characterLimit.spend(at, key.getValue().length());
      YamlValue value = value(pair.getValueNode(), at, depth + 1);
      if (key.isPlain() && key.getValue().equals("<<")) {
        applyMergeKey(value, fields);
        continue;
      }
      SourceLocation first = written.putIfAbsent(key.getValue(), at);
      if (first == null) fields.put(key.getValue(), value);
      else diagnostics.error(at, "'" + key.getValue() + "' is already set on line " + first.line());
    }
    return new YamlValue.Mapping(location, fields);
  }

  private void applyMergeKey(YamlValue merged, Map<String, YamlValue> fields) {
    for (YamlValue parent :
        merged instanceof YamlValue.Sequence list ? list.items() : List.of(merged)) {
      if (parent instanceof YamlValue.Mapping mapping)
        mapping.fields().forEach(fields::putIfAbsent);
      else diagnostics.error(merged.location(), "'<<' takes a mapping or a list of mappings");
    }
  }

  private SourceLocation locationOf(Node node) {
    return BoundedYamlComposer.locationOf(source, node.getStartMark());
  }
}
