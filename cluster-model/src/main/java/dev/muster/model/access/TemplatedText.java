package dev.muster.model.access;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.PlaceholderExpander;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * A name, path or option in which {@linkplain PlaceholderExpander#preview the placeholders that a
 * deploy decides} are filled in. Those that remain differ from task to task, so it stands for
 * several texts.
 */
record TemplatedText(String text) {
  private static final String OPENING = "{{";
  private static final Pattern FIELD =
      Pattern.compile("\\{\\{\\.(Service\\.ID|(Task|Node)[.\\w]++)}}");

  static TemplatedText of(String text, String stack, ServiceSpec service) {
    if (!text.contains(OPENING)) return new TemplatedText(text);
    Map<String, String> labels = new HashMap<>(service.getLabelsMap());
    if (!stack.isEmpty()) labels.put(MusterLabels.STACK, stack);
    return new TemplatedText(PlaceholderExpander.preview(text, service.getName(), labels));
  }

  boolean isLiteral() {
    return !text.contains(OPENING);
  }

  /** Whether a condition or a label is left, with which the spec's author can choose any text. */
  boolean isOpenEnded() {
    return withoutFields().contains(OPENING);
  }

  String withoutFields() {
    return FIELD.matcher(text).replaceAll("");
  }

  /** What all of its texts begin with. */
  String prefix() {
    return isLiteral() ? text : text.substring(0, text.indexOf(OPENING));
  }

  /** Whether the two may come to the same text. In doubt, they may. */
  boolean mayEqual(TemplatedText other) {
    if (other.isLiteral()) return mayBecome(other.text);
    if (isLiteral()) return other.mayBecome(text);
    return prefix().startsWith(other.prefix()) || other.prefix().startsWith(prefix());
  }

  boolean mayBecome(String literal) {
    if (isLiteral()) return text.equals(literal);
    if (!literal.startsWith(prefix())) return false;
    return isOpenEnded() || literal.endsWith(text.substring(text.lastIndexOf("}}") + 2));
  }
}
