package dev.muster.console.view;

import com.google.protobuf.Timestamp;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The content of a table's cell or of a fact. It holds plain text only, which the template escapes.
 *
 * @param notes lines in smaller type below the parts
 */
public record Cell(List<Part> parts, List<String> notes) {
  private static final int MAX_LISTED = 8;

  /** One piece of a cell. */
  public sealed interface Part permits Text, Link, Time, Meter, Marks, StatusBadge {}

  /** Text in a CSS class. */
  public record Text(String text, String style) implements Part {}

  /** A link in a CSS class, which may make it a button. */
  public record Link(String text, PageUrl to, String style) implements Part {}

  /** A time, which the browser shows as an age or a countdown. */
  public record Time(Timestamp time) implements Part {}

  /** A bar that is filled to a share from 0 to 1. */
  public record Meter(double share, String text) implements Part {}

  /** A row of status icons. */
  public record Marks(List<StatusBadge> statuses) implements Part {}

  public static Cell of(Part... parts) {
    return of(List.of(parts));
  }

  public static Cell of(List<? extends Part> parts) {
    return new Cell(List.copyOf(parts), List.of());
  }

  public static Cell text(Object text) {
    return styled(text.toString(), "");
  }

  public static Cell code(String text) {
    return styled(text, "code");
  }

  /** Nothing for an empty name. */
  public static Cell link(String name, Function<String, PageUrl> page) {
    return name.isEmpty() ? of() : of(new Link(name, page.apply(name), ""));
  }

  /** Nothing for a time that is not set. */
  public static Cell time(Timestamp time) {
    return time.getSeconds() == 0 ? of() : of(new Time(time));
  }

  public static Cell chips(List<String> texts) {
    return listed(texts, text -> new Text(text, "chip"));
  }

  public static Cell links(List<String> names, Function<String, PageUrl> page) {
    return listed(names, name -> new Link(name, page.apply(name), "chip"));
  }

  public Cell note(String note) {
    return notes(note.lines().toList());
  }

  public Cell notes(List<String> more) {
    return new Cell(parts, Stream.concat(notes.stream(), more.stream()).toList());
  }

  public Cell and(Cell other) {
    return new Cell(Stream.concat(parts.stream(), other.parts.stream()).toList(), notes);
  }

  public boolean isEmpty() {
    return parts.isEmpty() && notes.isEmpty();
  }

  private static Cell styled(String text, String style) {
    return text.isEmpty() ? of() : of(new Text(text, style));
  }

  private static Cell listed(List<String> texts, Function<String, Part> part) {
    Cell first = of(texts.stream().limit(MAX_LISTED).map(part).toList());
    int more = texts.size() - MAX_LISTED;
    return more <= 0
        ? first
        : first.and(styled("and " + DisplayText.number(more) + " more", "muted"));
  }
}
