package dev.muster.loader.values;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Doubles;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.schema.ComposeSchema;
import dev.muster.loader.schema.MergeRule;
import dev.muster.loader.schema.OverrideMerger;
import dev.muster.loader.yaml.PlainScalarParser;
import dev.muster.loader.yaml.YamlValue;
import dev.muster.rules.ProtoTimes;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A position in the YAML tree: a value with its key path, and typed accessors. An accessor throws
 * {@link InvalidInputException} for an invalid value. The nearest enclosing {@link #read}, {@link
 * #forEachItem} or {@link #forEachField} records the error, and reading continues.
 */
public record YamlCursor(String path, YamlValue value, Diagnostics diagnostics) {
  // Linux cannot start a program with a longer argument or environment variable.
  private static final int MAX_TEXT_LENGTH = 128 << 10;
  private static final Set<String> YES = Set.of("true", "yes", "y", "on");
  private static final Set<String> NO = Set.of("false", "no", "n", "off");

  public SourceLocation location() {
    return value.location();
  }

  public InvalidInputException invalid(String cause) {
    if (value instanceof YamlValue.Invalid broken) return broken.error();
    return new InvalidInputException(location(), path + ": " + cause);
  }

  /** Records an error without throwing, so that the caller can continue reading this value. */
  public void error(String cause) {
    diagnostics.error(invalid(cause));
  }

  public void warn(String cause) {
    diagnostics.warn(location(), path + ": " + cause);
  }

  public boolean isNull() {
    return value instanceof YamlValue.Null;
  }

  public boolean isText() {
    return value instanceof YamlValue.Scalar;
  }

  public boolean isMapping() {
    return value instanceof YamlValue.Mapping;
  }

  /** Looks up a key of this mapping. A key whose value is null counts as absent. */
  public Optional<YamlCursor> find(String key) {
    return Optional.ofNullable(fields().get(key))
        .map(found -> child(key, found))
        .filter(found -> !found.isNull());
  }

  /** Like {@link #find}, for a key of the long syntax: a value in the short syntax has none. */
  public Optional<YamlCursor> option(String key) {
    return isMapping() ? find(key) : Optional.empty();
  }

  /** The long syntax's main key, or this value itself if it is in the short syntax. */
  public YamlCursor selfOr(String key) {
    return isMapping() ? required(key) : this;
  }

  /**
   * Like {@link #read}, but skips an empty string, as an unset variable gives, so that the default
   * applies.
   */
  public void readUnlessEmpty(String key, Consumer<YamlCursor> reader) {
    read(
        key,
        found -> {
          if (!found.text().isEmpty()) reader.accept(found);
        });
  }

  public YamlCursor required(String key) {
    return find(key).orElseThrow(() -> invalid("'" + key + "' is missing"));
  }

  public void read(String key, Consumer<YamlCursor> reader) {
    find(key).ifPresent(found -> found.attempt(reader));
  }

  /** Reads each item of the list under this key, if there is one. */
  public void readItems(String key, Consumer<YamlCursor> reader) {
    read(key, list -> list.forEachItem(reader));
  }

  /** Reads each field of the mapping under this key, if there is one. */
  public void readFields(String key, BiConsumer<String, YamlCursor> reader) {
    read(key, mapping -> mapping.forEachField(reader));
  }

  public void forEachField(BiConsumer<String, YamlCursor> reader) {
    fields().forEach((key, found) -> child(key, found).attempt(field -> reader.accept(key, field)));
  }

  public void forEachItem(Consumer<YamlCursor> reader) {
    if (isNull()) return;
    if (!(value instanceof YamlValue.Sequence list)) throw invalid("expected a list");
    for (int i = 0; i < list.boundedItems().size(); i++) {
      new YamlCursor(path + "[" + i + "]", list.items().get(i), diagnostics).attempt(reader);
    }
  }

  /** This value as a list, where a single item may stand for a list of one. */
  public YamlCursor asList() {
    return normalized(MergeRule.LIST);
  }

  /** This value as a mapping, where a list of NAME=value may stand for one. */
  public YamlCursor asPairs() {
    return normalized(MergeRule.PAIRS);
  }

  /** Returns this value in the one shape that the rule gives it. */
  public YamlCursor normalized(MergeRule rule) {
    YamlValue normal = rule.normalize(value);
    if (rule != MergeRule.LIST && normal instanceof YamlValue.Sequence list) {
      for (YamlValue item : list.items()) {
        if (item instanceof YamlValue.Mapping) {
          throw with(item).invalid("an item must be text; quote it if it holds ': '");
        }
      }
    }
    return with(normal);
  }

  /** Resolves !reset and !override, for a value that is read before the files are merged. */
  public YamlCursor resolveTags() {
    YamlValue plain =
        value instanceof YamlValue.Reset
            ? new YamlValue.Null(location())
            : OverrideMerger.resolveTags(value);
    return with(plain);
  }

  public Map<String, YamlValue> fields() {
    if (value instanceof YamlValue.Mapping mapping) return mapping.fields();
    if (isNull()) return Map.of();
    throw invalid("expected a mapping");
  }

  public String text() {
    if (!(value instanceof YamlValue.Scalar scalar)) throw invalid("expected a single value");
    String text = scalar.text();
    if (text.length() > MAX_TEXT_LENGTH) {
      throw invalid("a value may have at most " + MAX_TEXT_LENGTH + " characters");
    }
    // YAML escapes can produce both. A process cannot be given a NUL, and protobuf cannot encode a
    // lone surrogate.
    if (text.codePoints().anyMatch(c -> c == 0 || Character.getType(c) == Character.SURROGATE)) {
      throw invalid("a value cannot hold a NUL character or half of a surrogate pair");
    }
    return text;
  }

  public List<String> texts() {
    List<String> texts = new ArrayList<>();
    forEachItem(item -> texts.add(item.text()));
    return texts;
  }

  /**
   * Returns the text with unquoted numbers and booleans reformatted as Compose does, and warns if
   * that changes it.
   */
  public String scalarText() {
    String written = text();
    String reformatted = PlainScalarParser.canonicalText((YamlValue.Scalar) value);
    if (!reformatted.equals(written)) {
      warn("YAML reads " + written + " as " + reformatted + "; quote it to keep it as written");
    }
    return reformatted;
  }

  public boolean asBoolean() {
    String word = text().toLowerCase(Locale.ROOT);
    if (YES.contains(word) || NO.contains(word)) return YES.contains(word);
    throw invalid("'" + text() + "' is neither true nor false");
  }

  public int count() {
    return count(Integer.MAX_VALUE);
  }

  public int count(int max) {
    String written = text();
    Integer number = Ints.tryParse(PlainScalarParser.canonicalText((YamlValue.Scalar) value));
    if (number != null && number >= 0 && number <= max) return number;
    throw invalid("'" + written + "' is not a whole number from 0 to " + max);
  }

  public long integer() {
    String written = text();
    Object typed = PlainScalarParser.parse((YamlValue.Scalar) value);
    if (typed instanceof Double number && number == Math.rint(number) && Math.abs(number) < 1e18) {
      return number.longValue();
    }
    Long number = Longs.tryParse(typed.toString());
    if (number != null) return number;
    throw invalid("'" + written + "' is not a whole number");
  }

  public double decimal() {
    Double number = Doubles.tryParse(text());
    if (number != null && Float.isFinite(number.floatValue())) return number;
    throw invalid("'" + text() + "' is not a number such as 0.5");
  }

  /** Like {@link #bytes}, but also accepts -1 for no limit. */
  public long bytesOrUnlimited() {
    return text().equals("-1") ? -1 : bytes();
  }

  public long bytes() {
    String written = text();
    boolean number = PlainScalarParser.parse((YamlValue.Scalar) value) instanceof Number;
    return QuantityParser.bytes(number ? Long.toString(integer()) : written)
        .orElseThrow(() -> invalid("'" + written + "' is not a size such as 512k or 1.5g"));
  }

  /**
   * Reads file permissions. As in Compose, they are octal if quoted or written with a leading 0.
   */
  public int mode() {
    if (!(value instanceof YamlValue.Scalar scalar && scalar.plain()) || text().startsWith("0")) {
      return QuantityParser.mode(text())
          .orElseThrow(() -> invalid("'" + text() + "' is not a mode such as 0440"));
    }
    int bits = count(07777);
    warn("read as a decimal number, as in Compose; begin an octal one with 0");
    return bits;
  }

  /**
   * Parses the text with a function that rejects it by throwing {@link IllegalArgumentException}
   * with a reason.
   */
  public <T> T parseWith(Function<String, T> rule) {
    try {
      return rule.apply(text());
    } catch (IllegalArgumentException e) {
      throw invalid(requireNonNull(e.getMessage()));
    }
  }

  public com.google.protobuf.Duration duration() {
    return QuantityParser.duration(text())
        .map(ProtoTimes::proto)
        .orElseThrow(() -> invalid("'" + text() + "' is not a duration such as 10s or 1m30s"));
  }

  public <T> T choice(Map<String, T> choices) {
    return choice(text(), choices);
  }

  /** Looks up a word that is only a part of this value's text, such as a port's protocol. */
  public <T> T choice(String word, Map<String, T> choices) {
    T chosen = choices.get(word);
    if (chosen != null) return chosen;
    throw invalid(
        "'" + word + "' is not one of " + String.join(", ", new TreeSet<>(choices.keySet())));
  }

  /** Another value at the same key path. */
  public YamlCursor with(YamlValue other) {
    return new YamlCursor(path, other, diagnostics);
  }

  private YamlCursor child(String key, YamlValue found) {
    return new YamlCursor(ComposeSchema.join(path, key), found, diagnostics);
  }

  private void attempt(Consumer<YamlCursor> reader) {
    diagnostics.attempt(() -> reader.accept(this));
  }
}
