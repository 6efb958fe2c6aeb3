package dev.muster.console.view;

import dev.muster.rules.ListPage;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * One page of a searched list, as an address asks for it.
 *
 * @param noun what it lists, as in "task"
 * @param total how many entries match, on all pages
 */
public record Listing(Address address, String noun, int total, Table table) {
  private static final int PAGE_SIZE = 50;

  public static ListPage pageOf(Address address) {
    int page = Math.max(1, address.number(Address.PAGE));
    return new ListPage(address.get(Address.SEARCH), (page - 1) * PAGE_SIZE, PAGE_SIZE);
  }

  /** Searches and pages a list that the API gives whole. */
  public static <T> Listing of(
      Address address,
      String noun,
      List<T> entries,
      Function<T, String> searchText,
      Function<List<T>, Table> table) {
    ListPage page = pageOf(address);
    List<T> found = page.search(entries, searchText);
    return new Listing(address, noun, found.size(), table.apply(page.cut(found).toList()));
  }

  public String search() {
    return address.get(Address.SEARCH);
  }

  /** Whether there is nothing to list, whatever the search and the page. */
  public boolean isEmpty() {
    return total == 0 && search().isEmpty();
  }

  /** As in "51–100 of 1,000 nodes". */
  public String range() {
    int offset = pageOf(address).offset();
    int shown = table.rows().size();
    String all = Words.count(total, noun);
    if (shown == total || shown == 0) return all;
    return Words.number(offset + 1L) + "–" + Words.number((long) offset + shown) + " of " + all;
  }

  public Optional<Address> previous() {
    int page = pageOf(address).offset() / PAGE_SIZE;
    int last = Math.max(1, (total + PAGE_SIZE - 1) / PAGE_SIZE);
    return page == 0 ? Optional.empty() : Optional.of(page(Math.min(page, last)));
  }

  public Optional<Address> next() {
    int end = pageOf(address).offset() + PAGE_SIZE;
    return end >= total ? Optional.empty() : Optional.of(page(end / PAGE_SIZE + 1));
  }

  private Address page(int number) {
    return address.withoutDialog().with(Address.PAGE, number == 1 ? "" : number);
  }
}
