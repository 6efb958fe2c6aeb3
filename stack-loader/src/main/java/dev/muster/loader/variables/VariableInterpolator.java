package dev.muster.loader.variables;

import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.yaml.YamlValue;
import dev.muster.rules.InputLimits;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Expands $NAME, ${NAME}, and ${NAME:-word} and the other operators (-, +, ?). $$ is a literal
 * dollar sign.
 */
public final class VariableInterpolator {
  private static final int MAX_DEPTH = 32;
  private static final Pattern NAME = Pattern.compile("[A-Za-z_]\\w*");
  private static final Pattern BRACED =
      Pattern.compile("([A-Za-z_]\\w*+)(?:(:?)([-+?])(.*))?", Pattern.DOTALL);

  private final Function<String, @Nullable String> variables;
  private final Diagnostics diagnostics;
  private final ExpansionLimit expansionLimit;
  // The interpolator that was applied to each file, since an included file has its own variables.
  private final Map<SourceLocation, VariableInterpolator> byFile;

  public VariableInterpolator(Map<String, String> variables, Diagnostics diagnostics) {
    this(
        variables::get,
        diagnostics,
        new ExpansionLimit(
            2L * InputLimits.FILE_BYTES, "the text is too large once variables are filled in"),
        new HashMap<>());
  }

  private VariableInterpolator(
      Function<String, @Nullable String> variables,
      Diagnostics diagnostics,
      ExpansionLimit expansionLimit,
      Map<SourceLocation, VariableInterpolator> byFile) {
    this.byFile = byFile;
    this.variables = variables;
    this.diagnostics = diagnostics;
    this.expansionLimit = expansionLimit;
  }

  /**
   * Returns an interpolator that falls back on the given map, and sees later changes to that map.
   */
  public VariableInterpolator withFallback(Map<String, String> more) {
    return new VariableInterpolator(
        name -> lookUp(name).orElseGet(() -> more.get(name)), diagnostics, expansionLimit, byFile);
  }

  Diagnostics diagnostics() {
    return diagnostics;
  }

  public VariableInterpolator withoutVariables() {
    return new VariableInterpolator(name -> null, diagnostics, expansionLimit, byFile);
  }

  /**
   * Looks a variable up in the scope of the file at this location, which has been through {@link
   * #apply}. For names written without a value, as in "environment".
   */
  public Optional<String> valueInFile(String name, SourceLocation location) {
    return byFile.getOrDefault(location.wholeFile(), this).valueOf(name, location);
  }

  public Optional<String> valueOf(String name, SourceLocation location) {
    Optional<String> value = lookUp(name);
    expansionLimit.spend(location, value.orElse("").length());
    return value;
  }

  /**
   * Charges an env file to the expansion limit, because many services may each read the same file.
   */
  public void charge(String text, SourceLocation location) {
    expansionLimit.spend(location, text.length() / 4);
  }

  private Optional<String> lookUp(String name) {
    return Optional.ofNullable(variables.apply(name));
  }

  /** Expands the variables in every value of a tree, but not in its keys. */
  public YamlValue apply(YamlValue tree) {
    byFile.put(tree.location().wholeFile(), this);
    return apply(tree, new ArrayDeque<>());
  }

  private YamlValue apply(YamlValue value, Deque<String> keys) {
    if (value instanceof YamlValue.Mapping mapping) {
      Map<String, YamlValue> fields = new LinkedHashMap<>();
      for (Map.Entry<String, YamlValue> field : mapping.fields().entrySet()) {
        keys.addLast(field.getKey());
        fields.put(field.getKey(), apply(field.getValue(), keys));
        keys.removeLast();
      }
      return new YamlValue.Mapping(mapping.location(), fields);
    }
    if (!(value instanceof YamlValue.Scalar scalar))
      return value.withChildren(item -> apply(item, keys));
    if (!scalar.text().contains("$")) return scalar;
    try {
      return new YamlValue.Scalar(
          scalar.location(), expand(scalar.text(), scalar.location()), false);
    } catch (InvalidInputException e) {
      String cause = String.join(".", keys) + ": " + e.getMessage();
      return YamlValue.Invalid.report(new InvalidInputException(e.location(), cause), diagnostics);
    }
  }

  String expand(String text, SourceLocation location) {
    return expand(text, location, 0);
  }

  private String expand(String text, SourceLocation location, int depth) {
    if (depth > MAX_DEPTH) {
      throw new InvalidInputException(
          location, "variables are nested more than " + MAX_DEPTH + " deep");
    }
    var result = new StringBuilder();
    Matcher name = NAME.matcher(text);
    int at = 0;
    for (int dollar = text.indexOf('$'); dollar >= 0; dollar = text.indexOf('$', at)) {
      result.append(text, at, dollar);
      at = dollar + 1;
      if (text.startsWith("{", at)) {
        int close = closingBrace(text, at, location);
        result.append(expandBraced(text.substring(at + 1, close), location, depth));
        at = close + 1;
      } else if (name.region(at, text.length()).lookingAt()) {
        result.append(valueOrBlank(name.group(), location));
        at = name.end();
      } else {
        result.append('$');
        if (text.startsWith("$", at)) at++;
      }
    }
    return result.append(text, at, text.length()).toString();
  }

  private String expandBraced(String expression, SourceLocation location, int depth) {
    Matcher parts = BRACED.matcher(expression);
    if (!parts.matches()) {
      throw new InvalidInputException(
          location, "'${" + expression + "}' is not a variable; write $$ for a dollar sign");
    }
    String name = parts.group(1);
    String operator = parts.group(3);
    if (operator == null) return valueOrBlank(name, location);
    boolean emptyIsSet = parts.group(2).isEmpty();
    Optional<String> value = valueOf(name, location).filter(set -> emptyIsSet || !set.isEmpty());
    Supplier<String> word = () -> expand(parts.group(4), location, depth + 1);
    return switch (operator) {
      case "-" -> value.orElseGet(word);
      case "+" -> value.isPresent() ? word.get() : "";
      default -> value.orElseThrow(() -> missingVariableError(name, word.get(), location));
    };
  }

  private static InvalidInputException missingVariableError(
      String name, String why, SourceLocation location) {
    return new InvalidInputException(
        location, "the variable " + name + " needs a value" + (why.isEmpty() ? "" : ": " + why));
  }

  private String valueOrBlank(String name, SourceLocation location) {
    Optional<String> value = valueOf(name, location);
    if (value.isEmpty())
      diagnostics.warn(location, "the variable " + name + " is not set, so it is empty");
    return value.orElse("");
  }

  private static int closingBrace(String text, int opening, SourceLocation location) {
    int open = 0;
    for (int at = opening; at < text.length(); at++) {
      if (text.charAt(at) == '{') open++;
      if (text.charAt(at) == '}' && --open == 0) return at;
    }
    // The braces are unbalanced. As in Compose, the last closing brace ends the expression.
    int last = text.lastIndexOf('}');
    if (last > opening) return last;
    throw new InvalidInputException(location, "'${' is not closed; write $$ for a dollar sign");
  }
}
