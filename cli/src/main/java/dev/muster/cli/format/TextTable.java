package dev.muster.cli.format;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Formats a list as aligned columns, with one row for each item. Cells are never truncated. */
public final class TextTable<T> {
  private static final int GAP = 2;

  private final List<T> items;
  private final List<StringBuilder> lines;

  public TextTable(List<T> items) {
    this.items = items;
    lines = Stream.generate(StringBuilder::new).limit(items.size() + 1L).toList();
  }

  @CanIgnoreReturnValue
  public TextTable<T> column(String heading, Function<T, Object> value) {
    List<String> cells = new ArrayList<>(List.of(heading));
    for (T item : items) cells.add(TerminalEscaper.escapeSingleLine(value.apply(item).toString()));
    int width = cells.stream().mapToInt(String::length).max().orElseThrow() + GAP;
    for (int row = 0; row < cells.size(); row++)
      lines.get(row).append(cells.get(row)).append(" ".repeat(width - cells.get(row).length()));
    return this;
  }

  @Override
  public String toString() {
    return lines.stream().map(line -> line.toString().stripTrailing()).collect(joining("\n"));
  }
}
