package dev.muster.loader.yaml;

import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.source.SourceFile;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.comments.CommentLine;
import org.snakeyaml.engine.v2.common.Anchor;
import org.snakeyaml.engine.v2.composer.Composer;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.parser.ParserImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;
import org.snakeyaml.engine.v2.schema.FailsafeSchema;

/**
 * SnakeYAML's composer with limits on depth and node count, so that a file cannot overflow the
 * stack or fill the heap.
 */
final class BoundedYamlComposer extends Composer {
  static final int MAX_DEPTH = 64;
  static final int MAX_VALUES = 250_000;
  static final String TOO_DEEP = "values are nested more than " + MAX_DEPTH + " deep";

  private final SourceFile source;
  private final ExpansionLimit nodeLimit =
      new ExpansionLimit(MAX_VALUES, "the file holds more than " + MAX_VALUES + " keys and values");
  private int depth;

  BoundedYamlComposer(SourceFile source) {
    this(source, settings(source));
  }

  private BoundedYamlComposer(SourceFile source, LoadSettings settings) {
    super(settings, new ParserImpl(settings, new StreamReader(settings, source.text())));
    this.source = source;
  }

  private static LoadSettings settings(SourceFile source) {
    return LoadSettings.builder()
        // Types and merge keys are left to YamlReader, which reads them as Compose does.
        .setSchema(new FailsafeSchema())
        // YamlReader rejects such keys itself, because the library's error has no line number.
        .setAllowNonScalarKeys(true)
        // Real files use many aliases, so YamlReader limits their expanded size instead.
        .setMaxAliasesForCollections(MAX_VALUES)
        .setCodePointLimit(Integer.MAX_VALUE)
        // Use one buffer, because a scalar that spans several is copied once for each.
        .setBufferSize(source.text().length() + 1)
        .build();
  }

  static SourceLocation locationOf(SourceFile source, Optional<Mark> mark) {
    return new SourceLocation(
        source.name(), mark.map(Mark::getLine).orElse(0) + 1, source.folder());
  }

  @Override
  protected Node composeScalarNode(Optional<Anchor> anchor, List<CommentLine> comments) {
    return composeWithinLimits(() -> super.composeScalarNode(anchor, comments));
  }

  @Override
  protected SequenceNode composeSequenceNode(Optional<Anchor> anchor) {
    return composeWithinLimits(() -> super.composeSequenceNode(anchor));
  }

  @Override
  protected Node composeMappingNode(Optional<Anchor> anchor) {
    return composeWithinLimits(() -> super.composeMappingNode(anchor));
  }

  private <N extends Node> N composeWithinLimits(Supplier<N> compose) {
    SourceLocation location = locationOf(source, parser.peekEvent().getStartMark());
    nodeLimit.spend(location, 1);
    if (++depth > MAX_DEPTH) throw new ExpansionLimit.Exceeded(location, TOO_DEEP);
    N node = compose.get();
    depth--;
    return node;
  }
}
