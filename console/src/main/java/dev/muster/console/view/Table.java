package dev.muster.console.view;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** A table of cells. Each row has a key, so that it keeps its focus when an update moves it. */
public record Table(List<String> headings, List<Row> rows) {
  /** One cell for each heading. */
  public record Row(String key, List<Cell> cells) {}

  public static <T> Builder<T> of(List<T> entries, Function<T, String> key) {
    return new Builder<>(entries, key);
  }

  /** Collects columns, and leaves out those that are empty in every row. */
  public static final class Builder<T> {
    private final List<T> entries;
    private final List<String> headings = new ArrayList<>();
    private final List<Row> rows;

    private Builder(List<T> entries, Function<T, String> key) {
      this.entries = entries;
      rows = entries.stream().map(entry -> new Row(key.apply(entry), new ArrayList<>())).toList();
    }

    /** Adds a column. One with an empty heading holds buttons. */
    @CanIgnoreReturnValue
    public Builder<T> column(String heading, Function<T, Cell> content) {
      List<Cell> cells = entries.stream().map(content).toList();
      if (cells.stream().allMatch(Cell::isEmpty)) return this;
      headings.add(heading);
      for (int i = 0; i < rows.size(); i++) rows.get(i).cells().add(cells.get(i));
      return this;
    }

    public Table build() {
      return new Table(headings, rows);
    }
  }
}
