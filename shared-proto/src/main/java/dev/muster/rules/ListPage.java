package dev.muster.rules;

import com.google.common.base.Splitter;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A search and a page of a list, as the API's list calls take them.
 *
 * @param limit zero for no limit
 */
public record ListPage(String search, int offset, int limit) {
  /** The entries whose text holds every word of the search, in any case. */
  public <T> List<T> search(List<T> entries, Function<T, String> text) {
    if (search.isBlank()) return entries;
    List<String> words =
        Splitter.on(' ').omitEmptyStrings().splitToList(search.toLowerCase(Locale.ROOT));
    return entries.stream()
        .filter(
            entry -> words.stream().allMatch(text.apply(entry).toLowerCase(Locale.ROOT)::contains))
        .toList();
  }

  public <T> Stream<T> cut(List<T> entries) {
    Stream<T> rest = entries.stream().skip(Integer.toUnsignedLong(offset));
    return limit == 0 ? rest : rest.limit(Integer.toUnsignedLong(limit));
  }
}
