package dev.muster.console.view;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.LinkedHashMap;
import java.util.Map;

/** Labelled values. Those that are empty are left out. */
public final class DescriptionList {
  private final Map<String, Cell> entries = new LinkedHashMap<>();

  @CanIgnoreReturnValue
  public DescriptionList add(String label, Cell value) {
    if (!value.isEmpty()) entries.put(label, value);
    return this;
  }

  public Map<String, Cell> entries() {
    return entries;
  }
}
