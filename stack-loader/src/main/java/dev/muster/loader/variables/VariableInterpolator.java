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
 * Expands $NAME, ${NAME}, and ${NAME:-word} and the other operators (-, +, ?). $$ is a literal dollar sign.
 */
public final class VariableInterpolator {
  private static final int DEEPEST = 32;
  private static final Pattern NAME = Pattern.compile("[A-Za-z_]\\w*");
  private static final Pattern BRACED =
      Pattern.compile("([A-Za-z_]\\w*+)(?:(:?)([-+?])(.*))?", Pattern.DOTALL);

  private final Function<String, @Nullable String> variables;
  private final Diagnostics findings;
  private final ExpansionLimit growth;
  // The interpolator that was applied to each file, since an included file has its own variables.
  private final Map<SourceLocation, VariableInterpolator> ofFiles;

  public VariableInterpolator(Map<String, String> variables, Diagnostics findings) {
    this(
        variables::get,
        findings,
        new ExpansionLimit(
            2L * InputLimits.FILE_BYTES, "the text is too large once variables are filled in"),
        new HashMap<>());
  }

  private VariableInterpolator(
      Function<String, @Nullable String> variables,
      Diagnostics findings,
      ExpansionLimit growth,
      Map<SourceLocation, VariableInterpolator> ofFiles) {
    this.ofFiles = ofFiles;
    this.variables = variables;
    this.findings = findings;
    this.growth = growth;
  }

  /**
   * Returns an interpolator that falls back on the given map, and sees later changes to that map.
   */
  public VariableInterpolator orElse(Map<String, String> more) {
    return new VariableInterpolator(
        name -> lookUp(name).orElseGet(() -> more.get(name)), findings, growth, ofFiles);
  }

  public VariableInterpolator blank() {
    return new VariableInterpolator(name -> null, findings, growth, ofFiles);
  }

  /**
   * Looks a variable up in the scope of the file at this location, which has been through {@link #apply}. For names written without a value, as in "environment".
   */
  public Optional<String> inFile(String name, SourceLocation place) {
    return ofFiles.getOrDefault(place.wholeFile(), this).valueOf(name, place);
  }

  public Optional<String> valueOf(String name, SourceLocation place) {
    Optional<String> value = lookUp(name);
    growth.spend(place, value.orElse("").length());
    return value;
  }

  /**
   * Charges an env file to the expansion limit, because many services may each read the same file.
   */
  public void payFor(String text, SourceLocation place) {
    growth.spend(place, text.length() / 4);
  }

  private Optional<String> lookUp(String name) {
    return Optional.ofNullable(variables.apply(name));
  }

  /**
   * Expands the variables in every value of a tree, but not in its keys.
   */
  public YamlValue apply(YamlValue tree) {
    ofFiles.put(tree.place().wholeFile(), this);
    return apply(tree, new ArrayDeque<>());
  }

  private YamlValue apply(YamlValue value, Deque<String> keys) {
    if (value instanceof YamlValue.Fields mapping) {
      Map<String, YamlValue> fields = new LinkedHashMap<>();
      for (Map.Entry<String, YamlValue> field : mapping.fields().entrySet()) {
        keys.addLast(field.getKey());
        fields.put(field.getKey(), apply(field.getValue(), keys));
        keys.removeLast();
      }
      return new YamlValue.Fields(mapping.place(), fields);
    }
    if (!(value instanceof YamlValue.Text scalar))
      return value.withChildren(item -> apply(item, keys));
    if (!scalar.text().contains("$")) return scalar;
    try {
      return new YamlValue.Text(scalar.place(), expand(scalar.text(), scalar.place()), false);
    } catch (InvalidInputException e) {
      String cause = String.join(".", keys) + ": " + e.getMessage();
      return YamlValue.Broken.reporting(new InvalidInputException(e.place(), cause), findings);
    }
  }

  String expand(String text, SourceLocation place) {
    return expand(text, place, 0);
  }

  private String expand(String text, SourceLocation place, int depth) {
    if (depth > DEEPEST) {
      throw new InvalidInputException(place, "variables are nested more than " + DEEPEST + " deep");
    }
    var result = new StringBuilder();
    Matcher name = NAME.matcher(text);
    int at = 0;
    for (int dollar = text.indexOf('$'); dollar >= 0; dollar = text.indexOf('$', at)) {
      result.append(text, at, dollar);
      at = dollar + 1;
      if (text.startsWith("{", at)) {
        int close = closingBrace(text, at, place);
        result.append(braced(text.substring(at + 1, close), place, depth));
        at = close + 1;
      } else if (name.region(at, text.length()).lookingAt()) {
        result.append(valueOrBlank(name.group(), place));
        at = name.end();
      } else {
        result.append('$');
        if (text.startsWith("$", at)) at++;
      }
    }
    return result.append(text, at, text.length()).toString();
  }

  private String braced(String expression, SourceLocation place, int depth) {
    Matcher parts = BRACED.matcher(expression);
    if (!parts.matches()) {
      throw new InvalidInputException(
          place, "'${" + expression + "}' is not a variable; write $$ for a dollar sign");
    }
    String name = parts.group(1);
    String operator = parts.group(3);
    if (operator == null) return valueOrBlank(name, place);
    boolean emptyCounts = parts.group(2).isEmpty();
    Optional<String> value = valueOf(name, place).filter(set -> emptyCounts || !set.isEmpty());
    Supplier<String> word = () -> expand(parts.group(4), place, depth + 1);
    return switch (operator) {
      case "-" -> value.orElseGet(word);
      case "+" -> value.isPresent() ? word.get() : "";
      default -> value.orElseThrow(() -> missing(name, word.get(), place));
    };
  }

  private static InvalidInputException missing(String name, String why, SourceLocation place) {
    return new InvalidInputException(
        place, "the variable " + name + " needs a value" + (why.isEmpty() ? "" : ": " + why));
  }

  private String valueOrBlank(String name, SourceLocation place) {
    Optional<String> value = valueOf(name, place);
    if (value.isEmpty())
      findings.warn(place, "the variable " + name + " is not set, so it is empty");
    return value.orElse("");
  }

  private static int closingBrace(String text, int opening, SourceLocation place) {
    int open = 0;
    for (int at = opening; at < text.length(); at++) {
      if (text.charAt(at) == '{') open++;
      if (text.charAt(at) == '}' && --open == 0) return at;
    }
    // The braces are unbalanced. As in Compose, the last closing brace ends the expression.
    int last = text.lastIndexOf('}');
    if (last > opening) return last;
    throw new InvalidInputException(place, "'${' is not closed; write $$ for a dollar sign");
  }
}
