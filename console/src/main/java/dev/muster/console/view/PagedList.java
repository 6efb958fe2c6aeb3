package dev.muster.console.view;

import dev.muster.rules.ListPage;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * One page of a searched list, as a URL asks for it.
 *
 * @param noun what it lists, as in "task"
 * @param total how many entries match, on all pages
 */
public record PagedList(PageUrl url, String noun, int total, Table table) {
  private static final int PAGE_SIZE = 50;

  public static ListPage pageOf(PageUrl url) {
    int page = Math.max(1, url.number(PageUrl.PAGE));
    return new ListPage(url.get(PageUrl.SEARCH), (page - 1) * PAGE_SIZE, PAGE_SIZE);
  }

  /** Searches and pages a list that the API gives whole. */
  public static <T> PagedList of(
      PageUrl url,
      String noun,
      List<T> entries,
      Function<T, String> searchText,
      Function<List<T>, Table> table) {
    ListPage page = pageOf(url);
    List<T> found = page.search(entries, searchText);
    return new PagedList(url, noun, found.size(), table.apply(page.cut(found).toList()));
  }

  public String search() {
    return url.get(PageUrl.SEARCH);
  }

  /** Whether there is nothing to list, whatever the search and the page. */
  public boolean isEmpty() {
    return total == 0 && search().isEmpty();
  }

  /** As in "51–100 of 1,000 nodes". */
  public String range() {
    int offset = pageOf(url).offset();
    int shown = table.rows().size();
    String all = DisplayText.count(total, noun);
    if (shown == total || shown == 0) return all;
    return DisplayText.number(offset + 1L)
        + "–"
        + DisplayText.number((long) offset + shown)
        + " of "
        + all;
  }

  public Optional<PageUrl> previous() {
    int page = pageOf(url).offset() / PAGE_SIZE;
    int last = Math.max(1, (total + PAGE_SIZE - 1) / PAGE_SIZE);
    return page == 0 ? Optional.empty() : Optional.of(page(Math.min(page, last)));
  }

  public Optional<PageUrl> next() {
    int end = pageOf(url).offset() + PAGE_SIZE;
    return end >= total ? Optional.empty() : Optional.of(page(end / PAGE_SIZE + 1));
  }

  private PageUrl page(int number) {
    return url.withoutDialog().with(PageUrl.PAGE, number == 1 ? "" : number);
  }
}
